"""Carries one request to the controller, which it starts or replaces if need be."""

import http.client
import json
import re
import select
import time
from contextlib import closing, suppress
from typing import Any

from ..launchers.agent.daemons import Daemon
from ..launchers.agent.files import NewerFormatError, read_json
from ..launchers.problems import Problem
from .home import API_FILE_VERSION, Home

_PATIENCE = 30.0  # for a controller to take its lock, or to end
_LOADING_TIME = 120.0  # once it has the lock; a virus scanner can make a first start very slow
_FULL_DISK_TIME = 10.0  # for one to start all the same, in the room that its files have
_PING_INTERVAL = 3.0
_FROZEN_TIME = 20.0
_RETRY_PAUSE = 0.02
_LONGEST_PAUSE = 0.25
_UNKNOWN_KEY = re.compile(r"(\w+): Unexpected keyword argument")
_LEFT_RUNNING = " Its fleets may still be running, and only that version can stop them."
_NOT_LOADED = re.compile(r"A fault in RL Fleet: (ImportError|ModuleNotFoundError)\(.*rlfleet\.")
_UPDATED = (
    " If RL Fleet was updated while it ran, it is still the older one, until `rlfleet quit` ends it"
    " along with its fleets."
)
_OLDER = "The controller does not know {}." + _UPDATED


class ControllerError(Exception):
    """The controller refused, or could not be reached. The message is fit to show."""

    def __init__(self, message: str, problems: list[Problem] | None = None) -> None:
        super().__init__(message)
        self.problems = problems or []


class OlderControllerError(ControllerError):
    """It is of an earlier release, which lacks a route or an argument."""


def post(home: Home, route: str, body: dict[str, Any]) -> Any:
    """Every route can be asked twice, so a controller that dies meanwhile is replaced."""
    controller = home.controller()
    failing_since = None
    while True:
        try:
            entry = controller.is_running and read_json(home.api_file, API_FILE_VERSION)
            if entry and (answer := _exchange(controller, entry, route, body)) is not None:
                return answer
            if refusal := controller.refusal:
                remark = _LEFT_RUNNING if home.agent().is_running else ""
                raise ControllerError(refusal + remark)
            controller.ensure()
        except NewerFormatError as error:
            raise ControllerError(str(error)) from None
        except OSError as error:
            raise ControllerError(
                f"RL Fleet cannot use its folder {home.root}: {error.strerror or error}."
                " Mend that, or set RLFLEET_HOME to another."
            ) from None
        failing_since = failing_since or time.monotonic()
        waited = time.monotonic() - failing_since
        if waited > _FULL_DISK_TIME:
            _require_room(home)
        if waited > _LOADING_TIME or (waited > _PATIENCE and not controller.is_running):
            raise ControllerError(f"The controller did not start. See {controller.log_file}.")
        # Where a start is slow, asking often makes it slower still.
        time.sleep(min(max(_RETRY_PAUSE, waited / 25), _LONGEST_PAUSE))


def quit_daemons(home: Home) -> None:
    """Tell the controller to quit, and wait until it and the local agent are gone."""
    import psutil

    deadline = time.monotonic() + _PATIENCE
    for pid in post(home, "quit", {})["pids"]:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)
            # On Linux it is called a zombie while its other threads still hold its ports.
            while process.is_running() and (
                process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
            ):
                if time.monotonic() > deadline:
                    raise ControllerError(f"Process {pid} of RL Fleet has not ended.")
                time.sleep(_RETRY_PAUSE)


def _require_room(home: Home) -> None:
    """A controller that waits for room cannot even write that it does."""
    from . import reserve  # with asyncio, which would slow every command

    if reserve.is_spent(home.controller().folder):
        remark = " Until then, its fleets run on." if home.agent().is_running else ""
        raise ControllerError(
            f"The disk of {home.root} is full, so RL Fleet cannot take any command, not even Stop."
            f" Free a few MiB on it, and try again.{remark}"
        )


def _exchange(controller: Daemon, entry: dict[str, Any], route: str, body: dict[str, Any]) -> Any:
    """None if the controller is no longer there. It may take any time, while it is alive."""
    headers = {"Authorization": f"Bearer {entry['token']}", "Content-Type": "application/json"}
    try:
        with _dial(entry) as link:
            link.request("POST", f"/v1/{route}", json.dumps(body).encode(), headers)
            while not select.select([link.sock], [], [], _PING_INTERVAL)[0]:
                with _dial(entry) as ping:
                    ping.request("HEAD", "/")
                    ping.getresponse()
            response = link.getresponse()
            answer = json.loads(response.read())
    except TimeoutError:  # it is frozen, and to lose a controller costs nothing
        controller.kill(entry["pid"])
        return None
    except (ConnectionError, http.client.HTTPException, ValueError):
        return None
    if response.status == http.client.UNAUTHORIZED:
        return None
    if response.status == http.client.NOT_FOUND:
        raise OlderControllerError(_OLDER.format(f"`{route}`"))
    if key := response.status == http.client.BAD_REQUEST and _UNKNOWN_KEY.match(answer["error"]):
        raise OlderControllerError(_OLDER.format(f"`{key[1]}` in `{route}`"))
    if response.status == http.client.INTERNAL_SERVER_ERROR and _NOT_LOADED.match(answer["error"]):
        raise ControllerError(
            f"The controller cannot load a part of RL Fleet.{_UPDATED} See {controller.log_file}."
        )
    if response.status != http.client.OK:
        problems = [Problem(**problem) for problem in answer.get("problems", [])]
        raise ControllerError(answer["error"], problems)
    return answer


def _dial(entry: dict[str, Any]) -> "closing[http.client.HTTPConnection]":
    return closing(http.client.HTTPConnection("127.0.0.1", entry["port"], timeout=_FROZEN_TIME))
