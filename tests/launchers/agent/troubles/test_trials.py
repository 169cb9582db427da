"""A failed trial is a death, explained by its error.txt. The files are shaped like Tune's."""

import asyncio
import os
import sys

import pytest

from rlfleet.launchers.agent.supervision import Trouble
from rlfleet.launchers.agent.troubles.trials import Trials
from rlfleet.launchers.agent.watch import Watch
from tests.monitors.failures.diagnosing import CATALOGUE

ERROR = """\
\x1b[36mray::PPO.train()\x1b[39m (pid=2090, ip=127.0.0.1, repr=PPO)
  File "C:\\venv\\Lib\\site-packages\\ray\\tune\\trainable\\trainable.py", line 331, in train
    raise skipped from exception_cause(skipped)
  File "C:\\bot\\train.py", line 5, in step
    import {0}
ModuleNotFoundError: No module named '{0}'
"""
VERDICT = "2026-01-02 03:04:05,173\tERROR tune.py:1037 -- Trials did not complete: [PPO_00000]"


class Experiment:
    def __init__(self, results):
        self.results = results
        self.trials = Trials()

    def fail(self, error="game", trial="PPO/trial_0", second=10):
        file = self.results / trial / "error.txt"
        file.parent.mkdir(parents=True, exist_ok=True)
        text = error if " " in error else ERROR.format(error)
        with file.open("a", newline="\r\n") as opened:
            opened.write(f"Failure # 1 (occurred at 2026-01-02_03-04-{second})\n{text}\n")
        later = file.stat().st_mtime + 1  # files' clocks are coarser than `time.time`
        os.utime(file, (later, later))
        return file

    def report(self, second):
        with (self.results / "PPO/trial_0/result.json").open("a") as file:
            file.write(f'{{"reward": NaN, "date": "2026-01-02_03-04-{second}"}}\n')

    def end(self, *lines, code=0, trouble=None, knows_results=True, made_progress=False):
        self.trials.see("".join(f"{line}\n" for line in lines).encode())
        watch = Watch(CATALOGUE, lambda event: None, lambda note: None)
        results = self.results if knows_results else None
        return asyncio.run(
            self.trials.reconsider(
                trouble, code, results, lambda text: watch.recognise(text, 0), made_progress
            )
        )


@pytest.fixture
def tune(tmp_path):
    return Experiment(tmp_path / "my résults")


def test_the_first_trial_to_fail_explains_an_end_that_said_nothing(tune):
    tune.fail("later", trial="PPO/trial_1", second=20)
    file = tune.fail("game")
    trouble = tune.end()
    assert "code 0 after a trial failed: ModuleNotFoundError" in trouble.summary
    assert "'game'" in trouble.summary
    assert (trouble.fault, bool(trouble.kind), bool(trouble.fingerprint)) == ("code", True, True)
    assert str(file) in trouble.advice


def test_a_script_that_trained_is_not_held_for_one_trial(tune):
    tune.fail()
    assert tune.end(made_progress=True).fault == "unknown"


@pytest.mark.parametrize(
    "line",
    [
        "Error file: {file}",
        "| PPO_00000 |            1 | {file} |",
        "\u2502 PPO_00000              1   {file} \u2502",
        "View detailed results here: {experiment}",
        "Result logdir: {experiment}\r",
    ],
)
def test_the_file_is_found_by_what_tune_prints(tune, line):
    file = tune.fail()
    line = line.format(file=file, experiment=file.parents[1])
    assert "'game'" in tune.end(line, knows_results=False).summary


def test_a_trial_that_got_over_its_failure_counts_only_if_it_fails_again(tune):
    tune.fail("once", second=10)
    tune.report(second=20)
    assert tune.end() is None
    tune.fail("twice", second=20)
    assert "'twice'" in tune.end().summary


def test_an_earlier_attempts_failure_does_not_count(tune):
    os.utime(tune.fail(), (1e9, 1e9))
    assert tune.end() is None


def test_another_experiments_failure_does_not_count(tune):
    tune.fail(trial="theirs/trial_0")
    (tune.results / "ours").mkdir()
    assert tune.end(f"View detailed results here: {tune.results / 'ours'}") is None


def test_a_file_of_that_name_which_is_not_tunes_does_not_count(tune):
    file = tune.fail()
    file.write_text(ERROR.format("game"))
    os.utime(file, (4e9, 4e9))
    assert tune.end(f"Error file: {file}") is None


@pytest.mark.skipif(sys.platform == "win32", reason="there it would be a network path indeed")
def test_what_is_spelt_like_a_network_path_is_not_looked_at(tune):
    spelt = f"/{tune.fail()}"
    assert os.path.isfile(spelt)
    assert tune.end(f"Error file: {spelt}", knows_results=False) is None


@pytest.mark.skipif(sys.platform == "win32", reason="it makes a named pipe and a link")
def test_only_plain_files_are_read(tune):
    elsewhere = tune.fail().rename(tune.results / "elsewhere")
    (tune.results / "PPO/trial_0/error.txt").symlink_to(elsewhere)
    os.mkfifo(tune.results / "PPO/error.txt")
    assert tune.end() is None


def test_a_failure_without_a_traceback_is_quoted(tune):
    tune.fail("The actor died unexpectedly before finishing this task.\n\tclass_name: PPO")
    assert "The actor died unexpectedly" in tune.end().summary


def test_tunes_word_is_enough_however_much_is_printed_after_it(tune):
    trouble = tune.end(VERDICT, *["a result"] * 500, knows_results=False)
    assert "trials did not complete" in trouble.summary
    assert "Set `results`" in trouble.advice


def test_what_a_script_raises_after_tunes_word_is_put_down_to_the_trial(tune):
    tune.fail()
    raised = Trouble("exit", "ended with code 1: RuntimeError: No best trial found", "code")
    assert tune.end(code=1, trouble=raised) is raised
    assert "'game'" in tune.end(VERDICT, code=1, trouble=raised).summary
    assert tune.end(VERDICT, code=-9, trouble=raised) is raised
