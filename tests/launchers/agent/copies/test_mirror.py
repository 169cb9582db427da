"""A host's copy of the fleet's folder, fed over a real link by a stand-in for the controller."""

import asyncio
import errno
import hashlib
import json
import os
import shutil
import stat
import subprocess
import sys
from types import SimpleNamespace

import pytest

from rlfleet.launchers.agent.copies import manifest, staging
from rlfleet.launchers.agent.copies.manifest import ANSWER_BYTES, Item
from rlfleet.launchers.agent.copies.mirror import Mirror, MirrorError
from rlfleet.launchers.agent.copies.mirror_disk import is_link
from rlfleet.launchers.agent.wire.link import LinkError
from tests.launchers.agent.wire.linked import linked

windows = pytest.mark.skipif(os.name != "nt", reason="only Windows locks files and folds case")
posix = pytest.mark.skipif(os.name == "nt", reason="only POSIX has the executable bit")

LARGE = os.urandom(ANSWER_BYTES * 4 + 5)


def sha(content):
    return hashlib.sha256(content).hexdigest()


class Pc:
    """Offers any names at all, which the real controller would not."""

    def __init__(self, folder):
        self.folder = folder
        self.mirror = Mirror(folder)
        self.files = {}
        self.executable = False
        self.sent = 0
        self.before_pieces = lambda link: None

    def refresh(self, files=None):
        self.files = self.files if files is None else files
        self.sent = 0
        return asyncio.run(self.refreshing())

    async def refreshing(self):
        async with linked() as (self.link, agent):
            self.link.answer(manifest.ASK_MANIFEST, self.give_manifest)
            self.link.answer(manifest.ASK_PIECES, self.give_pieces)
            return await self.mirror.refresh(agent, "run")

    async def give_manifest(self, question):
        self.listed = {sha(content or b""): name for name, content in self.files.items()}
        whole = manifest.encode(
            Item(name, len(content or b""), sha(content or b""), self.executable, content is None)
            for name, content in self.files.items()
        )
        return {"size": len(whole), "digest": sha(whole)}, whole

    async def give_pieces(self, question):
        self.before_pieces(self.link)
        parts = [self.files[self.listed[it]][at : at + size] for it, at, size in question["pieces"]]
        self.sent += sum(map(len, parts))
        return {"lengths": list(map(len, parts))}, b"".join(parts)


@pytest.fixture
def pc(tmp_path):
    return Pc(tmp_path / "copies" / "fleet")


@pytest.fixture
def outside(tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside" / "a").write_bytes(b"private")
    return tmp_path / "outside"


def held(folder):
    """Each file with its content, and each empty folder with None."""
    return {
        path.relative_to(folder).as_posix(): None if path.is_dir() else path.read_bytes()
        for path in folder.rglob("*")
        if not path.is_dir() or not os.listdir(path)
    }


def put_link(path, target):
    if path.is_dir():
        shutil.rmtree(path)
    elif path.exists():
        path.unlink()
    try:
        if os.name == "nt" and target.is_dir():
            import _winapi

            _winapi.CreateJunction(str(target), str(path))
        else:
            path.symlink_to(target)
        os.readlink(path)
    except (OSError, ValueError):
        pytest.skip("no links can be made here")


def test_only_what_changed_is_fetched(pc):
    first = {"a.py": b"1", "lib/b.py": b"22", "lib/empty": b"", "ß é.bin": LARGE, "out": None}
    assert pc.refresh(first) == "4 files copied"
    assert held(pc.folder) == first

    assert (pc.refresh(), pc.sent) == ("", 0)

    second = {"a.py": b"3", "lib/c.py": b"44", "lib/empty": b"", "ß é.bin": LARGE}
    assert (pc.refresh(second), pc.sent) == ("2 files copied, 1 removed", 3)
    assert held(pc.folder) == second


def test_only_what_was_copied_is_removed_even_by_a_later_agent(pc):
    pc.refresh({"a/1": b"1", "b/c/2": b"2"})
    (pc.folder / "a/save").write_bytes(b"mine")
    (pc.folder / "made").mkdir()
    pc.mirror = Mirror(pc.folder)

    assert pc.refresh({}) == "2 files removed"
    assert held(pc.folder) == {"a/save": b"mine", "made": None}


def test_a_file_that_was_altered_or_deleted_on_the_host_is_restored(pc):
    pc.refresh({"a": b"1", "b/c": b"2", "d": b"3"})
    (pc.folder / "a").write_bytes(b"9")
    shutil.rmtree(pc.folder / "b")

    assert pc.refresh() == "2 files copied"
    assert held(pc.folder) == pc.files


def test_a_file_turns_into_a_folder_and_back(pc):
    for files in [{"a": b"1"}, {"a/b/c.py": b"2"}, {"a": b"3"}, {"a": None}, {"a": b""}]:
        pc.refresh(files)
        assert held(pc.folder) == files


def test_what_a_program_made_is_kept_even_if_it_is_in_the_way(pc):
    pc.refresh({"a/1": b"1"})
    (pc.folder / "a/save").write_bytes(b"mine")
    (pc.folder / "b").write_bytes(b"mine too")

    note = pc.refresh({"a": b"2", "b/c": b"3"})

    assert held(pc.folder) == {**pc.files, "a.kept-1/save": b"mine", "b.kept-1": b"mine too"}
    assert "a was in the way and is now a.kept-1" in note


def test_a_rename_by_case_alone_arrives(pc):
    pc.refresh({"Bot.py": b"1", "Lib/a.py": b"2"})

    pc.refresh({"bot.py": b"1", "lib/a.py": b"2"})

    assert held(pc.folder) == pc.files
    assert pc.refresh() == ""


@windows
def test_a_folder_with_a_programs_files_is_renamed_by_case(pc):
    pc.refresh({"Lib/a.py": b"2"})
    (pc.folder / "Lib/save").write_bytes(b"mine")

    pc.refresh({"lib/a.py": b"2"})

    assert held(pc.folder) == {"lib/a.py": b"2", "lib/save": b"mine"}


def test_read_only_files_are_replaced_and_removed_without_a_trace(pc):
    pc.refresh({"a": b"old", "b": b"old"})
    for name in pc.files:
        (pc.folder / name).chmod(stat.S_IREAD)

    pc.refresh({"a": b"new"})

    assert held(pc.folder) == {"a": b"new"}
    assert b"old" not in held(pc.folder.parent).values()


def test_a_path_of_over_260_characters_arrives(pc):
    name = "/".join(["long" * 20] * 4)

    assert pc.refresh({name: b"1"}) == "1 file copied"
    assert pc.refresh() == ""
    assert pc.refresh({}) == "1 file removed"


def test_a_broken_link_leaves_the_earlier_copy_and_the_transfer_resumes(pc):
    earlier = {"a": b"1", "gone": b"2"}
    pc.refresh(earlier)
    pc.before_pieces = lambda link: pc.sent >= 2 * ANSWER_BYTES and link.abort()

    with pytest.raises(LinkError):
        pc.refresh({"a": b"3", "large": LARGE})
    assert held(pc.folder) == earlier

    pc.before_pieces, pc.mirror = lambda link: None, Mirror(pc.folder)
    pc.refresh()
    assert held(pc.folder) == pc.files
    assert pc.sent == 1 + len(LARGE) - 2 * ANSWER_BYTES


def test_a_cancelled_refresh_is_made_good_by_the_next(pc):
    async def cancel_midway():
        task = asyncio.ensure_future(pc.refreshing())
        pc.before_pieces = lambda link: pc.sent and task.cancel()
        await asyncio.wait([task])
        return task.cancelled()

    pc.files = {"large": LARGE}
    assert asyncio.run(cancel_midway())
    assert held(pc.folder) == {}

    pc.before_pieces = lambda link: None
    pc.refresh()
    assert held(pc.folder) == pc.files


@pytest.mark.parametrize("later", [LARGE[::-1], b"short"], ids=["same size", "shorter"])
def test_a_file_that_changes_in_transit_arrives_as_it_ends_up(pc, later):
    pc.before_pieces = lambda link: pc.sent and pc.files.update(large=later)

    pc.refresh({"large": LARGE})

    assert held(pc.folder) == {"large": later}


def test_a_file_that_keeps_changing_is_named_and_the_earlier_copy_stays(pc):
    pc.refresh({"a": b"1"})
    pc.before_pieces = lambda link: pc.files.update(state=os.urandom(16))

    with pytest.raises(MirrorError, match=r"^state keeps changing.*ignore"):
        pc.refresh({"a": b"2", "state": b"0" * 16})

    assert held(pc.folder) == {"a": b"1"}


@pytest.mark.parametrize(
    "name", ["../x", "a/../../x", "{tmp}/x", "C:x", "C:/x", "..\\x", "a//b", ".", "", "a\0b"]
)
def test_a_name_that_leaves_the_copy_is_refused(pc, tmp_path, name):
    with pytest.raises(MirrorError, match="not a plain path"):
        pc.refresh({"fine": b"1", name.format(tmp=tmp_path.as_posix()): b"2"})

    assert held(tmp_path) == {}


@pytest.mark.parametrize(
    "names",
    [
        *([it] for it in ["NUL", "a/con.txt", "aux .py", "COM1/a", "lpt²", "CONOUT$", "ab:stream"]),
        *([it] for it in ["a.", "a /b", ".. /a", "what?", "a\tb"]),
        ["a.py", "A.py"],
        ["lib/a", "Lib/b"],
    ],
    ids=ascii,
)
def test_names_that_windows_would_take_for_others_are_refused_there(names):
    listed = manifest.encode(map(Item, names))

    with pytest.raises(MirrorError, match="Rename it on the PC"):
        manifest.decode(listed, windows=True)
    assert len(manifest.decode(listed, windows=False)) == len(names)


def test_names_that_only_resemble_devices_are_fine_on_windows():
    items = [Item(name) for name in ["console.py", "com10", "null/.config", "a.con", "a..b"]]

    assert manifest.decode(manifest.encode(items), windows=True) == items


@pytest.mark.parametrize(
    "listed",
    [
        b"junk",
        b"[1]",
        b'[{"name": 1}]',
        b'[{"name": "a", "size": -1}]',
        b'[{"name": "a"}, {"name": "a"}]',
        b'[{"name": "a"}, {"name": "a/b"}]',
        b'[{"name": "a/b"}, {"name": "a"}]',
    ],
)
def test_a_list_that_makes_no_sense_is_refused(listed):
    with pytest.raises(MirrorError):
        manifest.decode(listed, windows=False)


@pytest.mark.parametrize("later", [{"lib/a": b"private"}, {"lib/a": b"2", "lib/b": b"3"}, {}])
def test_nothing_is_written_or_removed_through_a_linked_folder(pc, outside, later):
    pc.refresh({"lib/a": b"1"})
    put_link(pc.folder / "lib", outside)

    pc.refresh(later)

    assert held(outside) == {"a": b"private"}
    assert not later or held(pc.folder) == later


def test_a_link_that_appears_during_the_transfer_is_not_followed(pc, outside):
    pc.refresh({"a": b"1", "b": b"1", "lib/a": b"1"})
    put_link(pc.folder / "b", outside / "a")
    mode = (outside / "a").stat().st_mode

    def put_links(link):
        put_link(pc.folder / "a", outside / "a")
        put_link(pc.folder / "lib", outside)

    pc.before_pieces = put_links
    pc.refresh({"a": b"1", "b": b"2", "lib/a": b"3"})

    assert (held(outside), (outside / "a").stat().st_mode) == ({"a": b"private"}, mode)


def test_a_junction_counts_as_a_link_and_a_onedrive_folder_does_not():
    junction, onedrive = (
        SimpleNamespace(st_mode=stat.S_IFDIR, st_reparse_tag=tag)
        for tag in (0xA0000003, 0x9000601A)
    )

    assert (is_link(junction), is_link(onedrive)) == (True, False)


def test_a_copy_that_is_itself_a_link_is_refused(pc, outside):
    pc.refresh({"a": b"1"})
    put_link(pc.folder, outside)

    with pytest.raises(MirrorError, match="is a link"):
        pc.refresh({"a": b"2"})
    assert held(outside) == {"a": b"private"}


@pytest.mark.parametrize("record", ["{", '{"version": 1, "files": ["../../outside/a", 3]}'])
def test_damaged_books_remove_nothing(pc, outside, record):
    pc.refresh({"a": b"1"})
    (pc.folder.parent / "fleet.mirror/copied.json").write_text(record)

    assert pc.refresh({"b": b"2"}) == "1 file copied"
    assert (held(pc.folder), held(outside)) == ({"a": b"1", "b": b"2"}, {"a": b"private"})


def test_books_of_a_newer_release_are_refused(pc):
    pc.refresh({"a": b"1"})
    (pc.folder.parent / "fleet.mirror/copied.json").write_text(json.dumps({"version": 2}))

    with pytest.raises(MirrorError, match="newer RL Fleet"):
        pc.refresh({"a": b"2"})
    assert held(pc.folder) == {"a": b"1"}


@pytest.mark.parametrize("elsewhere", [False, True], ids=["in __pycache__", "in a cache folder"])
def test_python_never_runs_the_bytecode_of_an_earlier_edit(pc, tmp_path, elsewhere):
    place = str(tmp_path / "cache") if elsewhere else None
    code = (
        f"import sys; sys.pycache_prefix = {place!r}; sys.dont_write_bytecode = False;"
        "import lib.bot"
    )
    for number in range(3):
        pc.refresh({"lib/bot.py": b"print(%d)" % number})
        assert int(subprocess.check_output([sys.executable, "-c", code], cwd=pc.folder)) == number

    pc.refresh({})
    assert held(pc.folder) == {}


@posix
def test_the_executable_bit_follows_the_pc(pc):
    for pc.executable in (True, False, True):
        assert pc.refresh({"run": b"1"}) == "1 file copied"
        assert os.access(pc.folder / "run", os.X_OK) == pc.executable


@posix
def test_programs_from_a_windows_pc_are_made_executable(pc):
    pc.executable = None

    pc.refresh({"run.sh": b"#!/bin/sh", "game": b"\x7fELF.", "notes": b"text"})

    assert [os.access(pc.folder / name, os.X_OK) for name in pc.files] == [True, True, False]


def test_a_running_program_is_replaced(pc):
    source = shutil.which("cmd" if os.name == "nt" else "sh")
    with open(source, "rb") as file:
        pc.executable = True
        pc.refresh({"game.exe": file.read()})

    with subprocess.Popen(
        [str(pc.folder / "game.exe")], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as game:
        game.stdin.write(b"echo up\n")
        game.stdin.flush()
        assert game.stdout.readline()
        pc.refresh({"game.exe": b"newer"})
        assert game.poll() is None
        game.communicate(b"exit\n")

    pc.refresh()
    assert held(pc.folder) == {"game.exe": b"newer"}
    assert not os.listdir(pc.folder.parent / "fleet.mirror/old")


@windows
def test_an_open_file_is_named_and_the_earlier_copy_stays_whole(pc):
    earlier = {"a": b"1", "gone/b": b"2", "open": b"3"}
    pc.refresh(earlier)

    with open(pc.folder / "open"), pytest.raises(MirrorError, match=r"open cannot.*has it open"):
        pc.refresh({"a": b"4", "new/c": b"5", "open": b"6"})
    assert held(pc.folder) == earlier

    pc.refresh()
    assert (held(pc.folder), pc.sent) == (pc.files, 0)


def test_a_copy_that_cannot_fit_is_refused_before_it_is_fetched(pc):
    async def give_manifest(question):
        whole = manifest.encode([Item("vast", 2**60, "0")])
        return {"size": len(whole), "digest": sha(whole)}, whole

    pc.give_manifest = give_manifest

    with pytest.raises(MirrorError, match="has no room"):
        pc.refresh()


def test_a_disk_that_fills_midway_gets_its_room_back(pc, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    pc.refresh({"a": b"1"})
    pc.before_pieces = lambda link: pc.sent and monkeypatch.setattr(staging.Staging, "add", full)

    with pytest.raises(MirrorError, match="has no room"):
        pc.refresh({"a": LARGE})

    assert held(pc.folder) == {"a": b"1"}
    assert sum(len(content or b"") for content in held(pc.folder.parent).values()) < 1000
