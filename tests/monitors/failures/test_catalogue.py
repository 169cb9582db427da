"""Every kind against its samples, and the signs that kinds are written in.

In `samples/KIND.txt`, a sample follows a line `=== KIND: what it is`. A look-alike names the kind
that it really is, or `none`. A death without a traceback begins with `exit code N`.
"""

import re
from pathlib import Path

import pytest

from rlfleet.monitors.failures.catalogue import Catalogue
from rlfleet.monitors.failures.hints import hint_in
from tests.monitors.failures.diagnosing import CATALOGUE, ENTRIES, diagnoses, traceback

SAMPLES = [
    (file.stem, *sample)
    for file in sorted((Path(__file__).parent / "samples").glob("*.txt"))
    for sample in re.findall(
        r"(?ms)^=== ([\w-]+): ([^\n]*)\n(.*?)(?=^=== |\Z)", file.read_text(encoding="utf-8")
    )
]


def kinds_in(text, catalogue=CATALOGUE):
    end = re.match(r"exit code (\S+)\n", text)
    if end:
        found = catalogue.match_end(int(end[1], 0), text[end.end() :].splitlines())
        return {found[0].id if found else None}
    return {diagnosis.kind for diagnosis in diagnoses(text, catalogue)} or {None}


def with_own(**entry):
    return Catalogue([*ENTRIES, {"id": "own", "users_own": True, **entry}])


@pytest.mark.parametrize(
    ("kind", "text"),
    [pytest.param(kind, text, id=f"{file}: {what}") for file, kind, what, text in SAMPLES],
)
def test_a_sample_gets_its_kind(kind, text):
    assert kinds_in(text) == {None if kind == "none" else kind}


def test_every_kind_has_a_sample():
    assert {file for file, kind, _, _ in SAMPLES if file == kind} == set(CATALOGUE.kinds)


def test_only_what_no_restart_can_help_is_the_codes_fault():
    for kind in CATALOGUE.kinds.values():
        assert (kind.restart_helps is False) == (kind.fault == "code") or kind.fault == "machine"


@pytest.mark.parametrize(
    ("sign", "fits"),
    [
        ({"type": "Froze"}, True),
        ({"type": "game.Froze"}, True),
        ({"type": "roze"}, False),
        ({"type": "Fro"}, False),
        ({"type": ["Other", "Fr*"]}, True),
        ({"message": "LEVEL * never loaded"}, True),
        ({"message": "never * level"}, False),
        ({"message": "level [0-9]"}, False),
        ({"errno": 5}, True),
        ({"winerror": 5}, False),
        ({"file": "bot/main.py", "function": "step", "source": "work("}, True),
        ({"file": "bot/main.py", "function": "ste"}, False),
        ({"through": "main.py:step"}, True),
        ({"origin": "thread"}, False),
        ({"near": "loading"}, True),
        ({"line": "never loaded"}, False),
    ],
)
def test_a_sign_fits_when_all_of_its_keys_do(sign, fits):
    log = "Loading\n" + traceback("game.Froze: [Errno 5] level 3 never  loaded", "step")
    assert (kinds_in(log, with_own(signs=[sign])) == {"own"}) is fits


def test_no_words_can_take_long_to_look_for():
    catalogue = with_own(signs=[{"message": "a*" * 500 + "b", "type": "*" * 500 + "Error"}])
    assert kinds_in(traceback("KeyError: " + "a" * 60_000), catalogue) == {None}


def test_the_users_kind_wins_even_on_a_wrapper():
    link = "\nThe above exception was the direct cause of the following exception:\n\n"
    log = traceback("ConnectionResetError: gone", "read") + link + traceback("GameCrashed")
    assert kinds_in(log) == {"connection-reset"}
    assert kinds_in(log, with_own(signs=[{"type": "GameCrashed"}])) == {"own"}


def test_an_entry_changes_only_the_keys_that_it_gives():
    catalogue = Catalogue([*ENTRIES, {"id": "nan-in-policy", "restart_helps": True}])
    (found,) = diagnoses(traceback("RuntimeError: invalid multinomial distribution"), catalogue)
    assert (found.kind, found.restart_helps, found.fault) == ("nan-in-policy", True, "unknown")
    assert found.advice == CATALOGUE.kinds["nan-in-policy"].advice


@pytest.mark.parametrize(
    ("error", "named"),
    [
        ("ModuleNotFoundError: No module named 'pygame'", set()),
        ("AttributeError: module 'numpy' has no attribute 'trapz'", set()),
        ("AttributeError: module 'numpy' has no attribute 'float'.", {"NumPy"}),
        ("TypeError: Descriptors cannot be created directly.", {"protobuf"}),
        ("TypeError: reset() got an unexpected keyword argument 'seed'", {"gymnasium"}),
        ("UnityEnvironmentException: The API number is not compatible", {"Unity"}),
    ],
)
def test_advice_names_only_the_libraries_that_the_error_is_about(error, named):
    (found,) = diagnoses(traceback(error))
    assert set(re.findall("NumPy|protobuf|gymnasium|Unity|RLlib", found.advice)) == named
    assert hint_in([error], CATALOGUE)["advice"] == found.advice
