"""Serves the routes as `POST /v1/<route>` with JSON, on loopback, to whoever has the token."""

import asyncio
import hmac
import logging
import secrets
import sqlite3
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import asdict
from typing import Any

from aiohttp import web
from pydantic import ValidationError, validate_call

from ..launchers.agent.files import NewerFormatError
from ..launchers.agent.wire.link import FRAME_LIMIT
from ..launchers.problems import FleetError
from .first_head import FirstHead
from .refusals import Refusal

log = logging.getLogger(__name__)


class Api:
    def __init__(self, groups: Iterable[object]) -> None:
        self.token = secrets.token_urlsafe(32)
        self._handlers: dict[str, Callable[..., Awaitable[Any]]] = {
            name.replace("_", "-"): validate_call(getattr(group, name))
            for group in groups
            for name in vars(type(group))
            if not name.startswith("_")
        }
        self._under_way = 0
        self._used_at = time.monotonic()
        app = web.Application(client_max_size=FRAME_LIMIT)
        app.router.add_route("*", "/{path:.*}", self._serve)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2)

    @property
    def unused_for(self) -> float:
        return 0.0 if self._under_way else time.monotonic() - self._used_at

    async def open(self) -> int:
        """Returns the port."""
        await self._runner.setup()
        serve = self._runner.server
        assert serve
        loop = asyncio.get_running_loop()
        self._port = await loop.create_server(lambda: FirstHead(serve), "127.0.0.1", 0, backlog=128)
        return self._port.sockets[0].getsockname()[1]

    async def close(self) -> None:
        self._port.close()
        await self._runner.cleanup()

    async def _serve(self, request: web.Request) -> web.Response:
        shown = request.headers.get("Authorization", "").encode(errors="replace")
        if not hmac.compare_digest(shown, f"Bearer {self.token}".encode()):
            refusal = _error(401, "The token is missing or wrong. It is in controller/api.json.")
            refusal.force_close()  # since only a connection's first head is measured
            return refusal
        handler = self._handlers.get(request.path.removeprefix("/v1/"))
        if not handler or request.method != "POST":
            return _error(404, f"The routes are POST /v1/ and one of: {', '.join(self._handlers)}.")
        self._under_way += 1
        try:
            return await _answer(handler, request)
        finally:
            self._under_way -= 1
            self._used_at = time.monotonic()


async def _answer(handler: Callable[..., Awaitable[Any]], request: web.Request) -> web.Response:
    try:
        arguments = dict(**await request.json()) if request.body_exists else {}
    except web.HTTPRequestEntityTooLarge:
        return _error(413, f"A request may have at most {FRAME_LIMIT} bytes.")
    except (ValueError, TypeError, RecursionError, ConnectionError):  # or its caller has left
        return _error(400, "The request must be a JSON object.")
    try:
        return web.json_response(await handler(**arguments))
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        return _error(400, "; ".join(faults))
    except FleetError as error:
        problems = list(map(asdict, error.problems))
        return _error(
            409, "Nothing was started, because of the fleet's problems.", problems=problems
        )
    except (Refusal, NewerFormatError) as error:
        return _error(409, str(error))
    except (OSError, sqlite3.Error) as error:
        log.exception("%s failed", request.path)
        return _error(500, f"The stored runs could not be read or written: {error}")
    except Exception as error:
        log.exception("%s failed", request.path)
        return _error(500, f"A fault in RL Fleet: {error!r}. See controller/log.txt in its home.")


def _error(status: int, message: str, **more: Any) -> web.Response:
    return web.json_response({"error": message, **more}, status=status)
