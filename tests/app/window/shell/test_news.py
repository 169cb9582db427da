"""What is worth a notification, and how rarely one comes."""

import pytest

from rlfleet.app.window.overview import Overview
from rlfleet.app.window.shell.news import Newsdesk, in_brief
from rlfleet.controller.views import utc

OPENED = 1_800_000_000


def incident(second, action="restarted", summary="It was killed.", of=("game-1@vm1",)):
    facts = {"processes": list(of), "count": 1, "action": action, "summary": summary}
    return {"time": utc(OPENED + second), **facts}


def status(state="running", vm="online", run=1):
    hosts = [{"name": "local", "state": "online"}, {"name": "vm1", "state": vm}]
    active = state not in ("finished", "stopped")
    facts = {"hosts": hosts, "latest": {"reward": (900, 21.5)}, "run_dir": f"runs/{run:04}"}
    return {"state": state, "active": active, **facts}


def test_a_running_fleet_whose_server_has_stalled_is_not_shown_as_good():
    def brief(health):
        probe = {"state": health, "detail": "", "latency_ms": None}
        return in_brief(Overview({**status(), "processes": [], "health": probe}))[:2]

    assert brief("healthy") == ("good", "Running")
    assert brief("stalled") == ("bad", "Server stalled")


def test_what_was_there_before_the_window_is_no_news_until_it_worsens():
    desk = Newsdesk()
    desk.observe(status(vm="offline"), 0)
    desk.observe_incidents([incident(-50, "held"), incident(-9)], 0)
    assert desk.due is None
    desk.observe_incidents([incident(-50, "held"), incident(-9, "held")], 1)
    assert desk.take(1) is None
    news = desk.take(desk.due)
    assert (news.title, news.incident) == ("game-1@vm1 held", incident(-9, "held"))
    assert desk.due is None


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize("action", ["restarted", "held"])
def test_another_incident_of_the_same_second_is_news(order, action):
    old, new = incident(7), incident(7, action, of=["game-2@vm1"])
    desk = Newsdesk()
    desk.observe_incidents([old], 0)
    desk.observe_incidents(list(order([old, new])), 0)
    news = desk.take(desk.due)
    assert (news.incident, news.text) == (new, "It was killed.")


def test_incidents_of_one_second_count_apart_and_one_that_grows_counts_once():
    first, second = incident(7), incident(7, of=["game-2@vm1"])
    grown = incident(7, "held", of=["server@local", "game-2@vm1"])
    desk = Newsdesk()
    for incidents in [], [first, second], [first, grown]:
        desk.observe_incidents(incidents, 0)
    news = desk.take(desk.due)
    assert (news.incident, news.text) == (grown, "It was killed.\nAnd 1 more event.")
    desk.observe_incidents([first, {**grown, "processes": [*grown["processes"], "game-3@vm1"]}], 9)
    assert desk.due is None


def test_the_run_before_a_deleted_one_is_no_news():
    desk = Newsdesk()
    for run, incidents in [(2, []), (1, [incident(5, "held")]), (3, [])]:
        desk.observe(status("stopped", run=run), 0)
        desk.observe_incidents(incidents, 0)
    assert desk.due is None
    desk.observe_incidents([incident(9)], 0)
    assert desk.take(desk.due).incident == incident(9)


def test_a_live_run_has_news_although_its_fleet_counts_from_one_again():
    desk = Newsdesk()
    for state, run in [("stopped", 7), ("running", 1)]:  # its runs' folder was deleted by hand
        desk.observe(status(state, run=run), 0)
        desk.observe_incidents([], 0)
    desk.observe_incidents([incident(9)], 0)
    assert desk.due is not None


def test_a_night_of_crashes_gives_four_an_hour_and_a_hold_does_not_wait_for_them():
    desk, incidents, told = Newsdesk(), [], []
    desk.observe_incidents([], 0)
    for second in range(0, 3600, 20):
        incidents.append(incident(second, summary="x" * 1000))
        desk.observe_incidents(incidents, second)
        told += filter(None, [desk.take(second)])
    assert len(told) == 4
    assert told[-1].text.endswith("…\nAnd 44 more events.")
    assert len(told[-1].text) < 255

    desk.observe_incidents([*incidents, incident(3601, "held")], 3601)
    desk.observe_incidents([*incidents, incident(3601, "held"), incident(3602)], 3602)
    assert desk.take(3602).title == "game-1@vm1 held"


def test_a_lost_host_and_the_finish_are_told_but_not_a_stop():
    desk = Newsdesk()
    for each in (
        status(),
        status("stopped", vm="offline"),
        status("starting", "offline"),
        status(),
    ):
        desk.observe(each, 0)
    assert desk.due is None
    desk.observe(status(vm="offline"), 10)
    assert desk.take(20).title == "vm1 is offline"
    desk.observe(status("finished"), 30)
    assert desk.take(40) is None
    news = desk.take(80)
    assert (news.title, news.text) == ("finished", "Reward 21.5 at step 900.")
