"""The agent finds the result files of its attempts, and no others."""

import asyncio
import os
import sys
import time
from types import SimpleNamespace

import pytest

from rlfleet.launchers.agent.heartbeats import Silence
from rlfleet.launchers.agent.training import results
from rlfleet.launchers.agent.training.result_folder import ResultFolder
from rlfleet.launchers.agent.training.results import Results
from rlfleet.launchers.agent.wire.link import Declined
from tests.waiting import wait_for


def append(path, content=b"row\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(content)
    return path


def after(path):
    """A moment that is plainly later than all that has been written."""
    wait_for(lambda: time.time() > path.stat().st_mtime + 0.1, "the clock to move on")
    return time.time() - 0.05


def names(files):
    return [file.name for file in files]


def launched(server, root, number=1):
    """Stands in for an attempt, of which only these parts matter."""
    beats = []
    attempt = SimpleNamespace(
        results=root,
        began=time.monotonic(),
        tree=None,
        silence=Silence(None, 0),
        progress=lambda: beats.append(1),
    )
    server.follow(attempt, number)
    return beats


async def listed(server):
    answer, _ = await server.listing({"edition": None})
    return {name: attempt for name, _, _, attempt in answer["files"]}


def test_an_old_trial_counts_only_once_it_is_written_to_and_then_whole(tmp_path):
    append(tmp_path / "other/result.json")
    old = append(tmp_path / "run/Kart/events.out.tfevents.1.pc")
    folder = ResultFolder(str(tmp_path), since=after(old))
    assert folder.look() == []

    append(tmp_path / "run/Kart/events.out.tfevents.2.pc")
    append(tmp_path / "run/Kart/checkpoint_000001/result.json")
    append(tmp_path / "run/Kart/notes.txt")

    assert [(file.name[-4:], bool(file.written)) for file in folder.look()] == [
        ("1.pc", False),
        ("2.pc", True),
    ]


def test_a_look_costs_little_among_many_old_trials_and_still_finds_a_new_one(tmp_path, monkeypatch):
    old = [append(tmp_path / f"old{number}/result.json") for number in range(200)]
    folder = ResultFolder(str(tmp_path), since=after(old[-1]))
    folder.look()
    append(tmp_path / "new/trial/result.json")
    opened, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: opened.append(path) or scandir(path))

    assert names(folder.look()) == ["new/trial/result.json"]
    assert len(opened) < 35
    append(old[77])
    assert "old77/result.json" in [names(folder.look()) for _ in range(10)][-1]


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")
def test_nothing_outside_the_folder_is_listed_or_read(tmp_path):
    async def scenario():
        root, server = tmp_path / "results", Results(tmp_path, print)
        launched(server, root)
        own, outside = append(root / "trial/result.json"), append(tmp_path / "out/result.json")
        (root / "linked").symlink_to(outside.parent)
        (root / "progress.csv").symlink_to(outside)
        assert list(await listed(server)) == ["trial/result.json"]
        own.unlink()
        own.symlink_to(outside)
        for name in ("trial/result.json", "../out/result.json", str(outside), "progress.csv"):
            with pytest.raises(Declined):
                await server.piece({"name": name, "offset": 0})

    asyncio.run(scenario())


def test_a_new_agent_knows_which_attempt_wrote_what(tmp_path):
    async def scenario():
        root, server = tmp_path / "results", Results(tmp_path, print)
        after(append(root / "old/result.json"))
        for number in (1, 2):
            launched(server, root, number)
            after(tmp_path / "results.json")
            after(append(root / f"{number}/result.json"))
        return await listed(Results(tmp_path, print))

    assert asyncio.run(scenario()) == {"1/result.json": 1, "2/result.json": 2}


def test_a_row_is_progress_but_events_alone_get_nobody_judged(tmp_path):
    async def scenario():
        root, server = tmp_path / "results", Results(tmp_path, print)
        beats = launched(server, root)
        after(tmp_path / "results.json")
        counts = []
        for name in ("events.out.tfevents.1.pc", "result.json", "notes.txt", "result.json"):
            append(root / name)
            await listed(server)
            counts.append(len(beats))
        return counts

    assert asyncio.run(scenario()) == [0, 1, 1, 2]


def test_a_row_is_progress_though_the_clock_has_been_set_back(tmp_path, monkeypatch):
    async def scenario():
        root, server, now = tmp_path / "results", Results(tmp_path, print), time.time
        append(root / "result.json")
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: now() + 3600)
            beats = launched(server, root)
            await listed(server)
        assert not beats
        for _ in range(3):
            append(root / "result.json")
            await listed(server)
        return beats

    assert len(asyncio.run(scenario())) >= 2


def test_the_last_row_of_one_attempt_is_no_progress_of_the_next(tmp_path):
    async def scenario():
        root, server = tmp_path / "results", Results(tmp_path, print)
        launched(server, root)
        after(tmp_path / "results.json")
        append(root / "result.json")
        await listed(server)
        after(append(root / "result.json"))
        beats = launched(server, root, 2)
        await listed(server)
        return beats

    assert not asyncio.run(scenario())


@pytest.mark.parametrize("deed", ["rename", "delete"])
def test_the_writer_can_rename_or_delete_a_file_in_the_middle_of_a_read(
    tmp_path, monkeypatch, deed
):
    path, mark = tmp_path / "results/result.json", results._mark

    def meanwhile(file, offset):
        monkeypatch.setattr(results, "_mark", mark)
        path.rename(path.with_suffix(".old")) if deed == "rename" else path.unlink()
        return mark(file, offset)

    async def scenario():
        server = Results(tmp_path, print)
        launched(server, path.parent)
        append(path)
        await listed(server)
        monkeypatch.setattr(results, "_mark", meanwhile)
        return (await server.piece({"name": "result.json", "offset": 0}))[1]

    assert asyncio.run(scenario()) == b"row\n"
    assert not path.exists()
    path.parent.rename(tmp_path / "nothing in it is held")
