"""The fleet's folder travels from the controller to hosts, over real links."""

import asyncio
import hashlib
import os
import threading
from contextlib import AsyncExitStack, asynccontextmanager

import pytest

from rlfleet.controller.hosts import copies
from rlfleet.controller.hosts.copies import Copies
from rlfleet.launchers.agent.copies.manifest import ANSWER_BYTES, ASK_MANIFEST, ASK_PIECES
from rlfleet.launchers.agent.copies.mirror import Mirror, MirrorError
from rlfleet.launchers.agent.wire.link import Declined
from rlfleet.launchers.plan import Copy
from tests.launchers.agent.wire.linked import linked


class Pc:
    def __init__(self, folder):
        self.folder = folder
        self.copies = Copies()
        self.runs = {"run": Copy(str(folder), ["*.mp4"], 2**24)}
        self.answers = []  # the size of each

    def write(self, files):
        for name, content in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(content)

    @asynccontextmanager
    async def host(self, after_answer=lambda: None):
        async with linked() as (own, agents):
            send = own.send

            def counted(kind, body=b"", /, **fields):
                send(kind, body, **fields)
                if kind == "answer":
                    self.answers.append(len(body))
                    after_answer()

            own.send = counted
            self.copies.serve(own, self.runs.get)
            yield agents

    def refresh(self, mirror, run="run", **options):
        async def refreshing():
            async with self.host(**options) as link:
                return await mirror.refresh(link, run)

        return asyncio.run(refreshing())

    def ask(self, pieces, meanwhile=lambda: None):
        async def asking():
            async with self.host() as link:
                await link.ask(ASK_MANIFEST, run="run", offset=0)
                meanwhile()
                return (await link.ask(ASK_PIECES, run="run", pieces=pieces))[1]

        return asyncio.run(asking())


@pytest.fixture
def pc(tmp_path):
    (tmp_path / "fleet").mkdir()
    return Pc(tmp_path / "fleet")


@pytest.fixture
def mirror(tmp_path):
    return Mirror(tmp_path / "copy")


def held(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def sha(content):
    return hashlib.sha256(content).hexdigest()


def test_a_host_gets_the_folder_and_then_each_edit(pc, mirror):
    pc.write({"a.py": b"1", "b/same.py": b"1", "b/c.py": b"2", ".env": b"3", "clip.mp4": b"4"})
    (pc.folder / "out").mkdir()
    assert pc.refresh(mirror) == "3 files copied"
    assert pc.refresh(mirror) == ""

    pc.write({"a.py": b"5"})
    (pc.folder / "b/c.py").unlink()

    assert pc.refresh(mirror) == "1 file copied, 1 removed"
    assert held(mirror.folder) == {"a.py": b"5", "b/same.py": b"1"}
    assert (mirror.folder / "out").is_dir()


def test_answers_are_small_and_few(pc, mirror, monkeypatch):
    monkeypatch.setattr("rlfleet.launchers.agent.copies.manifest.ANSWER_BYTES", 10_000)
    files = {f"levels/{number}": b"%d" % number for number in range(200)}
    pc.write({**files, "model": os.urandom(45_000)})

    pc.refresh(mirror)

    assert held(mirror.folder) == held(pc.folder)
    assert max(pc.answers) == 10_000
    assert len(pc.answers) <= 4 + 5  # pages of the list, and pieces


def test_a_file_that_is_being_appended_to_is_copied_as_it_was_listed(pc, mirror):
    def append():
        with open(pc.folder / "scores.csv", "ab") as file:
            file.write(b"more")

    pc.write({"scores.csv": b"first"})

    pc.refresh(mirror, after_answer=append)

    assert held(mirror.folder) == {"scores.csv": b"first"}


def test_files_saved_or_deleted_in_mid_transfer_arrive_as_they_end_up(pc, mirror):
    def edit():
        if len(pc.answers) == 1:
            pc.write({"draft": b"3"})
            os.replace(pc.folder / "draft", pc.folder / "a")
            (pc.folder / "b").unlink()

    pc.write({"a": b"1", "b": b"2"})

    pc.refresh(mirror, after_answer=edit)

    assert held(mirror.folder) == {"a": b"3"}


def test_the_reason_why_the_pc_cannot_copy_reaches_the_host(pc, mirror):
    pc.write({"a": b"1"})
    pc.refresh(mirror)
    pc.write({"large": bytes(2**24)})

    with pytest.raises(MirrorError, match=r"Largest: large .*limit_mb"):
        pc.refresh(mirror)
    assert held(mirror.folder) == {"a": b"1"}


def test_a_host_gets_nothing_of_a_run_that_is_not_or_no_longer_its_own(pc, mirror):
    pc.write({"a": b"1"})

    with pytest.raises(MirrorError, match="no copy"):
        pc.refresh(mirror, "another")
    with pytest.raises(Declined, match="no copy"):
        pc.ask([(sha(b"1"), 0, 1)], meanwhile=pc.runs.clear)


def test_only_listed_files_can_be_fetched(pc):
    pc.write({"a": b"1", ".env": b"2"})

    assert pc.ask([(sha(b"2"), 0, 1), (".env", 0, 1), ("a", 0, 1), (sha(b"1"), 2**70, 1)]) == b""
    assert pc.ask([(sha(b"1"), 0, 1)]) == b"1"


@pytest.mark.skipif(os.name == "nt", reason="making a symlink needs rights")
def test_a_listed_file_that_became_a_link_is_not_followed(pc):
    def swap():
        (pc.folder / "a").unlink()
        (pc.folder / "a").symlink_to(".env")

    pc.write({"a": b"1", ".env": b"2"})

    assert pc.ask([(sha(b"1"), 0, 1)], meanwhile=swap) == b""


@pytest.mark.parametrize(
    "pieces",
    [None, [1], [("a", 0, -1)], [("a", -1, 1)], [("a", 0, ANSWER_BYTES + 1)], [("a", 0, 0)] * 501],
)
def test_too_large_or_faulty_a_question_is_declined(pc, pieces):
    with pytest.raises(Declined, match="do not fit"):
        pc.ask(pieces)


def test_hosts_share_a_scan_but_none_that_began_before_they_asked(pc, tmp_path, monkeypatch):
    scans, may_end, asked = [], threading.Event(), []
    scan, run = copies.scan, pc.runs["run"]

    def held_scan(copy):
        scans.append(scan(copy))
        assert may_end.wait(60)
        return scans[-1]

    class Runs:
        def get(self, key):
            asked.append(key)
            return run

    async def until(condition):
        while not condition():
            await asyncio.sleep(0.01)

    async def refresh_all(mirrors):
        async with AsyncExitStack() as stack:
            links = [await stack.enter_async_context(pc.host()) for _ in mirrors]
            jobs = (
                mirror.refresh(link, "run") for mirror, link in zip(mirrors, links, strict=True)
            )
            first = asyncio.create_task(next(jobs))
            await until(lambda: scans)
            pc.write({"a.py": b"edited"})
            others = [asyncio.create_task(job) for job in jobs]
            await until(lambda: len(asked) == len(mirrors))
            first.cancel()
            links[1].abort()  # a host that leaves takes the scan from nobody
            may_end.set()
            await asyncio.gather(first, *others, return_exceptions=True)

    monkeypatch.setattr(copies, "scan", held_scan)
    pc.runs = Runs()
    pc.write({"a.py": b"first"})
    mirrors = [Mirror(tmp_path / f"vm{number}") for number in range(50)]

    asyncio.run(refresh_all(mirrors))

    assert len(scans) == 2
    assert [held(mirror.folder) for mirror in mirrors[2:]] == [{"a.py": b"edited"}] * 48
