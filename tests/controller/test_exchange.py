"""What a command makes of a controller whose files were updated while it ran."""

import asyncio
import os

import pytest

from rlfleet.controller.api import Api
from rlfleet.controller.exchange import ControllerError, post
from rlfleet.controller.home import API_FILE_VERSION, Home
from rlfleet.launchers.agent.files import write_json
from rlfleet.launchers.agent.system import locks

pytestmark = pytest.mark.portable


class Routes:
    async def start(self):
        from rlfleet.launchers.problems import OfTheNextRelease  # noqa: F401


def test_a_late_import_that_meets_older_modules_is_put_down_to_the_update(tmp_path):
    async def ask():
        api = Api([Routes()])
        entry = {"port": await api.open(), "token": api.token, "pid": os.getpid()}
        write_json(home.api_file, API_FILE_VERSION, entry)
        try:
            await asyncio.to_thread(post, home, "start", {})
        finally:
            await api.close()

    home = Home(tmp_path)
    home.controller().folder.mkdir()
    lock = locks.acquire(home.controller().lock_file)
    try:
        with pytest.raises(ControllerError, match=r"was updated while it ran.*`rlfleet quit`"):
            asyncio.run(ask())
    finally:
        locks.release(lock)
