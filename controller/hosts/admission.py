"""Decides who a caller is: the local agent, an enrolled host, a clone of one, or nobody."""

import asyncio
import hmac
import logging
import secrets
import time
from contextlib import suppress
from dataclasses import replace

from ...launchers.agent.wire.link import PROTOCOL, SILENCE_LIMIT, Declined, Link, LinkError, Message
from ...launchers.kits.bundle import current_bundle, serve_bundle
from ...launchers.plan import LOCAL
from .. import run_clock
from ..controller import Controller
from .door import Unwelcome
from .host import Host
from .roster import Caller

_TWIN_MEMORY = 10.0  # a twin calls every second for as long as it runs
_WORD_SIZE = 300
_WARNINGS = 5

log = logging.getLogger(__name__)


class Admission:
    def __init__(self, controller: Controller) -> None:
        self.local_token = secrets.token_urlsafe(32)
        self._controller = controller
        self._roster = controller.roster
        self._kits: dict[str, str] = {}  # by which each host last called
        self._twin_timers: dict[str, asyncio.TimerHandle] = {}

    async def admit_local(self, link: Link, hello: Message) -> None:
        token = str(hello.get("token")).encode(errors="replace")
        if hello.get("host") != LOCAL or not hmac.compare_digest(token, self.local_token.encode()):
            raise Unwelcome("revoked", "this host is not enrolled, or its token is out of date")
        pid = _pid_in(hello)
        link.send("welcome", reads_spools=True)
        await self._controller.host(LOCAL).converse(link, pid)

    async def admit_enrolled(self, link: Link, hello: Message) -> None:
        name = str(hello.get("host"))
        kit = self._kit_in(name, hello)
        pid, host, caller = _pid_in(hello), self._controller.host(name), _caller(link, hello)
        build = (await asyncio.to_thread(current_bundle)).build
        is_twin = hello.get("twin") and not self._is_vacant(host)
        if is_twin:
            self._report_twin(host, caller)
        if is_twin or await self._is_taken(host, kit, link):
            raise Unwelcome("twin", f"another agent runs with this kit, as {name}")

        self._kit_in(name, hello)  # it may have been revoked meanwhile
        if host.link:
            host.link.abort()  # an earlier kit's, which this call revokes
        self._kits[name] = kit
        self._roster.note_given_up(hello.get("given_up"))
        self._roster.note_call(name, kit, caller)
        if hello.get("twin"):
            host.twin_warning = None
        host.own_warnings = _warnings_in(hello, build)
        serve_bundle(link)
        link.on_close(lambda: self._note_parting(name, kit, replace(caller, seen=link.heard_at)))
        link.send("welcome", build=build, time=run_clock.now())
        await host.converse(link, pid)

    def _kit_in(self, name: str, hello: Message) -> str:
        kit = self._roster.kit_of(name, str(hello.get("token")))
        if not kit:
            self._roster.note_told(name)
            raise Unwelcome("revoked", "its host was removed, or has been given a newer kit")
        return kit

    def _is_vacant(self, host: Host) -> bool:
        entry = self._roster.entries.get(host.name)
        return entry is not None and entry.is_vacant and not host.link

    async def _is_taken(self, host: Host, kit: str, newcomer: Link) -> bool:
        """A clone shares all that it could show, even memory. But one agent has only one link."""
        while (link := host.link) and self._kits[host.name] == kit:
            newcomer.send("ping")
            try:
                async with asyncio.timeout(SILENCE_LIMIT / 4):
                    await link.ask("roll-call")
            except (LinkError, TimeoutError):
                continue  # until it answers, or its silence ends its link
            except Declined:
                pass
            return True
        return False

    def _report_twin(self, host: Host, twin: Caller) -> None:
        def show(warning: str | None) -> None:
            host.twin_warning = warning
            self._controller.changes.announce_to_all()

        if not host.twin_warning:
            log.warning("A clone of %s calls from %s", host.name, twin.address)
            show(
                f"A second agent has the kit of {host.name}, as in a cloned VM. It calls from"
                f" {twin.address} ({twin.machine}), and is turned away. Make it a kit of its own,"
                f" or a new one for {host.name} if the first agent is gone for good."
            )
        if timer := self._twin_timers.get(host.name):
            timer.cancel()
        self._twin_timers[host.name] = asyncio.get_running_loop().call_later(
            _TWIN_MEMORY, show, None
        )

    def _note_parting(self, name: str, kit: str, caller: Caller) -> None:
        with suppress(KeyError):  # it was removed
            self._roster.note_call(name, kit, caller)


def _pid_in(hello: Message) -> int:
    if hello.get("protocol") != PROTOCOL or not isinstance(hello.get("pid"), int):
        raise Unwelcome("protocol", "it is of another version of RL Fleet")
    return hello["pid"]


def _caller(link: Link, hello: Message) -> Caller:
    own_address, *names = (
        _words(hello.get(key, "")) for key in ("address", "machine", "system", "python")
    )
    return Caller(link.peer_address, own_address, link.own_address, *names, seen=time.time())


def _warnings_in(hello: Message, build: str) -> list[str]:
    said = hello.get("warnings")
    warnings = list(map(_words, said[:_WARNINGS])) if isinstance(said, list) else []
    if hello.get("fault"):
        warnings.append(f"Its agent could not carry out an order: {_words(hello['fault'])}")
    if hello.get("build") != build:
        warnings.append("Its agent is of another version, and updates itself when nothing runs.")
    return warnings


def _words(value: object) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in str(value)[:_WORD_SIZE])
