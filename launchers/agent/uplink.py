"""The agent's side of the link: it dials, takes orders, and delivers what is spooled."""

from __future__ import annotations

import asyncio
import gc
import logging
import socket
import time
from dataclasses import asdict
from typing import Any, Protocol

from ...monitors.probes import Probe, ask_in_time
from .agent import Agent
from .daemons import first_of
from .doctor import answering
from .fields import build
from .programs import software
from .spool import OUTPUT
from .statement import Statement, Verdict
from .wire.claim import Claim
from .wire.dialling import Call, DialError, dial
from .wire.enrolment import Enrolment
from .wire.link import Frame, Link, LinkError, Message

_FIRST_PAUSE = 0.05
_LONGEST_PAUSE = 1.0
_GATHERING = 0.02  # between deliveries, so that a chatty process costs 50 frames a second
_HEAD_START = 0.008  # for a restart, which the news of it would only hold up

log = logging.getLogger(__name__)


class Post(Protocol):
    """What differs between the agent on the controller's own PC and one that runs from a kit."""

    def enrolment(self) -> Enrolment | None:
        """Read anew for each call. None ends the agent."""
        ...

    def introduction(self) -> dict[str, Any]:
        """Further fields of the hello: `build`, and `warnings` for the user."""
        ...

    async def linked(self, call: Call) -> None:
        """The link works, and no statement is obeyed until this returns. May raise LinkError."""
        ...

    async def unlinked(self, enrolment: Enrolment, error: LinkError) -> bool:
        """A call failed (DialError) or a link ended. False ends the agent."""
        ...


async def serve(agent: Agent, post: Post) -> None:
    """Keep a link to the controller for as long as the post says so."""
    pause = _FIRST_PAUSE
    complaint = fault = None
    while enrolment := post.enrolment():
        try:
            call = await _call(agent, enrolment, post, fault)
            pause, complaint, fault = _FIRST_PAUSE, None, None
            gc.collect()  # earlier links are in cycles, each with a quarter MiB of buffers
            await _converse(agent, call, post)
            raise LinkError("the connection was closed")
        except LinkError as error:
            failure = error
        except (
            Exception
        ) as error:  # it costs the link, where the agent's end would cost the training
            log.exception("A message of the controller could not be carried out")
            fault = f"{error!a:.200}"
            failure, pause = LinkError(f"a fault in the agent: {fault}"), _LONGEST_PAUSE
        if str(failure) != complaint:
            log.info("No link to the controller: %s", failure)
        complaint = str(failure)
        if not await post.unlinked(enrolment, failure):
            return
        await asyncio.sleep(pause)
        pause = min(pause * 1.3, _LONGEST_PAUSE)


async def _call(agent: Agent, enrolment: Enrolment, post: Post, fault: str | None) -> Call:
    claim = Claim(agent.folder, enrolment)
    introduction = {
        "machine": socket.gethostname(),
        "system": software.system().split()[0],
        "python": software.OWN_PYTHON,
        "fault": fault,
        **claim.introduction(),
        **post.introduction(),
    }
    try:
        call = await dial(enrolment, **introduction)
    except DialError as error:
        if error.cause in ("revoked", "twin") and not enrolment.controller_folder:
            agent.obey(Statement(0, []))  # nobody could stop its processes any more
        if error.cause == "twin":
            claim.settle(is_twin=True)
        raise
    claim.settle(is_twin=False)
    return call


async def _converse(agent: Agent, call: Call, post: Post) -> None:
    link = call.link
    statements: asyncio.Queue[Message] = asyncio.Queue()
    stated = asyncio.Event()

    def obey(message: Message, _: bytes = b"") -> None:
        agent.obey(Statement.from_json(message))
        stated.set()

    async def work() -> None:
        await post.linked(call)
        agent.find_controller(link)
        while not statements.empty():
            obey(statements.get_nowait())
        link.on("statement", obey)
        link.on("verdict", lambda message, _: agent.hear(build(Verdict, message)))
        await stated.wait()  # the statement says where each spool carries on
        await _deliver(agent, link, bool(call.welcome.get("reads_spools")))

    def hear_the_time(message: Message, _: bytes = b"") -> None:
        agent.clock.hear(message["time"], afresh=agent.is_idle)

    agent.clock.is_on_that_pc = "time" not in call.welcome
    if not agent.clock.is_on_that_pc:
        hear_the_time(call.welcome)
    link.on("ping", hear_the_time)
    link.on("statement", lambda message, _: statements.put_nowait(message))
    link.on("catalogue", lambda message, _: agent.learn(message["kinds"]))
    link.on("stored", lambda message, _: build(agent.confirm, message))
    link.answer("probe", _probe)
    link.answer("roll-call", _present)
    answering.serve(link)
    try:
        await first_of(link.listen(), work())
    finally:
        link.abort()
        agent.lose_controller()


async def _probe(question: Message) -> Frame:
    return asdict(await ask_in_time(build(Probe, question))), b""


async def _present(_: Message) -> Frame:
    return {}, b""


async def _deliver(agent: Agent, link: Link, reads_spools: bool) -> None:
    """The controller of this PC reads output from the spools, which spares a flood the TLS."""
    delivered_at, is_behind = time.monotonic() - _GATHERING, False
    while True:
        await agent.news.wait()
        if not is_behind:
            await asyncio.sleep(max(_HEAD_START, delivered_at + _GATHERING - time.monotonic()))
        agent.news.clear()
        undelivered = agent.undelivered()
        for address, spool in undelivered:
            if reads_spools and address["spool"] == OUTPUT:
                if span := spool.next_span():
                    folder = str(span.folder)
                    link.send("span", folder=folder, offset=span.start, end=span.end, **address)
            elif chunk := spool.next_chunk():
                link.send("chunk", chunk[1], offset=chunk[0], **address)
                await link.drain()
        if agent.snapshot_due:
            link.send("snapshot", **agent.snapshot())
        delivered_at = time.monotonic()
        is_behind = any(spool.is_behind for _, spool in undelivered)
