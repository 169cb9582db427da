"""The checks that the ports of a server on this PC are free."""

import sys
from collections.abc import Iterator
from itertools import chain, islice

from ..fleet_file.clients import MAX_PROCESSES
from ..fleet_file.model import Fleet
from ..fleet_file.source import Source
from ..fleet_file.tables import Key
from ..mlagents.training import Training
from ..plan import LOCAL, SERVER
from ..ports import holder_of
from ..problems import Problem

_EDITORS_PORT = 5004


def port_problems(fleet: Fleet, training: Training | None, source: Source) -> Iterator[Problem]:
    """`training` is what the server comes to, if it is ML-Agents."""
    if not fleet.server or fleet.server.host != LOCAL:
        return
    if training:
        yield from _trainers_ports(training, fleet, source)
    elif fleet.server.port:
        yield from _port(fleet.server.port, source)


def _trainers_ports(training: Training, fleet: Fleet, source: Source) -> Iterator[Problem]:
    first, count = training.number("base_port"), training.number("num_envs") or 1
    if training.get("env_path"):
        ports = range(first, min(first + count, first + MAX_PROCESSES, 65536)) if first else ()
        key, otherwise = training.key_of("base_port"), "choose other ports"
        yield from islice(chain.from_iterable(_port(p, source, key, otherwise) for p in ports), 1)
    elif not any(group.count for group in fleet.clients.values()):
        otherwise = "train with a build in `player`, since the Editor calls no other port"
        yield from _port(_EDITORS_PORT, source, ("server",), otherwise)
        if training.server.port not in (None, _EDITORS_PORT):
            message = f"The Editor always calls port {_EDITORS_PORT}. Remove this key."
            yield source.problem("unused-key", ("server", "port"), message, "warning")


def _port(
    port: int, source: Source, key: Key = ("server", "port"), otherwise: str = "change `port`"
) -> Iterator[Problem]:
    holder = holder_of(port)
    if holder is None:
        return
    if holder.reason == "forbidden":
        why = (
            "Windows has reserved it (`netsh int ipv4 show excludedportrange tcp` lists such ports)"
            if sys.platform == "win32"
            else "low ports need special rights"
        )
        yield source.problem(
            "port-forbidden", key, f"Port {port} cannot be used: {why}. Change it."
        )
        return
    if holder.process == SERVER and holder.fleet_file == str(source.path):
        message = f"Port {port} is held by this fleet's own server (pid {holder.pid}), which runs."
        yield source.problem("port-in-use", key, message, "warning")
        return
    if holder.process:
        fleet = f"the running fleet {holder.fleet_file}" if holder.fleet_file else "a running fleet"
        who = f"`{holder.process}` (pid {holder.pid}) of {fleet}"
    elif holder.pid:
        who = f"{holder.program or 'a program'} (pid {holder.pid})"
    else:
        who = "a program that the system does not name, perhaps another user's"
    message = f"Port {port} is taken by {who}. Stop that, or {otherwise}."
    yield source.problem("port-in-use", key, message)
