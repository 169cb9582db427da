"""Builds RL Fleet for Windows, as docs/contributing.md#the-windows-build describes."""

import argparse
import os
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from . import assembly
from .project import CHECKOUT, FOLDER, RELEASE, RUNTIME, BuildError


def build(out: Path, *, draft: bool) -> None:
    """An earlier build is replaced only once the new one is whole."""
    began = time.monotonic()

    def tell(text: str) -> None:
        print(f"[{time.monotonic() - began:.0f}s] {text}", flush=True)

    if sysconfig.get_platform() != "win-amd64":
        raise BuildError(
            "This needs a 64-bit Windows Python. On Linux, run tools/shipping/wine.sh."
        )
    folder, archive = out / FOLDER, out / f"{FOLDER}-{RELEASE}-windows-x64.zip"
    if folder.exists() and not (folder / RUNTIME / "files.txt").exists():
        raise BuildError(
            f"{folder} is no earlier build, and was left as it is. Give another --out."
        )
    tell("Choosing the files")
    files = assembly.contents()
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="building-", dir=out) as name:
        scratch = Path(name)
        tell("Making the executables")
        new = assembly.freeze(scratch)
        tell(f"Copying {len(files):,} files")
        assembly.fill(new, files)
        if not draft:
            tell("Compiling")
            assembly.compile_modules(new)
            tell(f"Packing {archive}")
            assembly.pack(new, scratch / archive.name)
            (scratch / archive.name).replace(archive)
        if folder.exists():
            folder.rename(scratch / "earlier")
        new.rename(folder)
    tell(f"Built {folder}")


def main() -> None:
    parser = argparse.ArgumentParser("python -m tools.shipping", description=__doc__)
    parser.add_argument("--out", type=Path, default=CHECKOUT / "dist", help="dist, if absent")
    parser.add_argument("--draft", action="store_true", help="quicker: no bytecode, and no zip")
    options = parser.parse_args()
    try:
        build(Path(os.path.abspath(options.out)), draft=options.draft)
    except (BuildError, OSError) as error:
        sys.exit(f"The build failed. {error}")


if __name__ == "__main__":
    main()
