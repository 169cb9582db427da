"""A run between Start and Stop: what its hosts are told, and what they make of it."""

import logging
import sqlite3
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...launchers.agent.statement import ProcessSpec
from ...launchers.agent.supervision import ALIVE, AT_REST
from ...launchers.agent.system import shutdown
from ...launchers.plan import LOCAL, SERVER
from .. import run_clock
from ..hosts.host import Host
from ..hosts.roster import Roster
from ..orders import Order
from ..stored.store import Store
from .health import Health
from .outages import Outages
from .recorder import Recorder
from .turns import Turns
from .verdicts import Verdicts

if TYPE_CHECKING:
    from .results import Follower

ROLES = ("server", "companion", "client")

log = logging.getLogger(__name__)


class LiveRun:
    """It waits for the hosts that have joined it, but for none that is away, `local` excepted."""

    def __init__(
        self,
        order: Order,
        store: Store,
        find_host: Callable[[str], Host],
        roster: Roster,
        on_change: Callable[[], None],
    ) -> None:
        plan = order.plan
        self.order = order
        self.store = store
        self.roster = roster
        self.on_change = on_change
        self.fleet = Path(order.fleet_file)
        self.key = order.run.replace("/", "-")  # agents name a folder after it
        self.recorder = Recorder(store, plan)
        self._find_host = find_host
        self._aim_probes()
        self._take_in_processes()
        self.awaited: str | None = None  # a path without which it cannot resume after a reboot
        self.ordered_in = 0  # the statement that holds the latest change of the order
        self.outages = Outages(order, store, self.recorder.attempts, self.hosts.values())
        self.is_fresh = store.run().fresh
        probed = plan.server if not order.lingers else None
        self.verdicts = Verdicts(self, probed, on_change) if probed else None
        self.turns = Turns()
        self._results: Follower | None = None
        self._follow_results()
        self.note_leaves()

    @property
    def absent(self) -> list[str]:
        """The hosts that may have processes of this run, and are not waited for."""
        return [name for name in self.order.joined if name != LOCAL and self.hosts[name].is_away]

    @property
    def is_obeyed(self) -> bool:
        return all(host.is_online and host.obeyed >= self.ordered_in for host in self._present())

    @property
    def is_over(self) -> bool:
        """All in reach is gone, and all that it said is stored, unless the disk takes no more."""
        if self.order.phase != "stopping server" or not self._at_rest(*ROLES):
            return False
        if self._results and self.order.plan.server in self._specs_in_reach():
            self._results.read_the_rest()
            if not self._results.is_done:
                return False
        return self.recorder.is_failing or all(map(self._is_delivered, self._specs_in_reach()))

    @property
    def shown(self) -> list[ProcessSpec]:
        """Its processes, and those that an edit has removed while they are seen to be stopping."""
        leaving = (s for s in self.order.removed if self.view_of(s).get("state") in ALIVE)
        return [*self.order.plan.processes, *leaving]

    @property
    def shown_hosts(self) -> list[str]:
        return list(dict.fromkeys([LOCAL, *(spec.host for spec in self.shown)]))

    def are_gone(self, names: Collection[str]) -> bool:
        """As far as they are in reach, and nobody has started them again."""
        unwanted = self.order.unwanted.intersection(names)
        specs = [spec for spec in self._specs_in_reach() if spec.name in unwanted]
        return not (SERVER in names and self.order.clients_go_first) and self._rest(specs)

    def view_of(self, spec: ProcessSpec) -> dict[str, Any]:
        """What its agent last said of a process; empty while nothing is known."""
        return self.hosts[spec.host].runs.get(self.key, {}).get(spec.name, {})

    def take_edit(self) -> None:
        """Its order has another plan. A new controller would make the same of it."""
        order = self.order
        self._take_in_processes()
        if self._probe != order.plan.probe:
            self._aim_probes()
        if self.verdicts:
            self.verdicts.hurry()
        self.outages.take_edit(self.hosts.values())
        with suppress(sqlite3.Error):
            unheard = (spec.name for spec in order.removed if not self.view_of(spec))
            self.store.members.note_removal(unheard)

    def note_leaves(self) -> None:
        """Store who is out of work by somebody's wish, since that is no trouble's doing."""
        order = self.order
        at_work = {spec.name for spec in order.plan.processes} - {*order.stopped, *order.paused}
        with suppress(sqlite3.Error):
            self.store.members.note_leaves(self.recorder.attempts.keys() - at_work)

    def take_in(self) -> bool:
        """Let the hosts that have a link join. True if that changed the order."""
        joined = self.order.joined
        new = [name for name, host in self.hosts.items() if host.link and name not in joined]
        if self.order.phase != "running" or not new:
            return False
        joined += new
        return True

    def advance(self) -> bool:
        """Go on to the next phase if the hosts are ready for it. True if the order changed."""
        if self.verdicts:
            self.verdicts.notice()
        self.outages.catch_up()
        self._follow_results()  # a restart may have brought the key
        phase = self.order.phase
        if phase == "running" and self._has_finished() and not self._is_cut_short():
            self.order.wind_down("finished")
        elif phase == "stopping clients" and self._at_rest("client", "companion"):
            self.order.phase = "stopping server"
        turned = self._hand_out_turns()
        return any([turned, self._let_the_server_go(), self._see_off(), self.order.phase != phase])

    def note_presence(self, host: Host) -> None:
        """A host came or went."""
        self.outages.note(host)
        if host.is_online and self.verdicts:
            self.verdicts.repeat_to(host)

    def note_shortages(self, host: Host) -> None:
        if host.is_online and host.gauges and not self.order.lingers:
            self.store.shortages.note(host.name, host.lacks, run_clock.now())

    def linger(self) -> None:
        """End for the user. What is left is to stop the absent hosts' processes on their return."""
        self._conclude()
        self.order.joined, self.order.lingers, self.order.environment = self.absent, True, None

    def close(self) -> None:
        self._conclude()
        if self._results:
            self._results.close()
        self.recorder.close()
        self.store.close()

    def _aim_probes(self) -> None:
        plan = self.order.plan
        self._probe = plan.probe
        self.health = Health(plan.probe, plan.server.host if plan.server else LOCAL)
        self.probes = self.store.probe_history(plan.probe)

    def _take_in_processes(self) -> None:
        specs = self.order.specs
        self.recorder.follow(specs)
        # The local agent has a share in every run, if only to watch the controller.
        names = (LOCAL, *(spec.host for spec in specs))
        self.hosts = {name: self._find_host(name) for name in names}

    def _hand_out_turns(self) -> bool:
        """It looks at every process, which few of the hosts' many snapshots give a reason for."""
        is_due = self.turns.holders or any(host.has_turns for host in self.hosts.values())
        if not is_due or not self.is_obeyed:
            return False
        return self.turns.hand_out(self.order.plan.processes, self.view_of)

    def _let_the_server_go(self) -> bool:
        if is_time := self.order.clients_go_first and self._at_rest("client"):
            self.order.clients_go_first = False
        return is_time

    def _see_off(self) -> bool:
        """Forget the removed processes that have had their last word, and hosts left with none."""
        order = self.order
        gone = {spec.name for spec in order.removed if self._has_left(spec)}
        if not gone or order.phase != "running":
            return False
        order.removed = [spec for spec in order.removed if spec.name not in gone]
        for name in gone:
            self.recorder.put_aside(name)
            order.notes.pop(name, None)
        self._take_in_processes()
        order.joined = [name for name in order.joined if name in self.hosts]
        return True

    def _has_left(self, spec: ProcessSpec) -> bool:
        was_told = spec.host in self.order.joined
        return not was_told or (self._rest([spec]) and self._is_delivered(spec))

    def _is_delivered(self, spec: ProcessSpec) -> bool:
        spooled, stored = self.view_of(spec)["spooled"], self.recorder.stored(spec.name)
        return all(stored[spool] >= spooled.get(spool, 0) for spool in stored)

    def _follow_results(self) -> None:
        server = self.order.plan.server
        if server and server.launch.results and not self._results:
            from .results import Follower  # with protobuf, which few fleets need

            self._results = Follower(self, server)

    def _conclude(self) -> None:
        if self.verdicts:
            self.verdicts.close()
            self.verdicts = None
        try:
            if not self.order.lingers:
                self.store.end(self.order.outcome, self.order.auto_restart)
        except sqlite3.Error as error:
            log.warning("The end of %s could not be stored: %s", self.order.run, error)
        self.outages.catch_up()  # after the end, which has waited out any lock

    def _present(self) -> list[Host]:
        absent = self.absent
        return [self.hosts[name] for name in self.order.joined if name not in absent]

    def _specs_in_reach(self) -> list[ProcessSpec]:
        names = {host.name for host in self._present()}
        return [spec for spec in self.order.specs if spec.host in names]

    def _at_rest(self, *roles: str) -> bool:
        return self._rest(spec for spec in self._specs_in_reach() if spec.role in roles)

    def _rest(self, specs: Iterable[ProcessSpec]) -> bool:
        return self.is_obeyed and all(self.view_of(spec).get("state") in AT_REST for spec in specs)

    def _is_cut_short(self) -> bool:
        """By a shutdown, at which programs may well end with code 0."""
        return self.order.broke_at is not None or shutdown.is_under_way()

    def _has_finished(self) -> bool:
        """The server has finished or, in a fleet without one, every client has for good."""
        plan = self.order.plan
        deciding = [plan.server] if plan.server else plan.clients
        # A server that is being stopped may well end by itself, once its clients have left.
        have_finished = all(
            self.view_of(spec).get("state") == "finished"
            and spec.name not in self.order.stopped
            and (spec.role == "server" or not spec.repeats)
            for spec in deciding
        )
        return have_finished and self.is_obeyed
