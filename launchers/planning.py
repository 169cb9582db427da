"""Makes a fleet concrete for one run: picks its ports, and specifies its processes."""

import os
import secrets
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..monitors.probes import Probe
from .agent.placeholders import fill, used_in
from .agent.statement import Launch, ProcessSpec, ReadyTest, Role
from .agent.system.loopback import LOOPBACK
from .filling import NO_PORT, PATHS, Filler
from .fleet_file.clients import MAX_PROCESSES, ClientGroup
from .fleet_file.companion import Companion
from .fleet_file.mlagents import MlagentsServer
from .fleet_file.model import MEBIBYTE, Fleet
from .fleet_file.tables import Key, ProcessTable, ServerTable
from .kinds.kind import RunPaths
from .kinds.registry import KINDS
from .membership import (
    Numbers,
    companion_of,
    companions,
    direct_hosts,
    fleet_name,
    hosts_of,
    members,
    origin,
    process_names,
    tunnels,
    with_host_settings,
)
from .plan import SERVER, Copy, HostPlan, Plan, Vm
from .ports import pick_port
from .problems import FleetError

_EVERY_ADDRESS = "0.0.0.0"
_LAST_PORT = 65535
_PLAYERS_PATIENCE = 600.0  # a player that missed its trainer plays on, and never sends a heartbeat


def make_plan(
    fleet: Fleet,
    path: Path,
    run_dir: Path,
    earlier_runs: Sequence[Path],
    picked_port: int | None = None,
    token: str | None = None,
    checkpoints: Path | None = None,
    kept: Numbers | None = None,
) -> Plan:
    """The plan of a run of the fleet in `path`. It writes nothing. Raises FleetError.

    `earlier_runs` are the folders of the runs that a checkpoint may be taken from, newest first.
    `picked_port` is used where a port would be picked. `token` is kept, as the server that still
    runs may ask for it. `checkpoints` is the `{checkpoint_dir}` that it inherits. Otherwise it
    begins one, beside the runs so that it outlives each of them. `kept` are the numbers of the
    clients that run already.
    """
    run = RunPaths(path.parent, run_dir, earlier_runs)
    checkpoints = checkpoints or run_dir.with_name(f"checkpoints-{run_dir.name}")
    return _Planner(fleet, path, run, picked_port, token, checkpoints, kept).plan()


class _Planner:
    def __init__(
        self,
        fleet: Fleet,
        path: Path,
        run: RunPaths,
        picked_port: int | None,
        token: str | None,
        checkpoints: Path,
        kept: Numbers | None,
    ) -> None:
        self._kept = kept
        self._port = picked_port
        self._fleet = fleet
        self._path = path
        self._run = run
        self._is_exposed = bool(direct_hosts(fleet))
        self._token = token or (secrets.token_urlsafe(24) if self._is_exposed else None)
        self._values = {
            "run_dir": str(run.run_dir),
            "checkpoint_dir": str(checkpoints),
            "python": "{python}",  # the agent knows it
        }
        self._player_ports: dict[str, int] = {}
        self._filler = Filler(fleet, path, self._token)

    def plan(self) -> Plan:
        fleet = self._fleet
        processes, probe = [], None
        if fleet.server:
            server, probe = self._server(with_host_settings(fleet, fleet.server, fleet.server.host))
            processes.append(server)
        for group_name, group in fleet.clients.items():
            processes += (*self._companions(group_name, group), *self._clients(group_name, group))
        self._check_companions_fit(processes)
        hosts = {host: self._host(host) for host in hosts_of(fleet)}
        if problems := self._filler.problems:
            raise FleetError(problems)
        folder = self._run.folder
        outputs = KINDS[fleet.server.kind].outputs(fleet.server, folder) if fleet.server else ()
        copy = Copy(str(folder), [*outputs, *fleet.copy_.ignore], fleet.copy_.limit_mb * MEBIBYTE)
        return Plan(
            fleet_name(fleet, self._path),
            fleet.auto_restart,
            processes,
            probe,
            port=self._port if fleet.server else None,
            hosts=hosts,
            copy=copy if any(spec.launch.in_copy for spec in processes) else None,
            checkpoint_dir=self._values["checkpoint_dir"],
            token=self._token,
            later_probe=None if probe else self._later_probe(),
        )

    def _later_probe(self) -> Probe | None:
        server = self._fleet.server
        if not server or server.kind != "rllib" or server.health or not server.hook:
            return None
        timing = (server.health_interval, server.health_timeout, server.health_misses)
        return Probe("head", f"http://{LOOPBACK}/", *timing)

    def _host(self, host: str) -> HostPlan:
        settings, tunnel = self._fleet.host(host), tunnels(self._fleet, host)
        if tunnel and not self._port:
            key = origin(self._fleet, ("server",), host, "tunnel")
            self._filler.report("no-port", key, f"The tunnel has nowhere to lead: {NO_PORT}")
        vm = settings.vm and Vm(**settings.vm.model_dump())
        if vm and vm.provider == "vmware":
            vm = replace(vm, name=str(self._run.folder / os.path.expanduser(vm.name)))
        return HostPlan(tunnel, settings.address, vm)

    def _server(self, server: ServerTable) -> tuple[ProcessSpec, Probe | None]:
        kind = KINDS[server.kind]
        server = kind.completed(server, self._run.folder, fleet_name(self._fleet, self._path))
        command = kind.command(server, self._run)
        told = {name for text in (*command, *server.env.values()) for name in used_in(text)}
        needs_one = told & {"port", "server_url"}
        players = self._players(server)
        count = len(players) or (kind.port_count(server) if needs_one else 0)
        port = self._port = server.port or ((self._port or pick_port(count)) if count else None)
        self._values["server_host"] = LOOPBACK
        if port:
            self._values.update(port=str(port), server_url=f"http://{LOOPBACK}:{port}")

        health = server.health or ((kind.default_health or "tcp") if port else "none")
        probe = self._probe(server, health)
        own = {
            "RLFLEET_PROCESS": SERVER,
            "RLFLEET_LISTEN_HOST": _EVERY_ADDRESS if self._is_exposed else LOOPBACK,
        }
        if port and players:
            own["RLFLEET_PLAYER_PORTS"] = ",".join(map(str, self._seat(players, port)))
        launch = self._filler.launch(("server",), server.host, server, command, self._values, own)
        launch = replace(launch, **self._servers_files(server, launch.unfilled))
        rules = {"resumes": kind.resumes(server), "probed": probe is not None}
        return self._spec(SERVER, "server", server.host, server, launch, **rules), probe

    def _players(self, server: ServerTable) -> list[str]:
        """The clients, if they are the trainer's Unity players."""
        if not isinstance(server, MlagentsServer) or server.player:
            return []
        names = process_names(self._fleet, self._kept)
        return [name for name, role, _ in names if role == "client"]

    def _seat(self, players: list[str], first: int) -> range:
        ports = range(first, first + len(players))
        self._player_ports = dict(zip(players, ports, strict=True))
        if ports[-1] > _LAST_PORT:
            need = f"The {len(players)} players need a port each, from this one upwards"
            self._filler.report("bad-value", ("server", "port"), f"{need}. Choose a lower one.")
        return ports

    def _servers_files(self, server: ServerTable, unfilled: bool) -> dict[str, Any]:
        values = {k: f"{{{k}}}" if unfilled else v for k, v in self._values.items()}

        def filled(text: str | None, *key: str | int) -> str | None:
            return text and self._filler.fill(text, ("server", *key), values)

        checkpoints, words = KINDS[server.kind].resumption(server)
        return {
            "results": filled(server.results, "results"),
            "checkpoints": filled(checkpoints, "checkpoints"),
            "resume_args": [filled(word, "resume_args", i) for i, word in enumerate(words)],
        }

    def _clients(self, group_name: str, group: ClientGroup) -> Iterator[ProcessSpec]:
        key = ("clients", group_name)
        rules = {
            "group": group_name,
            "repeats": group.repeat,
            "desktop": group.desktop,
            "restart_delay": group.restart_delay,
            "before_restart_timeout": group.before_restart_timeout,
            "memory_limit": group.memory_limit_mb and group.memory_limit_mb * MEBIBYTE,
            "restart_every": group.restart_every,
        }
        for name, index, host in members(group_name, group, self._kept):
            table = with_host_settings(self._fleet, group, host)
            values = {**self._values, "index": str(index)}
            if port := self._player_ports.get(name):
                values.update(port=str(port), server_url=f"http://{LOOPBACK}:{port}")
                patience = table.heartbeat_timeout or _PLAYERS_PATIENCE
                table = table.model_copy(update={"heartbeat_timeout": patience})
            launch = self._filler.launch(
                key, host, table, group.command, values, {"RLFLEET_PROCESS": name}
            )
            companion = companion_of(group_name, group, index, host)
            own = {"companion": companion, "player_port": port}
            yield self._spec(name, "client", host, table, launch, **own, **rules)

    def _companions(self, group_name: str, group: ClientGroup) -> Iterator[ProcessSpec]:
        if not group.companion:
            return
        key = ("clients", group_name, "companion")
        for name, index, host in companions(group_name, group, self._kept):
            table = with_host_settings(self._fleet, group.companion, host)
            values = {**self._values, "index": str(index)}
            launch = self._filler.launch(
                key, host, table, table.command, values, {"RLFLEET_PROCESS": name}
            )
            ready = self._ready_test(key, table, {"index": str(index)})
            yield self._spec(
                name, "companion", host, table, launch, ready=ready, desktop=group.desktop
            )

    def _ready_test(self, key: Key, table: Companion, values: Mapping[str, str]) -> ReadyTest:
        port = int(fill(str(table.port), values)) if table.port else None
        if port is not None and not 0 < port <= _LAST_PORT:
            message = f"For client {values['index']} this is {port}, which is no port. Change it."
            self._filler.report("bad-value", (*key, "port"), message)
        process, window = (text and fill(text, values) for text in (table.process, table.window))
        return ReadyTest(process, window, port, table.ready_timeout)

    def _check_companions_fit(self, processes: list[ProcessSpec]) -> None:
        names = Counter(spec.name.casefold() for spec in processes)
        for group_name, group in self._fleet.clients.items():
            key = ("clients", group_name, "companion")
            own = companions(group_name, group, self._kept)
            if any(names[name.casefold()] > 1 for name, _, _ in own):
                message = f'The group "{group_name}.companion" has its name. Rename that group.'
                self._filler.report("bad-value", key, message)
            if group.companion and len(processes) > MAX_PROCESSES:
                total = f"Companions make it {len(processes):,} processes"
                self._filler.report(
                    "bad-value", key, f"{total}, and a fleet can have {MAX_PROCESSES:,}."
                )

    def _probe(self, server: ServerTable, health: str) -> Probe | None:
        key = ("server", "health")
        timing = (server.health_interval, server.health_timeout, server.health_misses)
        if health == "none":
            return None
        if health != "tcp" and health != "http" and health != "head":
            values = {k: v for k, v in self._values.items() if k not in PATHS}
            return Probe("url", self._filler.fill(health, key, values), *timing)
        if "port" not in self._values:
            self._filler.report("no-port", key, f"There is nothing to probe: {NO_PORT}")
            return None
        return Probe(health, self._values["server_url"] + "/", *timing)

    def _spec(
        self, name: str, role: Role, host: str, table: ProcessTable, launch: Launch, **rules: Any
    ) -> ProcessSpec:
        return ProcessSpec(
            name,
            role,
            host,
            launch,
            heartbeat_timeout=table.heartbeat_timeout,
            stop_timeout=table.stop_timeout,
            log_limit=self._fleet.log_limit_mb * MEBIBYTE,
            hook=table.hook,
            **rules,
        )
