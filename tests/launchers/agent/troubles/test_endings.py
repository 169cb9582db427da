"""When a traceback is the cause of an end, and when it only came before it."""

import asyncio
import subprocess
import sys

import pytest

from rlfleet.launchers.agent.troubles.endings import LastWords, Sighting, suspect, trouble_of
from rlfleet.launchers.agent.watch import Watch
from tests.monitors.failures.diagnosing import (
    CATALOGUE,
    CHILDS_PIPE,
    CLOSED_PIPE,
    CRASH,
    DEAD_TRAINER,
    FAILED_TRIAL,
    SCRIPT_EXCEPTION,
    TIME_OUT,
    TUNE_ERROR,
    diagnoses,
    handled,
    in_thread,
    traceback,
)


def end(code, stderr, quiet_for, lines_since=0, made_progress=False):
    sightings = [
        Sighting(each, "err", quiet_for, stderr.count("\n") - 1 - each.last_line + lines_since)
        for each in diagnoses(stderr)
    ]
    streams = [LastWords(stderr, quiet_for, lines_since)]
    return trouble_of(code, sightings, streams, made_progress, CATALOGUE)


def seen(text, age=0.1, lines_since=0, stream="err"):
    (diagnosis,) = diagnoses(text)
    return Sighting(diagnosis, stream, age, lines_since)


def after(code, *sightings, said=""):
    return trouble_of(code, sightings, [LastWords(said, 0.1)], False, CATALOGUE)


def traceback_from(function):
    return (
        f'Traceback (most recent call last):\n  File "a.py", line 1, in {function}\nKeyError: 1\n'
    )


UNCAUGHT, CAUGHT, CHATTER = traceback_from("<module>"), traceback_from("step"), "more\n" * 5


@pytest.mark.parametrize(
    ("code", "stderr", "quiet_for", "lines_since", "fault"),
    [
        (1, UNCAUGHT, 0.1, 0, "code"),
        (1, UNCAUGHT, 20, 0, "code"),  # a slow shutdown
        (1, UNCAUGHT + CHATTER, 0.1, 9, "code"),  # a noisy one
        (1, UNCAUGHT + CHATTER, 20, 0, "code"),  # both
        (0, UNCAUGHT, 0.1, 1, "code"),  # inside a wrapper
        (0, UNCAUGHT, 0.1, 9, "code"),  # a talkative one
        (-6, UNCAUGHT, 0.1, 0, "code"),  # an abort while shutting down
        (255, CAUGHT, 0.1, 0, "unknown"),
        (2, CAUGHT, 0.1, 0, "unknown"),  # logged, and given up
    ],
)
def test_a_traceback_that_the_process_ended_with_is_named(
    code, stderr, quiet_for, lines_since, fault
):
    trouble = end(code, stderr, quiet_for, lines_since)
    assert ("KeyError" in trouble.summary, trouble.fault) == (True, fault)


@pytest.mark.parametrize(
    ("code", "stderr", "quiet_for", "lines_since"),
    [
        (1, CAUGHT, 20, 0),  # Task Manager
        (1, UNCAUGHT, 20, 50),
        (1, UNCAUGHT, 3600, 0),
        (1, CAUGHT + CHATTER, 0.1, 0),
        (-9, UNCAUGHT, 0.1, 0),
        (0xC0000005, CAUGHT, 0.1, 0),
    ],
)
def test_one_that_it_survived_is_not(code, stderr, quiet_for, lines_since):
    trouble = end(code, stderr, quiet_for, lines_since)
    assert ("KeyError" in trouble.summary, trouble.fault) == (False, "unknown")


@pytest.mark.parametrize(("stderr", "lines_since"), [("", 0), (CAUGHT, 0), (UNCAUGHT, 50)])
def test_code_0_after_carrying_on_is_a_clean_end(stderr, lines_since):
    assert end(0, stderr, 20, lines_since) is None


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["-c", "import argparse; argparse.ArgumentParser().parse_args()", "--prot"], "--prot"),
        (["-m", "no_such_module"], "no_such_module"),
        (["no-such-script.py"], "no-such-script.py"),
    ],
)
def test_a_program_that_refuses_its_arguments_is_misconfigured(arguments, said):
    run = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    trouble = end(run.returncode, run.stderr, 0.1, 0)
    assert (said in trouble.summary, trouble.fault) == (True, "code")


@pytest.mark.parametrize("number", ["[Errno 98]", "[WinError 10048]"])
def test_a_refusal_over_a_taken_port_is_the_machines_fault(number):
    trouble = end(2, f"server: error: port 80: {number} in use, so no bind\n", 0.1, 0)
    assert (trouble.kind, trouble.fault) == ("port-in-use", "machine")


def test_an_error_line_from_a_program_that_was_at_work_is_no_refusal():
    assert end(2, "Error: lost the game\n", 0.1).fault == "unknown"
    assert end(2, "bot: error: lost the game\n", 0.1, made_progress=True).fault == "unknown"
    assert end(2, "Usage: bot [OPTIONS]\n\nError: No such option: --prot\n", 0.1).fault == "code"


def test_a_death_with_no_traceback_quotes_what_was_said_just_before():
    said = "Starting\nGame window not found\n"
    assert end(1, said, 0.1).summary.endswith('just after it said "Game window not found"')
    assert end(1, said, 30).summary == "ended with code 1"


def test_what_came_before_an_interrupt_did_not_end_the_process():
    assert "KeyError" not in end(1, UNCAUGHT + traceback("KeyboardInterrupt"), 0.1).summary
    assert end(0, traceback("KeyboardInterrupt") + CLOSED_PIPE, 0.1) is None


def test_a_traceback_that_was_printed_and_outlived_leaves_the_end_clean():
    assert end(0, UNCAUGHT + CHATTER, 0.1) is None


@pytest.mark.parametrize(
    ("code", "stderr", "kind", "fault"),
    [
        (0xC0000005, "", "native-crash", "unknown"),
        (-11, "", "native-crash", "unknown"),
        (0xC0000005, CRASH, "native-crash", "unknown"),
        (0xC0000135, "", "dll-load", "code"),
        (0xC000012D, "", "paging-file", "machine"),
        (0xC0000409, "GetLastError() = 1455\n" + CRASH, "paging-file", "machine"),
        (-6, handled("MemoryError"), "host-memory", "machine"),
        (1, "Failed to initialize graphics.\nQuitting\n", "no-desktop", "machine"),
        (0xC000013A, "", None, "unknown"),
        (-9, "std::bad_alloc\n", None, "unknown"),
    ],
)
def test_an_exit_code_or_a_plain_line_shows_a_kind(code, stderr, kind, fault):
    trouble = end(code, stderr, 0.1)
    assert (trouble.kind, trouble.fault, bool(trouble.advice)) == (kind, fault, bool(kind))
    assert trouble.fingerprint == end(code, stderr, 0.2).fingerprint


def test_a_process_that_was_at_work_is_not_held_for_its_exit_code():
    assert end(0xC0000135, "", 0.1, made_progress=True).fault == "unknown"


@pytest.mark.parametrize(
    ("cause", "last", "fault"),
    [
        (seen(DEAD_TRAINER, 30, 20), CLOSED_PIPE, "code"),
        (seen(DEAD_TRAINER, 7200, 9000), CLOSED_PIPE, "unknown"),
        (seen(SCRIPT_EXCEPTION, 61, 30, "file"), TIME_OUT, "code"),
        (seen(FAILED_TRIAL, 3, 200), TUNE_ERROR, "code"),
        (seen(handled("KeyError: 1"), 1, 20), CLOSED_PIPE, "unknown"),
    ],
    ids=["a thread", "long ago", "a script", "a trial", "handled"],
)
def test_the_cause_is_found_behind_an_after_effect(cause, last, fault):
    trouble = after(1, cause, seen(CHILDS_PIPE, 0.2, 6), seen(last))
    assert (trouble.fingerprint, trouble.fault) == (cause.diagnosis.fingerprint, fault)
    assert cause.diagnosis.summary in trouble.summary


@pytest.mark.parametrize(
    "earlier",
    [
        seen(SCRIPT_EXCEPTION, 500, 900, "file"),
        seen(in_thread("KeyError: 1"), 500, 900),
        seen(in_thread("ModuleNotFoundError: No module named 'wandb'"), 500, 900),
        seen(handled("KeyError: 1"), 30, 20),
        seen(handled("ConnectionResetError: gone"), 1, 9),
    ],
)
def test_what_was_outlived_does_not_explain_an_after_effect(earlier):
    trouble = after(1, earlier, seen(TIME_OUT))
    assert (trouble.kind, trouble.fault) == ("unity-timeout", "unknown")


def test_a_real_error_at_the_end_beats_a_thread_that_died_before():
    lost = seen(traceback("ConnectionRefusedError: no"))
    assert after(1, seen(DEAD_TRAINER, 1, 9), lost).fault == "network"


def test_a_player_that_is_ended_while_a_script_repeats_its_exception_is_not_held():
    assert after(1, seen(SCRIPT_EXCEPTION)).fault == "unknown"


def test_a_known_mistake_that_was_logged_last_of_all_is_held_for():
    missing = handled("ModuleNotFoundError: No module named 'gym'")
    assert end(1, missing, 0.1).fault == "code"
    assert end(1, missing + "The game is not running\n", 0.1).fault == "unknown"


def test_a_tuner_that_returns_after_a_failed_trial_has_not_finished():
    trial = seen(FAILED_TRIAL, 3, 20)
    trouble = after(0, trial, said="ERROR tune.py:1035 -- Trials did not complete: [PPO_0]\n")
    assert trouble.fingerprint == trial.diagnosis.fingerprint
    assert after(0, trial, said="INFO tune.py:1041 -- Total run time: 60 seconds\n") is None


@pytest.mark.parametrize(
    ("sighting", "explains"),
    [
        (seen(DEAD_TRAINER, 3600, 5000), True),
        (seen(in_thread("KeyError: 1"), 600, 3), True),
        (seen(SCRIPT_EXCEPTION, 0.1, 2, "file"), True),
        (seen(SCRIPT_EXCEPTION, 3600, 5, "file"), False),
        (seen(in_thread("KeyError: 1"), 3600, 5000), False),
        (seen(handled("KeyError: 1"), 600, 0), False),
    ],
)
def test_a_hang_is_put_down_to_a_dead_thread_or_a_failing_script(sighting, explains):
    assert suspect([sighting]) is (sighting.diagnosis if explains else None)


def test_a_worker_that_is_shut_down_does_not_hide_the_error_before():
    assert end(1, UNCAUGHT + handled("SystemExit: 1"), 0.1).fault == "code"


def test_a_traceback_in_a_followed_file_does_not_spoil_a_clean_end():
    assert after(0, seen(UNCAUGHT, stream="file")) is None
    assert after(1, seen(UNCAUGHT, stream="file")).fault == "code"


def test_a_workers_late_copy_of_the_fatal_error_does_not_make_it_doubtful():
    async def watched(log):
        watch = Watch(CATALOGUE, lambda event: None, print)
        watch.feed("err", log.encode(), 0)
        watch.close()
        return watch.sightings()

    sightings = asyncio.run(
        watched(FAILED_TRIAL.replace("in step", "in <module>", 1) + FAILED_TRIAL)
    )
    assert after(1, *sightings).fault == "code"


def test_a_scripts_exception_that_much_work_outlived_is_not_behind_a_time_out():
    trouble = after(1, seen(SCRIPT_EXCEPTION, 5, lines_since=300, stream="file"), seen(TIME_OUT))
    assert (trouble.kind, trouble.fault) == ("unity-timeout", "unknown")


def test_a_thread_that_much_work_outlived_holds_nothing():
    assert after(1, seen(DEAD_TRAINER, 5, lines_since=300), seen(CLOSED_PIPE)).fault == "unknown"


def test_a_traceback_that_the_program_spoke_on_after_holds_nothing():
    printed = seen(traceback("NameError: x"), age=1.0, lines_since=1)
    trouble = after(1, printed, said="the game is not up yet\n")
    assert (trouble.fault, "the game is not up yet" in trouble.summary) == ("unknown", True)
    assert after(1, printed, said="(raylet) shutting down\n").fault == "code"


def test_a_mistake_just_after_a_caught_network_fault_holds_nothing():
    refused, mistake = handled("ConnectionRefusedError: no"), traceback("TypeError: None")
    assert after(1, seen(refused, 0.2, lines_since=4), seen(mistake)).fault == "unknown"
    assert after(1, seen(refused, 50, lines_since=4), seen(mistake)).fault == "code"


@pytest.mark.parametrize(
    ("error", "fault"),
    [
        ("ImportError: DLL load failed: The specified module could not be found.", "code"),
        ("ImportError: DLL load failed: Not enough memory resources are available", "machine"),
        ("ImportError: DLL load failed: it is being used by another process", "unknown"),
        (
            "ImportError: DLL load failed: Str\xe1nkovac\xed soubor je p\u0159\xedli\u0161 mal\xfd",
            "unknown",
        ),
        ("FileNotFoundError: [WinError 53] The network path was not found", "network"),
    ],
)
def test_only_what_is_plainly_broken_is_the_codes_fault(error, fault):
    assert after(1, seen(traceback(error))).fault == fault
