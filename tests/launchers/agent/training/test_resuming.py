"""Which checkpoint a server is given. The folders are laid out as Ray's sources write them."""

import io
import json
import os
import pickle
import time
import zipfile
from pathlib import Path

import pytest

from rlfleet.launchers.agent.programs.program import LaunchError, Program
from rlfleet.launchers.agent.statement import Launch
from rlfleet.launchers.agent.supervision import STRIKES, Trouble
from rlfleet.launchers.agent.training import checkpoints
from rlfleet.launchers.agent.training.resuming import AT_ONCE, Resumption

STATE = pickle.dumps({"weights": b"." * 100_000, "step": 7}, protocol=4)
PAST = 1_600_000_000
POLICY = "policies/default_policy"
# Each in the order in which it is written.
RAY_1 = {".is_checkpoint": b"", "checkpoint-2": STATE, "checkpoint-2.tune_metadata": STATE}
RAY_2 = {
    "algorithm_state.pkl": STATE,
    "rllib_checkpoint.json": json.dumps({"policy_ids": ["default_policy"]}).encode(),
    f"{POLICY}/policy_state.pkl": STATE,
    f"{POLICY}/rllib_checkpoint.json": b"{}",
}
NEW_STACK = {
    "rllib_checkpoint.json": b'{"state_file": "algorithm_state.pkl"}',
    "class_and_ctor_args.pkl": STATE,
    "learner_group/state.pkl": STATE,
    "algorithm_state.pkl": STATE,
}


class Server:
    """Each attempt has a new Resumption, as it would after an agent's restart."""

    def __init__(self, folder):
        self.cwd = folder / "a {python} {checkpoint} %HOME% $HOME [1]"
        self.cwd.mkdir()
        self.pattern, self.notes = "saved/*", []
        self._folder, self._runs = folder, 0
        self.start()

    def start(self, fresh=False):
        self._runs += 1
        self._fresh, self._run = fresh, self._folder / f"run-{self._runs}"
        self._run.mkdir()

    def save(self, name, content=STATE, at=0):
        files = content if isinstance(content, dict) else {"": content}
        for part, data in files.items():
            file = self.cwd / "saved" / name / part
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
            os.utime(file, (PAST + at, PAST + at))

    def attempt(self, dies=None, fault="unknown", lasted=1.0, made_progress=False):
        """Returns the checkpoint that it was given, counted from `saved`."""
        launch = Launch(
            ["train"],
            str(self.cwd),
            checkpoints=self.pattern,
            resume_args=["--from={checkpoint}"],
            fresh=self._fresh,
            set_aside=str(self._folder / "set-aside" / "fleet.json"),
        )
        program = Program(["train"], str(self.cwd), {"HOME": "elsewhere"}, None)
        resumption, self.notes = Resumption(self._run), []
        _, *added = resumption.resumed(launch, program, self.notes.append).argv
        resumption.ended(dies and Trouble("exit", "died", fault, dies), lasted, made_progress)
        if not added:
            return None
        before, _, name = added[0].partition(f"{self.cwd / 'saved'}{os.sep}")
        assert before == "--from="
        return name.replace(os.sep, "/")


@pytest.fixture
def server(tmp_path):
    return Server(tmp_path)


@pytest.fixture
def trained(server):
    for number in range(1, 7):
        server.save(f"{number}.pkl", at=100 * number)
    return server


def a_zip():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("data.pkl", STATE)
    return content.getvalue()


def test_with_nothing_to_resume_from_it_adds_nothing_and_says_why(server):
    assert server.attempt() is None
    assert server.notes == ["Starting from nothing: nothing matches saved/* yet"]
    server.save("model.pt", b"")
    assert server.attempt() is None
    assert server.notes[0].endswith("model.pt: model.pt is empty")
    assert server.notes[1] == "Starting from nothing: no checkpoint is complete"


@pytest.mark.parametrize(
    ("layout", "inside"), [(RAY_1, "/checkpoint-2"), (RAY_2, ""), (NEW_STACK, "")]
)
@pytest.mark.parametrize("pattern", ["saved/*", "saved/*/*"])
def test_a_save_of_ray_counts_only_once_its_last_file_is_there(server, layout, inside, pattern):
    server.pattern = pattern
    server.save("checkpoint_1", layout)
    for name, content in layout.items():
        for part in (b"", content[: len(content) // 2]):
            server.save("checkpoint_2", {name: part}, at=100)
            assert server.attempt() == f"checkpoint_1{inside}", (name, len(part))
        server.save("checkpoint_2", {name: content}, at=100)
    assert server.attempt() == f"checkpoint_2{inside}"
    assert server.notes[0].startswith("Resuming from ")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("new.pt", a_zip()[:-30]),
        ("new.pt", bytes(4096)),
        ("new.pt", STATE[:-99]),
        ("new.pkl", pickle.dumps(list(range(999)), protocol=2)[:-5]),
        ("new.pt.tmp", a_zip()),
        ("checkpoint_tmp4f2a", RAY_1),
        ("new", {"weights": b""}),
        ("new.json", b'{"step": 12'),
        ("new", {"weights": b"1", "state.json": b'{"step": 12'}),
    ],
    ids=[
        *("cut zip", "zeros", "cut frame", "cut pickle", "draft", "Tune's draft", "empty folder"),
        *("cut JSON", "cut JSON in a folder"),
    ],
)
def test_what_is_cut_empty_or_temporary_is_passed_over(server, name, content):
    server.save("old.pt", a_zip())
    server.save(name, content, at=100)
    assert server.attempt() == "old.pt"
    assert server.notes[0].startswith(f"Passing over {server.cwd / 'saved' / name}: ")


def test_a_pickle_is_never_loaded_and_an_unknown_format_is_trusted(server):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(server.cwd / "sprung"),)

    server.save("a.pkl", pickle.dumps(Trap()))
    assert server.attempt() == "a.pkl"
    assert not (server.cwd / "sprung").exists()
    server.save("b.h5", b"\x89HDF", at=100)
    assert server.attempt() == "b.h5"


def test_time_decides_which_is_newest_and_the_number_where_time_cannot(server):
    server.save("step-10", at=0)
    server.save("step-9", at=1)  # as a copy leaves them
    assert server.attempt() == "step-10"
    server.save("step-1", at=100)  # of another training
    assert server.attempt() == "step-1"
    server.save("step-11", at=time.time() + 3600 - PAST)
    server.save("step-12", at=200)  # after the clock was set back
    assert server.attempt() == "step-12"


def test_a_checkpoint_that_kills_the_server_twice_is_passed_over_until_it_is_saved_again(trained):
    assert [trained.attempt(dies="NaN") for _ in range(2)] == ["6.pkl", "6.pkl"]
    assert trained.attempt(made_progress=True) == "5.pkl"
    assert trained.notes[0].endswith("6.pkl: the server died at once on it, twice")
    assert trained.attempt() == "5.pkl"
    trained.save("6.pkl", at=900)
    assert [trained.attempt(dies="NaN") for _ in range(3)] == ["6.pkl", "6.pkl", "5.pkl"]


@pytest.mark.parametrize(
    "death", [{"made_progress": True}, {"lasted": AT_ONCE + 1}, {"fault": "machine"}]
)
def test_a_death_that_is_late_or_the_machines_is_not_held_against_a_checkpoint(trained, death):
    assert {trained.attempt(dies="killed", **death) for _ in range(4)} == {"6.pkl"}


def test_an_ordinary_bug_costs_one_look_at_the_checkpoint_before(trained):
    given = [trained.attempt(dies="NameError") for _ in range(9)]
    assert given == ["6.pkl", "6.pkl", "5.pkl", *["6.pkl"] * 6]


def test_a_bug_that_differs_with_each_checkpoint_still_comes_to_repeat_itself(trained):
    given = [trained.attempt(dies=f"fault {n // 2 if n < 6 else 0}") for n in range(6 + STRIKES)]
    assert given == [*["6.pkl"] * 2, *["5.pkl"] * 2, *["4.pkl"] * 2, *["6.pkl"] * STRIKES]


def test_the_only_checkpoint_is_never_given_up_for_nothing(server):
    server.save("only.pkl")
    assert {server.attempt(dies="NaN") for _ in range(4)} == {"only.pkl"}
    assert "--fresh" in server.notes[0]


def test_a_fresh_start_ignores_earlier_checkpoints_for_good_whatever_their_time(trained):
    trained.save("7.pkl", at=time.time() + 3600 - PAST)
    trained.start(fresh=True)
    assert [trained.attempt(), trained.attempt()] == [None, None]
    assert "from before the fleet was started afresh" in trained.notes[0]
    trained.start()
    assert trained.attempt() is None
    trained.save("1.pkl", at=5)
    assert trained.attempt() == "1.pkl"
    assert len(os.listdir(trained.cwd / "saved")) == 7


def test_one_folder_that_is_overwritten_is_new_at_each_save(server):
    server.pattern = "saved/latest"
    server.save("latest", RAY_2)
    server.start(fresh=True)
    assert server.attempt() is None
    server.save("latest", RAY_2, at=100)
    assert server.attempt() == "latest"


def test_the_remains_of_the_only_checkpoint_outlast_the_training_that_saves_over_them(server):
    server.save("latest", {**RAY_2, "algorithm_state.pkl": STATE[:99]})
    assert [server.attempt(), server.attempt()] == [None, None]
    kept = Path(server.notes[1].partition(" is kept in ")[2])
    server.save("latest", dict.fromkeys(RAY_2, b"new"), at=100)
    assert (kept / POLICY / "policy_state.pkl").read_bytes() == STATE
    assert len(os.listdir(kept.parent.parent)) == 1


def test_no_training_begins_over_remains_that_could_not_be_kept(server, tmp_path):
    server.save("model.pkl", STATE[:99])
    (tmp_path / "set-aside").mkdir()
    (tmp_path / "set-aside" / "fleet").touch()
    with pytest.raises(OSError, match="could not be copied to safety"):
        server.attempt()


def test_a_log_of_json_lines_does_not_spoil_its_checkpoint(server):
    server.save("1", {"model.pkl": STATE, "log.json": b'{"a": 1}\n{"a', "b.json": b"{'a': 1}"})
    assert server.attempt() == "1"


def test_a_pattern_that_is_added_during_a_fresh_run_finds_what_that_run_saved(trained):
    trained.pattern = None
    trained.start(fresh=True)
    assert (trained.attempt(), trained.notes) == (None, [])
    trained.pattern = "saved/*"
    trained.save("0.pkl", at=time.time() + 5 - PAST)
    assert [trained.attempt(dies="NaN") for _ in range(3)] == ["0.pkl"] * 3


def test_a_pattern_that_matches_too_much_is_refused(trained, monkeypatch):
    monkeypatch.setattr(checkpoints, "MAX_MATCHES", 5)
    with pytest.raises(LaunchError, match="Narrow `checkpoints`"):
        trained.attempt()
