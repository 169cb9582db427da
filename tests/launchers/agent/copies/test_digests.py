"""A file is read again only if it may have changed."""

import hashlib
import os

from rlfleet.launchers.agent.copies.digests import Digests


def sha(content):
    return hashlib.sha256(content).hexdigest()


def test_an_edit_within_one_tick_of_the_disks_clock_is_seen(tmp_path):
    now, path = 0, tmp_path / "a"
    digests = Digests(lambda: now)
    path.write_bytes(b"1")
    status = os.stat(path)
    digests.of(str(path), status)
    path.write_bytes(b"2")
    now = 60

    assert digests.of(str(path), status) == sha(b"2")


def test_a_settled_file_is_not_read_until_its_stamp_changes(tmp_path):
    now, path = 0, tmp_path / "a"
    digests = Digests(lambda: now)
    path.write_bytes(b"1")
    status = os.stat(path)
    digests.of(str(path), status)
    now = 3
    digests.of(str(path), status)
    path.write_bytes(b"2")
    os.utime(path, (1e9, 1e9))

    assert digests.of(str(path), status) == sha(b"1")
    assert digests.of(str(path), os.stat(path)) == sha(b"2")
