"""What incidents make of a night's faults, from the store to the sentence."""

import time
from dataclasses import replace

import pytest

from rlfleet.controller.incidents import assembly
from rlfleet.launchers.agent.supervision import Trouble
from tests.controller.nights import HOSTS, TIMED_OUT, Night
from tests.stored_runs import START

pytestmark = pytest.mark.portable

LOST = Trouble("probe", "could not connect", "network", kind="connect-timeout", lasted=10)
AWAY = replace(LOST, server_away=True)
GAVE_UP = Trouble("exit", "ended with code 1: TimeoutError", "network", "t", "connect-timeout")
RESET = Trouble(
    "exit", "ended with code 1: ConnectionResetError", "network", "r", "connection-reset"
)
ERROR = Trouble("exit", "ended with code 1: HTTPError: 500 Server Error: KeyError", fingerprint="e")
KILLED = Trouble("exit", "was killed by SIGKILL")
MISSED = Trouble("probe", "missed 3 health probes in a row")
SILENT = Trouble("hang", "sent no heartbeat for 15 s", lasted=15)
INFERENCE = Trouble("thread-died", "lost its inference thread: ValueError", fingerprint="i")
SIDE = Trouble(
    "thread-died", "lost a thread: OSError: disk full", fingerprint="s", kind="disk-full"
)


@pytest.fixture
def nights(tmp_path):
    made = []

    def make(*arguments, **options):
        made.append(Night(tmp_path / str(len(made)), *arguments, **options))
        return made[-1]

    yield make
    for each in made:
        each.store.close()


@pytest.fixture
def night(nights):
    return nights()


def clock(seconds):
    return time.strftime("%H:%M:%S", time.localtime(START + seconds))


def drop(night, began, names="ab", length=60):
    for name in names:
        night.warn(began + 10, name, LOST)
        night.recovered(began + length + 1, name)


def test_five_faults_half_a_minute_apart_are_five_incidents_each_with_its_own_cause(night):
    night.probe(-60, 90)
    drop(night, 0)

    night.probe(90, 110, TIMED_OUT)  # frozen
    night.warn(100, "a", LOST)
    night.hang(109, "server", MISSED)
    night.die(119, "b", replace(RESET, server_away=True))
    night.launch(119, "server", running=200, beats=215)
    night.probe(200, 230)
    night.recovered(201, "a")
    night.launch(200, "b", beats=203)
    night.die(212, "a", replace(ERROR, server_away=True))
    night.launch(212, "a", beats=216)

    night.die(229.9, "a", RESET)
    night.die(230, "server", KILLED)
    night.warn(240, "b", AWAY)
    night.launch(230, "server", running=250, beats=260)
    night.probe(250, 330)
    night.die(251, "b", replace(ERROR, server_away=True))
    for name in "ab":
        night.launch(251, name, beats=255)

    night.hang(295, "a", SILENT)
    night.gathered(295, "a", place="client.py, line 12, in step")
    night.launch(300, "a", beats=302)

    night.die(329.5, "b", ERROR)
    night.hang(330, "server", INFERENCE)
    night.die(333, "a", RESET)
    night.launch(333, "server", running=350, beats=360)
    night.probe(350, 450)
    for name in "ab":
        night.launch(350, name, beats=355)
    drop(night, 380, length=20)

    found = night.incidents()
    assert [(each["scope"], each["trigger"], each["downtime"]) for each in found] == [
        ("all-hosts", "probe", 61),
        ("server-down", "probe", 126),
        ("server-down", "exit", 30.1),
        ("one-process", "hang", 22),
        ("server-stalled", "thread-died", 30.5),
        ("all-hosts", "probe", 21),
    ]
    assert [each["summary"] for each in found[:5]] == [
        f"Both clients, on vm1 and vm2, lost the server at {clock(0)}. It answered from this PC"
        " throughout: look at the VMs' network, and at any firewall before the server's port.",
        "server missed 3 health probes in a row. That also ended b and a.",
        "server was killed by SIGKILL. That also ended a and b.",
        "a sent no heartbeat for 15 s. It stood at client.py, line 12, in step."
        " The server answered from this PC throughout.",
        "server lost its inference thread: ValueError. That also ended b and a.",
    ]
    assert [each["action"] for each in found] == ["reported", *["restarted"] * 4, "reported"]


def test_a_client_dies_with_a_server_only_if_they_die_alike_at_one_time(night):
    for moment, name in [(0, "a"), (100, "server"), (101, "b"), (200, "server")]:
        night.die(moment, name, KILLED)
        night.launch(moment, name, beats=moment + 1)
    assert [each["processes"] for each in night.incidents()] == [["a"], ["server", "b"], ["server"]]
    assert night.incidents()[1]["summary"] == "server and b were killed by SIGKILL."


def test_a_silence_did_not_kill_a_client_that_died_just_before_it(night):
    night.die(0, "a", replace(KILLED, server_away=True))  # as any is while its server is new
    night.launch(0, "a", beats=0.3)
    night.silent("vm1", 0.5, 13)
    assert [each["trigger"] for each in night.incidents()] == ["exit", "host-offline"]


def test_nor_one_that_was_killed_while_its_host_was_cut_off(night):
    night.silent("vm1", 0, 13)
    night.die(2, "a", replace(KILLED, server_away=True))
    night.launch(13, "a", beats=13.3)
    assert [each["trigger"] for each in night.incidents()] == ["host-offline", "exit"]


def test_agents_that_drop_with_their_clients_point_at_the_network(night):
    night.probe(-60, 100)
    night.silent("vm1", -0.5, 62)
    night.silent("vm2", 0.2, 63)
    (early,) = night.incidents()  # before the agents have told of their clients
    drop(night, 0)
    (incident,) = night.incidents()
    assert incident["summary"] == (
        f"Both clients, on vm1 and vm2, lost the server at {clock(0)}. It answered from this PC"
        " throughout, and both agents dropped at the same moment: look at the VMs' network."
    )
    assert (incident["trigger"], incident["kind"]) == ("host-offline", "connect-timeout")
    assert (incident["time"], incident["scope"]) == (early["time"], "all-hosts")
    assert incident["downtime"] == 63.5


def test_a_client_that_gives_up_or_hangs_is_still_in_the_incident_of_its_connection(night):
    night.probe(-60, 400)
    night.warn(10, "a", LOST)
    night.warn(45, "b", LOST)  # its game is slow to ask again
    night.hang(60, "b", SILENT)
    night.die(300, "a", GAVE_UP)
    (incident,) = night.incidents()
    assert "has answered from this PC throughout so far" in incident["summary"]
    assert "a ended with code 1: TimeoutError." in incident["summary"]
    assert (incident["count"], incident["action"], incident["downtime"]) == (4, "restarted", None)
    night.die(401, "server", KILLED)
    assert "It answered from this PC at the time" in night.incidents()[0]["summary"]


@pytest.mark.parametrize(
    ("names", "scope", "ending"),
    [
        ("a", "one-host", "on vm2 or vm3 was seen to lose it: look at the network of vm1."),
        ("b", "one-process", "no client on vm1 or vm3 was seen to lose it."),
        ("bc", "one-host", "look at the network of vm2."),
        ("ad", "some-hosts", "any firewall before the server's port."),
    ],
)
def test_the_scope_tells_how_far_a_lost_connection_reached(nights, names, scope, ending):
    night = nights({**HOSTS, "c": "vm2", "d": "vm3"})
    night.probe(-10, 70)
    drop(night, 0, names)
    (incident,) = night.incidents()
    assert incident["scope"] == scope
    assert incident["summary"].endswith(ending)


@pytest.mark.parametrize(
    ("gap", "words"),
    [
        ((30, 40), "It answered from this PC at the time"),
        ((-5, 5), "Whether it answered was not observed."),
        ((5, 20), "Whether it answered was not observed."),
    ],
)
def test_nothing_is_claimed_for_a_time_without_probes(night, gap, words):
    night.probe(-60, gap[0])
    night.probe(gap[1], 100)
    drop(night, 0)
    (incident,) = night.incidents()
    assert words in incident["summary"]
    assert "throughout" not in incident["summary"]


def test_a_server_that_missed_probes_or_was_being_restarted_is_not_said_to_have_answered(night):
    night.probe(-60, 0)
    night.probe(0, 13, TIMED_OUT)
    night.probe(14, 200)
    drop(night, 0, length=13)
    night.change(100, "server", "stopping")  # on a person's order, and between two probes
    night.die(100.2, "a", replace(RESET, server_away=True))
    night.launch(100.3, "server", running=100.8)
    missed, restarted = night.incidents()
    assert missed["summary"].endswith(
        "missed a probe from this PC at the time (no answer within 5 s)."
    )
    assert "It was not running at the time." in restarted["summary"]
    assert missed["scope"] == restarted["scope"] == "server-down"


@pytest.mark.parametrize("trouble", [KILLED, LOST, Trouble("exit", "NameError", "code", "n")])
def test_a_server_that_is_back_explains_only_what_its_return_can_do(night, trouble):
    night.probe(-60, 0)
    night.die(0, "server", KILLED)
    night.launch(0, "server", running=20, beats=21)
    night.probe(20, 100)
    tell = night.warn if trouble is LOST else night.die
    tell(40, "a", replace(trouble, server_away=True))  # as an agent says while the server is new
    assert [each["processes"] for each in night.incidents()] == [["server"], ["a"]]


def test_a_client_that_has_stood_still_since_the_servers_death_is_in_its_incident(night):
    night.probe(-60, 0)
    night.die(0, "server", KILLED)
    night.launch(0, "server", running=20, beats=21)
    night.hang(620, "a", replace(SILENT, lasted=600))
    night.hang(624, "b", replace(SILENT, lasted=600))
    incident, own = night.incidents()
    assert incident["summary"] == "server was killed by SIGKILL. That held up a."
    assert own["processes"] == ["b"]


def test_a_stalled_server_explains_errors_but_no_connection_that_fails(night):
    night.probe(-60, 900)
    night.hang(0, "server", SILENT, "reported")
    night.die(50, "a", ERROR)
    drop(night, 600, "b")
    stall, network = night.incidents()
    assert (stall["scope"], stall["processes"]) == ("server-stalled", ["server", "a"])
    assert (stall["downtime"], network["processes"]) == (None, ["b"])


def test_a_servers_warnings_are_no_outage_and_explain_no_death(night):
    night.probe(-60, 100)
    night.warn(0, "server", Trouble("probe", "listens on X, expected Y", fingerprint="x"))
    night.warn(1, "server", Trouble("probe", "went back to step 0", fingerprint="y"))
    night.die(2, "a", RESET)
    assert [each["scope"] for each in night.incidents()] == ["one-process"] * 3


def test_a_dead_thread_costs_nothing_until_the_process_stops_for_it_hours_later(night):
    night.warn(0, "a", SIDE)
    night.recovered(1, "a")
    (warning,) = night.incidents()
    assert (warning["action"], warning["downtime"]) == ("reported", 0)
    night.hang(7200, "a", replace(SILENT, fingerprint="s"))
    night.launch(7201, "a", beats=7205)
    (incident,) = night.incidents()
    assert incident["summary"] == (
        f"a lost a thread: OSError: disk full. At {clock(7200)} it sent no heartbeat for 15 s."
    )
    assert (incident["trigger"], incident["action"]) == ("thread-died", "restarted")
    assert (incident["time"], incident["downtime"]) == (warning["time"], 20)


def test_a_crash_loop_is_one_incident_until_the_process_has_worked_again(night):
    for moment in (0, 30, 90, 150):
        night.die(moment, "a", ERROR)
        night.launch(moment + 1, "a")
    night.recovered(155, "a")
    night.die(180, "a", ERROR)
    assert [(each["count"], each["downtime"]) for each in night.incidents()] == [
        (4, 155),
        (1, None),
    ]


def test_a_game_that_dies_is_the_cause_of_its_own_clients_death_alone(nights):
    night = nights({**HOSTS, "game": "vm1"}, companions={"a": "game"})
    night.probe(-60, 100)
    night.die(0, "a", RESET)
    night.die(1, "game", KILLED)
    night.die(2, "b", ERROR)
    night.launch(1, "game", running=9, beats=9)
    night.launch(9, "a", beats=12)
    game, other = night.incidents()
    assert game["summary"] == "game was killed by SIGKILL. That also ended a."
    assert (game["scope"], game["downtime"], other["processes"]) == ("one-process", 12, ["b"])


def test_running_out_of_ports_is_not_laid_at_the_networks_door(night):
    night.probe(-60, 100)
    night.warn(10, "a", replace(LOST, kind="port-exhaustion"))
    night.warn(10, "b", LOST)
    ports, _ = night.incidents()
    assert ports["kind"] == "port-exhaustion"
    assert "network" not in ports["summary"]


def test_the_edition_changes_with_what_an_incident_says_and_then_rests(night):
    editions = []

    def is_news():
        editions.append(night.store.edition())
        return editions[-1] not in editions[:-1]

    night.probe(-60, 12)
    night.warn(10, "a", LOST)
    assert is_news()
    night.recovered(20, "a")
    assert is_news()
    night.probe(13, 60)
    assert is_news()
    night.probe(61, 200)
    assert not is_news()
    night.gathered(10, "a", place="client.py, line 3")
    assert is_news()


def test_a_slow_answer_stands_for_a_while_but_not_past_the_runs_end(night, monkeypatch):
    asked_at, cpu = iter([0, 1, 4, 4.5]), iter([0, 0.1, 0.1, 1.1, 1.1, 2.1])
    monkeypatch.setattr(assembly, "monotonic", lambda: next(asked_at))
    monkeypatch.setattr(assembly, "thread_time", lambda: next(cpu))
    recent, counts = assembly.RecentIncidents(), []
    for moment in (0, 100, 200):
        night.die(moment, "a", KILLED)
        counts.append(len(recent.of(night.store)))
    night.store.end("stopped", auto_restart=True)
    assert [*counts, len(recent.of(night.store))] == [1, 2, 2, 3]


def test_a_client_that_worked_again_and_froze_at_once_is_its_own_incident(night):
    night.probe(-60, 0)
    night.die(0, "server", KILLED)
    night.warn(10, "a", AWAY)
    night.launch(0, "server", running=20, beats=21)
    night.recovered(20.5, "a")
    night.hang(36, "a", SILENT)
    assert [each["scope"] for each in night.incidents()] == ["server-down", "one-process"]


@pytest.mark.parametrize("tell", [Night.warn, Night.die])
def test_a_full_disk_is_not_hidden_by_a_server_that_was_away(night, tell):
    full = Trouble("exit", "ended with code 1: OSError: disk full", "machine", "f", "disk-full")
    night.probe(-60, 0)
    night.die(0, "server", KILLED)
    tell(night, 5, "a", replace(SIDE if tell is Night.warn else full, server_away=True))
    night.launch(0, "server", running=20, beats=21)
    assert [each["kind"] for each in night.incidents()] == [None, "disk-full"]


def test_waiting_for_the_start_of_a_server_without_a_probe_is_no_incident(night):
    refused = replace(LOST, kind="connect-refused")
    night.warn(-985, "a", refused)
    night.recovered(-970, "a")
    assert not night.incidents()
    night.warn(-950, "a", refused)
    night.warn(0, "b", refused)
    assert [each["processes"] for each in night.incidents()] == [["a"], ["b"]]


def test_clients_that_rode_out_a_loss_are_not_told_to_start_again(night):
    night.probe(-60, 500)
    night.warn(10, "a", replace(LOST, advice="Starting it again usually helps."))
    night.recovered(20, "a")
    night.die(400, "b", replace(GAVE_UP, advice="Starting it again usually helps."))
    rode_out, gave_up = night.incidents()
    assert "needs no restart" in rode_out["advice"]
    assert gave_up["advice"] == "Starting it again usually helps."


@pytest.mark.parametrize(
    "error",
    [
        "HTTPError: HTTP Error 502: Bad Gateway",
        "HTTPStatusError: Server error '500 Internal Server Error' for url",
        "ClientResponseError: 500, message='Internal Server Error'",
    ],
)
def test_a_new_servers_error_is_known_in_other_libraries_words_too(night, error):
    night.probe(-60, 0)
    night.die(0, "server", KILLED)
    night.launch(0, "server", running=20, beats=21)
    night.die(40, "a", replace(ERROR, summary=f"ended with code 1: {error}"))
    assert len(night.incidents()) == 1


def test_an_obscure_death_soon_after_a_servers_return_is_only_perhaps_its_doing(night):
    obscure = Trouble("exit", "ended with code 1: ValueError", "unknown", "f", server_away=True)
    night.probe(-60, 0)
    night.die(0, "server", KILLED)
    night.launch(0, "server", running=1, beats=2)
    night.die(13, "a", obscure)
    assert [each["summary"] for each in night.incidents()] == [
        "server was killed by SIGKILL. a failed soon after its return, perhaps as a result."
    ]


def test_a_client_that_was_stopped_or_removed_is_not_said_to_have_been_spared(nights, monkeypatch):
    night = nights({**HOSTS, "c": "vm3"})
    night.probe(-60, 400)
    drop(night, 0)
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: START + 200)
        night.store.members.note_leaves({"c"})
    drop(night, 300)

    before, after = night.incidents()
    assert (before["scope"], after["scope"]) == ("some-hosts", "all-hosts")
    assert after["summary"].startswith("Both clients, on vm1 and vm2, lost the server")
