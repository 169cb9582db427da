"""What the window offers follows from the status and from the orders on their way."""

import pytest

from rlfleet.app.window.overview import Overview, sign_of_incident
from rlfleet.launchers.problems import Problem
from tests.app.hosts import host


def status(state="running", process="running", **changes):
    return {
        "state": state,
        "active": state not in ("stopped", "finished"),
        "auto_restart": True,
        "controller_pid": 1,
        "revision": 5,
        "processes": [
            {"name": "server", "role": "server", "state": process, "detail": "", "held_up": False}
        ],
        "health": {"state": "down", "latency_ms": None, "detail": ""},
        **changes,
    }


@pytest.mark.parametrize(
    ("known", "pending", "words", "start", "stop"),
    [
        (None, [], "Connecting", True, False),
        (status("stopped", "stopped"), [], "Stopped", True, False),
        (status("stopped", "stopped"), ["start"], "Starting", False, True),
        (status("stopped", "stopped"), ["start", "stop"], "Stopping", False, False),
        (status(), [], "Running", False, True),
        (status(process="failed"), [], "Running, 1 failed", True, True),
        (status("stopping"), [], "Stopping", False, False),
        (status("finished", "finished"), [], "Finished", True, False),
    ],
)
def test_start_and_stop_are_offered_only_where_they_do_something(
    known, pending, words, start, stop
):
    overview = Overview(known, pending)
    assert (overview.state.text, overview.can_start, overview.can_stop) == (words, start, stop)


@pytest.mark.parametrize(
    ("states", "tone", "words"),
    [
        (["running", "finished"], "good", "Running"),
        (["running", "failed"], "warning", "Running, 1 failed"),
        (["failed", "hung", "running", "hung"], "warning", "Running, 2 hung, 1 failed"),
    ],
)
def test_a_running_fleet_is_green_only_while_no_process_is_in_trouble(states, tone, words):
    sign = Overview(status(processes=[{"state": state} for state in states])).state
    assert (sign.tone, sign.text) == (tone, words)


def test_a_live_fleet_can_be_started_afresh_only_once_it_has_failed():
    assert Overview(status("failed", "failed")).can_start_afresh
    assert not Overview(status("running", "failed")).can_start_afresh


def test_a_toggle_during_a_start_is_sent_after_it():
    overview = Overview(status("stopped"))
    overview.give("start")
    overview.choice = False
    overview.observe(status())
    assert (overview.auto_restart, overview.toggle_to_send) == (False, None)
    overview.succeed("start", status(), [])
    assert overview.toggle_to_send is False


def test_a_refused_toggle_springs_back():
    overview = Overview(status(), ["auto-restart"], choice=False)
    overview.fail("auto-restart", "no controller", [])
    assert (overview.auto_restart, overview.toggle_to_send) == (True, None)
    assert overview.notice.text == "no controller"


def test_a_fleet_that_was_started_elsewhere_keeps_its_own_setting():
    overview = Overview(status("stopped"), choice=False)
    overview.observe(status())
    assert (overview.auto_restart, overview.toggle_to_send) == (True, None)


def test_warnings_are_shown_after_a_start_until_the_next():
    overview = Overview(status("stopped"), ["start"])
    overview.succeed("start", status(), [Problem("warning", "x", "fleet.toml", "odd", 3, "port")])
    assert overview.notice.title == "The fleet started with 1 warning"
    assert overview.notice.text == "fleet.toml:3: warning: port: odd"
    overview.give("start")
    assert overview.notice is None


def test_a_status_that_was_overtaken_is_ignored_unless_the_controller_is_new():
    overview = Overview(status())
    overview.observe(status("stopped", revision=4))
    assert overview.active
    overview.observe(status("stopped", revision=4, controller_pid=2))
    assert not overview.active


def test_a_dead_server_is_an_alarm_only_while_the_fleet_runs():
    assert Overview(status()).health.tone == "bad"
    assert Overview(status("stopped")).health.tone == "idle"


def test_without_a_controller_nothing_is_claimed_of_the_server():
    overview = Overview(status())
    overview.lose(None)
    assert (overview.state.text, overview.health.text) == ("Unknown", "Server unknown")
    assert overview.notice.lasting
    overview.observe(status())
    assert overview.notice is None


@pytest.mark.parametrize(
    ("names", "count", "words"),
    [
        (["a"], 4, "a restarted (4 times)"),
        (["a", "b"], 2, "a and b restarted"),
        (["a", "b", "c"], 3, "a and 2 more restarted"),
    ],
)
def test_an_incident_says_whom_it_struck(names, count, words):
    incident = {"processes": names, "count": count, "action": "restarted", "summary": ""}
    assert sign_of_incident(incident).text == words


def test_hosts_are_mentioned_only_while_they_are_offline_or_have_warnings():
    well = [host("local", "offline"), host("vm1")]
    assert Overview(status(hosts=well)).host_notice is None
    away = [host(f"vm{n}", "offline") for n in range(2, 9)]
    notice = Overview(status(hosts=[host("vm1", warnings=["A clone."]), *away])).host_notice
    assert notice.title == "vm2, vm3, vm4, vm5 and 3 more are offline; vm1 has a warning"
    assert notice.text == "vm1: A clone."


def test_what_holds_processes_up_is_in_the_bar_once_for_each_host():
    blocked = "vm1 cannot reach the server, though it is healthy from here"
    waits = [
        ("vm1", blocked),
        ("vm1", blocked),
        ("local", "waiting for a desktop: it is locked"),
        ("local", "waiting for the server"),
    ]
    processes = [
        {"name": f"c{n}", "host": name, "state": "waiting", "detail": detail, "held_up": n < 3}
        for n, (name, detail) in enumerate(waits)
    ]
    hosts = [host("local"), host("vm1"), host("vm2", "offline")]
    notice = Overview(status("starting", hosts=hosts, processes=processes)).host_notice
    assert (notice.tone, notice.title) == (
        "warning",
        "c0, c1 and c2 cannot start yet; vm2 is offline",
    )
    assert notice.text == f"{blocked}\nlocal: waiting for a desktop: it is locked"


def test_a_removed_host_is_not_called_offline():
    gone = host("vm1", "offline", removed=True)
    assert Overview(status(hosts=[gone])).host_notice.title == "vm1 was removed"


def test_a_stopped_fleet_says_what_its_silent_host_still_runs():
    lost = [{"host": "vm1", "state": "unreachable", "held_up": False}] * 2
    stopped = status("stopped", hosts=[host("vm1", "offline")], processes=lost)
    assert "2 processes on vm1 could not be reached" in Overview(stopped).host_notice.text
    assert Overview(stopped).host_notice.tone == "warning"
    assert Overview({**stopped, "processes": []}).host_notice.tone == "idle"


@pytest.mark.parametrize(("why", "told"), [("downloading (1 MB)", True), ("refused", False)])
def test_a_starting_server_has_a_bar_only_for_words_of_its_own(why, told):
    starting = status("starting", "starting", hosts=[], health={"detail": "refused"})
    starting["processes"][0]["detail"] = f"waiting for its first answer ({why})"
    notice = Overview(starting).host_notice
    assert (notice and notice.text) == ("Downloading (1 MB)" if told else None)


def test_a_process_that_an_edit_has_removed_is_still_of_its_own_host():
    overview = Overview(status(processes=[{"name": "server", "host": "gpu"}]))
    names = ["server", "game-2@vm1", ""]
    assert list(map(overview.host_of, names)) == ["gpu", "vm1", "local"]
