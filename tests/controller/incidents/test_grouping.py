"""Which deaths are one incident, and what is named as its cause."""

import pytest

from rlfleet.controller.incidents.assembly import incidents
from rlfleet.controller.incidents.observations import Member, Observations, Occurrence, Outage
from rlfleet.launchers.agent.supervision import Trouble

pytestmark = pytest.mark.portable

KILLED = Trouble("exit", "was killed by SIGKILL")
TIMED_OUT = Trouble("exit", "ended with code 1: TimeoutError", kind="connect-timeout")
BUG = Trouble("exit", "ended with code 1: NameError", "code", fingerprint="abc")
ORPHANED = Trouble("host-offline", "went down with an agent")
HOSTS = {"server": "local", "a": "vm1", "b": "vm2", "c": "vm2"}


def grouped(*rows, finished=None, outages=(), hosts=HOSTS):
    """As a store of version 2 tells it: with no probes, and each process back in half a second."""
    members = {
        name: Member("server" if name == "server" else "client", host)
        for name, host in hosts.items()
    }
    occurrences = [
        Occurrence(
            time, name, members[name].role, (*rest, "restarted")[0], trouble, recovered=time + 0.5
        )
        for time, name, trouble, *rest in rows
    ]
    silences = [Outage(*each) for each in outages]
    return incidents(Observations(members, occurrences, silences, server_finished_at=finished))


def test_clients_that_die_together_of_one_kind_are_one_incident():
    (incident,) = grouped((0, "b", TIMED_OUT), (4, "c", TIMED_OUT))
    assert incident["summary"] == "b and c ended with code 1: TimeoutError."
    assert (incident["time"], incident["kind"]) == ("1970-01-01T00:00:00Z", "connect-timeout")


def test_deaths_far_apart_or_of_different_kinds_are_not():
    assert len(grouped((0, "a", TIMED_OUT), (11, "b", TIMED_OUT), (12, "c", BUG))) == 3


def test_a_process_that_is_killed_twice_is_two_incidents():
    assert len(grouped((0, "a", KILLED), (3, "a", KILLED))) == 2


def test_the_repeats_of_a_bug_are_one_incident_that_ends_held():
    (incident,) = grouped((0, "a", BUG), (1, "a", BUG), (3, "a", BUG, "held"))
    assert (incident["processes"], incident["count"], incident["action"]) == (["a"], 3, "held")


def test_the_server_is_the_cause_even_if_its_clients_noticed_first():
    hang = Trouble("probe", "missed 3 health probes in a row")
    (incident,) = grouped((0, "a", TIMED_OUT), (15, "server", hang), (16, "b", TIMED_OUT))
    assert (incident["trigger"], incident["kind"]) == ("probe", None)
    assert incident["summary"] == "server missed 3 health probes in a row. That also ended a and b."


def test_a_clients_own_bug_is_no_after_effect_of_the_server():
    assert len(grouped((0, "server", KILLED), (20, "a", BUG))) == 2


def test_clients_that_lose_a_server_that_has_finished_are_no_incident():
    assert len(grouped((0, "a", TIMED_OUT), (100, "a", TIMED_OUT), finished=100)) == 1


def test_many_processes_are_summed_up():
    hosts = {f"c{number}": "vm1" for number in range(200)}
    (incident,) = grouped(*((0, name, TIMED_OUT) for name in hosts), hosts=hosts)
    assert incident["summary"].startswith("c0, c1, c2 and 197 others ended")
    assert len(incident["processes"]) == 200


def test_an_outage_explains_its_hosts_lost_server_and_reboot_but_not_its_bugs():
    rows = (99, "b", TIMED_OUT), (120, "a", TIMED_OUT), (130, "c", BUG), (400, "c", ORPHANED)
    outage, other_host, bug = grouped(*rows, outages=[("vm2", 100, 400, 1)])
    assert outage["summary"] == (
        "vm2 fell silent for 5 min. Its VM was reset once. That also ended b and c."
    )
    assert (outage["trigger"], outage["action"]) == ("host-offline", "restarted")
    assert (other_host["processes"], bug["processes"]) == (["a"], ["c"])


def test_an_outage_of_the_servers_host_explains_every_client_that_lost_it():
    (incident,) = grouped((120, "a", TIMED_OUT), outages=[("local", 100, None, 0)])
    assert incident["summary"] == "local fell silent, and has not called since. That also ended a."


def test_hosts_that_fall_silent_together_are_one_incident_and_a_later_outage_another():
    outages = [("vm1", 100, 130, 0), ("vm2", 102, None, 0), ("vm1", 200, 212, 0)]
    together, later = grouped(outages=outages)
    assert together["summary"] == "vm1 and vm2 fell silent. Of them, vm2 did not call again."
    assert (later["summary"], later["action"]) == ("vm1 fell silent for 12 s.", "reported")


def test_outages_that_follow_each_other_are_two_however_closely():
    assert len(grouped(outages=[("vm1", 0, 9, 0), ("vm2", 9.5, 19, 0)])) == 2
    assert len(grouped(outages=[("vm1", 0, 9, 0), ("vm2", 8, 19, 0)])) == 2


def test_different_mistakes_of_one_kind_are_not_one_incident():
    lacks = [Trouble("exit", name, "code", name, "dependency-version") for name in ("gym", "cv2")]
    assert len(grouped((0, "a", lacks[0]), (1, "b", lacks[1]))) == 2
