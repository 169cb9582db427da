"""A store of a server and two clients, which a recorder fills with what a test delivers."""

from contextlib import closing

from rlfleet.controller.stored.store import Store
from rlfleet.launchers.agent.statement import Launch, ProcessSpec
from rlfleet.launchers.plan import Plan

ROLES = {"server": "server", "a": "client", "b": "client"}
SPECS = [ProcessSpec(n, r, "local", Launch(["x"], "."), log_limit=10**6) for n, r in ROLES.items()]
PLAN = Plan("test", True, SPECS)


def create(folder, fresh=False):
    return closing(
        Store.create(folder, folder / "fleet.toml", PLAN, fresh=fresh, auto_restart=True)
    )


def deliver(recorder, process, spool, lines):
    assert recorder.take(process, spool, recorder.stored(process)[spool], lines)
