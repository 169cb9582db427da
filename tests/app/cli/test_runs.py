"""`rlfleet runs`, and `--run` on the commands that read a run."""

import io
import json

import pytest

from rlfleet.app.cli.main import main
from tests.past_runs import POLICY_FLEET, Past

pytestmark = pytest.mark.shared_home


class Keyboard(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def past(fleets):
    past = Past(fleets.write(POLICY_FLEET).path, fleets.connection.home)
    folder = past.add([1.0, 42.0], crashes=1, step=200)
    (folder / "logs" / "server").mkdir(parents=True)
    line = "2025-06-15T15:06:40.000Z 1 out the first night\n"
    (folder / "logs" / "server" / "000000000000000.log").write_bytes(line.encode())
    past.edit("n = 2", "n = 3")
    past.add([7.0], outcome="finished")
    return past


@pytest.fixture
def ask(past, capsys):
    def asked(command, *words, status=0):
        code = main([command, str(past.fleet_file), *map(str, words)])
        said = capsys.readouterr()
        assert code == status, said.err
        return (
            json.loads(said.out) if "--json" in words else " ".join((said.out + said.err).split())
        )

    return asked


def test_runs_are_listed_shown_and_compared(past, ask):
    past.add_damaged()

    listed = ask("runs")
    assert "1 h 0 min 42 200 1 1" in listed
    assert "2 finished" in listed
    assert "Run 3: Its run.sqlite cannot be read" in listed
    assert "3 runs use" in listed
    assert [run["number"] for run in ask("runs", "--json")["runs"]] == [3, 2, 1]

    shown = ask("runs", "--run", 1)
    assert "Best reward 42 at step 200" in shown
    assert "--from-run 1" in shown
    assert ask("runs", "--run", 2, "--json")["settings"]["server.action_space.n"] == "3"
    assert "cannot be read" in ask("runs", "--run", 3, status=1)
    assert "no run 4" in ask("runs", "--run", 4, status=1)

    compared = ask("runs", "--compare", 1, 2)
    assert "Outcome Stopped Finished" in compared
    assert "server.action_space.n 2 3" in compared
    assert "server.kind" not in compared
    assert "Their settings are the same." in ask("runs", "--compare", 1, 1)


def test_the_reading_commands_take_a_past_run(ask, tmp_path):
    assert ask("status", "--run", 1, "--json")["run_dir"].endswith("0001")
    assert "the first night" in ask("logs", "--run", 1, "--follow")
    assert ask("metrics", "--run", 1, "--json")["series"]["reward"] == [[100, 1.0], [200, 42.0]]
    assert "out of lives" in ask("incidents", "--run", 1)
    assert ask("incidents") == "No incidents."
    assert ask("report", "--run", 1, "-o", tmp_path, "--json")["path"].endswith("run-1.html")
    assert "no run 9" in ask("failures", "--run", 9, status=1)


def test_a_deletion_is_asked_for_first(past, ask, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))  # a pipe cannot consent
    assert "give --yes." in ask("runs", "--delete", 2, status=1)
    assert ask("runs", "--delete", 2, "--json", status=1)["deletion"]["bytes"] > 0
    warned = ask("runs", "--delete", 1, "--yes", status=1)
    assert "train from nothing" in warned
    assert "give --yes --force." in warned
    monkeypatch.setattr("sys.stdin", Keyboard(""))  # Windows takes NUL for a terminal
    assert "give --yes." in ask("runs", "--delete", 2, status=1)
    monkeypatch.setattr("sys.stdin", Keyboard("\ny\n"))
    assert "Nothing is deleted." in ask("runs", "--delete", 2, status=1)
    assert len(ask("runs", "--json")["runs"]) == 2

    assert "Run 2 is deleted, which freed" in ask("runs", "--delete", 2)
    assert ask("runs", "--delete", 1, "--yes", "--force", "--json")["deleted"]
    assert "There are no runs." in ask("runs")


@pytest.mark.parametrize(
    "words", ["--run 0", "--delete ../1", "--compare 1", "--run 1 --delete 2", "--yes"]
)
def test_wrong_usage_is_refused(words):
    assert main(["runs", "fleet.toml", *words.split()]) == 2
