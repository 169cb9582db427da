"""Describes hosts for tests that need no real one."""

from tests.fleets import CLIENT_ALONE

LOOPBACK = "127.0.0.1"
ON_VM1 = CLIENT_ALONE + 'hosts = ["vm1"]\n'


def host(name, state="online", **changes):
    facts = dict.fromkeys(["agent_pid", "address", "machine", "system", "python", "last_seen"])
    facts.update(detail="", warnings=[], awaits_kit=False, removed=False)
    return {"name": name, "state": state, **facts, **changes}
