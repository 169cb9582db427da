"""Which processes an edit touches, from the plans alone."""

from dataclasses import replace

import pytest

from rlfleet.controller.home import Home
from rlfleet.controller.steering import differences, edits
from rlfleet.launchers.fleet_file.reading import load
from rlfleet.launchers.planning import make_plan

pytestmark = pytest.mark.portable

COMMAND = "[server]\ncommand = 'serve {port}'\n"
POLICY = (
    "[server]\nkind = 'policy'\nobservation_space = {type = 'box', shape = [4]}\n"
    "action_space = {type = 'discrete', n = 2}\n"
)
TRAINER = "[server]\nkind = 'mlagents'\nconfig = 'config.yaml'\n"
GAME = "[clients.game]\ncommand = 'play {port} {index}'\n"
ON_TWO = GAME + "hosts = ['vm1', 'vm2']\n"
COMPANION = "[clients.game.companion]\ncommand = 'pinball'\nprocess = 'pinball'\n"
SERVER, FIRST, SECOND = "server", "game-1@local", "game-2@local"


@pytest.fixture
def edit(tmp_path):
    """The first text starts a run. Each further one gives the lists that are not empty."""
    path, run, plans = tmp_path / "fleet.toml", tmp_path / "runs" / "0001", []

    def edit(text, **states):
        path.write_text(text, encoding="utf-8")
        if not plans:
            plans.append(make_plan(load(path), path, run, []))
        plans.append(edits.replanned(plans[-1], load(path), path, run, Home(tmp_path)))
        found = differences.between(*plans[-2:], **states)
        return {deed: names for deed, names in found._asdict().items() if names}

    return edit


@pytest.mark.parametrize("server", [COMMAND, POLICY])
def test_a_count_leaves_the_server_and_the_other_clients_of_every_host_alone(edit, server):
    assert edit(server + ON_TWO) == {}
    assert edit(server + ON_TWO + "count = 2") == {"added": ["game-3@vm1", "game-4@vm2"]}
    assert edit(server + ON_TWO + "count = 2") == {}
    assert edit(server + ON_TWO) == {"removed": ["game-3@vm1", "game-4@vm2"]}
    assert edit(server + GAME + "hosts = ['vm2']") == {"removed": ["game-1@vm1"]}
    assert edit(server + GAME + "hosts = ['vm2', 'vm3']") == {"added": ["game-1@vm3"]}


def test_a_trainer_restarts_with_its_players_when_their_number_changes(edit):
    edit(TRAINER + GAME)
    assert edit(TRAINER + GAME + "count = 2") == {"added": [SECOND], "restarted": [SERVER, FIRST]}
    slower = TRAINER + GAME.replace("play", "play --slow") + "count = 2"
    assert edit(slower) == {"restarted": [FIRST, SECOND]}


def test_a_server_restarts_to_listen_for_a_first_vm_but_not_when_the_last_leaves(edit):
    far = "[clients.far]\ncommand = 'play'\nhosts = ['vm1']\n"
    edit(COMMAND + GAME)
    assert edit(COMMAND + GAME + far) == {"added": ["far-1@vm1"], "restarted": [SERVER, FIRST]}
    tunnelled = edit(COMMAND + "tunnel = true\n" + GAME + far)
    assert tunnelled == {"restarted": [SERVER, "far-1@vm1"]}
    edit(COMMAND + GAME + far)
    assert edit(COMMAND + GAME) == {"removed": ["far-1@vm1"]}


def test_a_client_restarts_with_its_game_but_not_the_game_with_its_client(edit):
    edit(COMMAND + GAME + COMPANION)
    other = COMPANION.replace("command = 'pinball", "command = 'pinball --fast")
    assert edit(COMMAND + GAME + other) == {"restarted": ["game.companion@local", FIRST]}
    assert edit(COMMAND + GAME + "env = {A = '1'}\n" + other) == {"restarted": [FIRST]}


def test_rules_of_supervision_restart_only_a_held_process_and_nothing_starts_a_stopped_one(edit):
    two = GAME + "count = 2\n"
    edit(COMMAND + two)
    patient = COMMAND + "health_misses = 9\n" + two + "heartbeat_timeout = 60\n"
    assert edit(patient, held=[FIRST]) == {"restarted": [FIRST], "updated": [SERVER, SECOND]}
    moved = edit(patient + "cwd = 'elsewhere'", idle=[FIRST])
    assert moved == {"restarted": [SECOND], "updated": [FIRST]}


def test_a_run_that_a_release_without_the_hook_began_is_not_restarted_to_get_it(tmp_path):
    path = tmp_path / "fleet.toml"
    new = make_plan(load(path, COMMAND + GAME), path, tmp_path / "0001", [])
    old = replace(new, processes=[replace(it, group=None, hook=False) for it in new.processes])
    assert not any(differences.between(old, new))
