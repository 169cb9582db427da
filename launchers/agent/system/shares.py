"""Tells a folder on a network or a VM's share from one on this host's own disks."""

from __future__ import annotations

import re
import sys
from pathlib import Path

_SHARED_FILE_SYSTEMS = r"nfs4?|cifs|smb3|9p|virtiofs|vboxsf|fuse\.(sshfs|vmhgfs-fuse)"


def is_on_share(folder: Path) -> bool:
    """`folder` is resolved, which on Windows turns a mapped drive into its share."""
    if sys.platform == "win32":
        return re.match(r"\\\\(\?\\UNC\\|[^?.])", str(folder)) is not None
    try:
        mounts = Path("/proc/self/mounts").read_text(errors="replace")
    except OSError:
        return False
    return re.fullmatch(_SHARED_FILE_SYSTEMS, file_system(folder, mounts)) is not None


def file_system(folder: Path, mounts: str) -> str:
    """The kind of the innermost of the mounts, as Linux lists them, that holds the folder."""
    rows = (line.split() for line in mounts.splitlines())
    kinds = {Path(row[1].replace("\\040", " ")): row[2] for row in rows}
    return next((kinds[place] for place in (folder, *folder.parents) if place in kinds), "")
