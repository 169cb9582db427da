"""The checks of a fleet's hosts: that they are known, and that clients can find the server."""

import re
from collections.abc import Collection, Iterator

from ..fleet_file.mistakes import closest
from ..fleet_file.model import Fleet
from ..fleet_file.scripts import CommandServer
from ..fleet_file.source import Source
from ..fleet_file.tables import Key
from ..kinds.registry import KINDS
from ..membership import direct_hosts, tunnels
from ..plan import LOCAL, Plan
from ..problems import Problem
from ..vms.machines import problem_with

_NAMES_FOR_THIS_PC = ("localhost", "pc", "host")
_LOOPBACK = r"(localhost|127\.0\.0\.1|\[::1\])"
_LOOPBACK_URL = re.compile(
    rf"(://{_LOOPBACK}|(^|=){_LOOPBACK}(?=:[\d{{]))(?![\w.-])", re.IGNORECASE
)
_LOOPBACK_ALONE = re.compile(
    rf"(?:^|=)({_LOOPBACK}|\{{server_host\}})(:\{{port\}})?$", re.IGNORECASE
)


def host_problems(fleet: Fleet, source: Source, enrolled: Collection[str]) -> Iterator[Problem]:
    used = _first_mentions(fleet)
    for host, key in used.items():
        if host != LOCAL and host not in enrolled:
            yield source.problem("unknown-host", key, _not_enrolled(host, enrolled))
    for host in fleet.hosts:
        if host not in used:
            meant = closest(host, used.keys() - fleet.hosts.keys())
            advice = f'Did you mean "{meant}"?' if meant else "List it in a group's `hosts`."
            message = f'No process runs on "{host}", so these settings do nothing. {advice}'
            yield source.problem("unused-host", ("hosts", host), message, "warning")
    for key, message in (*_clients_on_loopback(fleet), *_server_on_loopback(fleet)):
        yield source.problem("loopback-address", key, message, "warning")


def exposure_problems(fleet: Fleet, source: Source) -> Iterator[Problem]:
    away = direct_hosts(fleet)
    if away and fleet.server and (danger := KINDS[fleet.server.kind].danger):
        is_hosts_own = fleet.host(away[0]).tunnel is False
        key = ("hosts", away[0], "tunnel") if is_hosts_own else ("server", "tunnel")
        message = (
            f'The clients on "{away[0]}" reach the server over the network. {danger} Set'
            " `tunnel = true` and let it listen on 127.0.0.1, or have a firewall admit only your"
            " hosts."
        )
        yield source.problem("open-server", key, message, "warning")


def vm_problems(plan: Plan, source: Source) -> Iterator[Problem]:
    for name, host in plan.hosts.items():
        if host.vm and (reason := problem_with(host.vm)):
            message = f'Start cannot boot "{name}": {reason.rstrip(".")}.'
            yield source.problem("cannot-boot", ("hosts", name, "vm"), message, "warning")


def _first_mentions(fleet: Fleet) -> dict[str, Key]:
    mentions: dict[str, Key] = {fleet.server.host: ("server", "host")} if fleet.server else {}
    for name, group in fleet.clients.items():
        for index, host in enumerate(group.hosts if group.count else []):
            mentions.setdefault(host, ("clients", name, "hosts", index))
    return mentions


def _not_enrolled(host: str, enrolled: Collection[str]) -> str:
    meant = closest(host, [LOCAL, *enrolled]) or (host.lower() in _NAMES_FOR_THIS_PC and LOCAL)
    word = f'"{host}"' if " " in host else host
    return (
        f'The host "{host}" is not enrolled.'
        + (f' Did you mean "{meant}"?' if meant else "")
        + f" To enrol it, run `rlfleet host kit {word} DIR`, and start that kit on the host."
    )


def _clients_on_loopback(fleet: Fleet) -> Iterator[tuple[Key, str]]:
    home = fleet.server.host if fleet.server else LOCAL
    remedy = "{server_url}" if fleet.server else "the server's address on the network"
    for name, group in fleet.clients.items():
        away = [host for host in group.hosts if host != home and not tunnels(fleet, host)]
        for index, word in enumerate(group.command if away and group.count else []):
            if _LOOPBACK_URL.search(word):
                yield (
                    ("clients", name, "command", index),
                    f'On "{away[0]}", {word[:60]} leads to that host itself. If the server is'
                    f" meant, write {remedy}.",
                )


def _server_on_loopback(fleet: Fleet) -> Iterator[tuple[Key, str]]:
    away = direct_hosts(fleet)
    if away and isinstance(fleet.server, CommandServer):
        for index, word in enumerate(fleet.server.command):
            if match := _LOOPBACK_ALONE.search(word):
                yield (
                    ("server", "command", index),
                    f"If the server listens on {match[1]}, which is loopback, the clients on"
                    f' "{away[0]}" cannot reach it. Set `tunnel = true`, or write 0.0.0.0.',
                )
