"""Each checkpoint that a server saves is told of once, while it runs or when it has ended."""

import asyncio
import time
from types import SimpleNamespace

from rlfleet.launchers.agent.training import saves


def test_new_checkpoints_are_told_once_and_old_or_empty_ones_never(tmp_path, monkeypatch):
    monkeypatch.setattr(saves, "_REST", 0.01)
    monkeypatch.setattr(saves, "_THRIFT", 0)
    told = []
    record = SimpleNamespace(now=time.time, event=lambda _, attempt, mark: told.append(mark))

    async def attempt():
        (tmp_path / "old.txt").write_text("weights")
        watch = saves.Saves(str(tmp_path / "*.txt"), record, 1)
        await watch.begin("old.txt")
        following = asyncio.ensure_future(watch.follow())
        (tmp_path / "new.txt").write_text("weights")
        while len(told) < 2:
            await asyncio.sleep(0.01)
        following.cancel()
        (tmp_path / "end.txt").write_text("weights")
        (tmp_path / "cut.txt").touch()
        await watch.finish()

    asyncio.run(asyncio.wait_for(attempt(), 60))
    assert [(each["mark"], each["name"][-7:]) for each in told] == [
        ("resume", "old.txt"),
        ("checkpoint", "new.txt"),
        ("checkpoint", "end.txt"),
    ]
    assert all(abs(each["time"] - time.time()) < 60 for each in told)
