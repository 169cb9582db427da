"""Answers the controller's wish for trials. They run in another process, where no fleet is."""

from __future__ import annotations

import asyncio
import json
import subprocess
from typing import Any

from ....monitors.probes import Probe, ask_in_time, spelled
from ..threads import off_loop
from ..wire.link import Declined, Frame, Link, Message
from .results import anonymous
from .spawning import last_words, spawn

ASK_EXAMINATION = "examination"
ASK_CALL = "call-back"  # to a `port` of the controller's PC, as a client would call its server

_TIME_LIMIT = 42.0  # the trials keep a shorter one themselves


def serve(link: Link) -> None:
    under_way: asyncio.Future[dict[str, Any]] | None = None

    async def examine(_: Message) -> Frame:
        nonlocal under_way
        if not under_way or under_way.done():  # or else two askers share it
            under_way = asyncio.ensure_future(_examine())
        return dict(await asyncio.shield(under_way)), b""

    async def call(question: Message) -> Frame:
        place = spelled((link.peer_address, int(question["port"])))
        return {"problem": (await ask_in_time(Probe("tcp", f"http://{place}/"))).problem}, b""

    link.answer(ASK_EXAMINATION, examine)
    link.answer(ASK_CALL, call)


async def _examine() -> dict[str, Any]:
    try:
        # On the loop's thread: on Linux, another might start it with the mark of a fleet's tree.
        process = spawn(
            "examining", stdin=subprocess.DEVNULL, out=subprocess.PIPE, err=subprocess.PIPE
        )
    except OSError as error:
        raise Declined(anonymous(f"the trials could not start: {error}")) from None
    return await off_loop(_answer_of, process)


def _answer_of(process: subprocess.Popen[bytes]) -> dict[str, Any]:
    with process:
        try:
            out, err = process.communicate(timeout=_TIME_LIMIT)
        except subprocess.TimeoutExpired:
            process.kill()
            raise Declined(f"the trials had not ended after {_TIME_LIMIT:g} s") from None
    try:
        return json.loads(out.splitlines()[-1])  # a user's sitecustomize may have spoken first
    except (IndexError, ValueError):
        said = anonymous(last_words(err))
        raise Declined(f"the trials ended with code {process.returncode}: {said}") from None
