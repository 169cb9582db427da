"""Reading tracebacks as people paste them."""

import textwrap

import pytest

from tests.monitors.failures.parsing import HEADER, only, parse

SITE = r"C:\Users\pilot\AppData\Local\Programs\Python\Python311\Lib\site-packages"
CHAIN = [
    "Exception in thread Thread-2:",
    HEADER,
    rf'  File "{SITE}\urllib3\util\connection.py", line 185, in create_connection',
    "    sock.connect(address_of_the_server_as_it_was_given, timeout=seconds_to_wait_for_it)",
    "TimeoutError: [WinError 10060] A connection attempt failed because the connected party did "
    "not properly respond after a period of time",
    "",
    "During handling of the above exception, another exception occurred:",
    "",
    HEADER,
    rf'  File "{SITE}\mlagents_envs\rpc_communicator.py", line 114, in poll_for_timeout',
    "    raise UnityTimeOutException(",
    "mlagents_envs.exception.UnityTimeOutException: The environment took too long to respond",
]
RECORD = [
    "In Zeile:1 Zeichen:1",
    "+ python bot.py 2> bot.log",
    "+ ~~~~~~~~~~~~~~~~~~~~~~~~",
    "    + CategoryInfo          : NotSpecified: (Traceback (most recent call last):",
    "   :String) [], RemoteException",
    "    + FullyQualifiedErrorId : NativeCommandError",
    " ",
]


def wrapped(lines, width):
    return [line[at : at + width] for line in lines for at in range(0, len(line) or 1, width)]


def assert_unharmed(lines):
    failure = only(lines)
    assert (failure.origin, failure.exceptions) == ("thread", only(CHAIN).exceptions)


@pytest.mark.parametrize("width", range(40, 130, 3))
def test_lines_wrapped_at_any_width_are_joined(width):
    assert_unharmed(wrapped(CHAIN, width))


def test_each_piece_of_a_wrapped_line_is_a_line_of_the_failure():
    pieces = wrapped(CHAIN, 80)
    failure = only(pieces)
    assert [line.text for line in failure.lines] == [piece.rstrip() for piece in pieces]
    assert failure.lines[2].frame is failure.lines[3].frame is failure.root.frames[0]


def test_a_workers_lines_may_be_wrapped():
    assert_unharmed(wrapped([f"(Worker pid=7) {line}" for line in CHAIN], 80))


@pytest.mark.parametrize("margin", ["{}. ", "{:4} ", "{:6}\t", "{}: ", "{:3} | ", "> ", "> > "])
def test_numbers_and_quote_marks_are_taken_off(margin):
    assert_unharmed([margin.format(n) + line for n, line in enumerate(wrapped(CHAIN, 80), 95)])


def test_indentation_may_be_lost():
    assert_unharmed([line.strip() for line in CHAIN])


def test_every_line_may_be_followed_by_a_blank_one():
    assert_unharmed([each for line in wrapped(CHAIN, 80) for each in (line, "")])


def test_a_forums_typography_is_undone():
    curled = [line.replace(' "', " \u201c").replace('",', "\u201d,") for line in CHAIN]
    assert_unharmed([line.replace(" ", "\xa0") for line in curled])


@pytest.mark.parametrize("width", [79, 119])
def test_powershells_error_record_is_taken_off(width):
    wrap = textwrap.TextWrapper(width, drop_whitespace=False, break_on_hyphens=False).wrap
    rest = [piece for line in CHAIN[1:] for piece in wrap(line) or [""]]
    assert_unharmed([f"python.exe : {CHAIN[0]}", *RECORD, *rest])


def test_powershells_error_record_is_no_failure():
    assert parse(["python : INFO: connected", *RECORD, "INFO: done"]) == []


def test_a_unity_exception_may_be_wrapped():
    lines = [
        "NullReferenceException: Object reference not set to an instance of an object",
        "  at KartAgent.CollectObservations (Unity.MLAgents.Sensors.VectorSensor sensor) "
        r"[0x0002b] in D:\Kart\Assets\Scripts\KartAgent.cs:64",
        "  at Unity.MLAgents.Agent.SendInfoToBrain () [0x000a4] in <5b1d07c2e8f34a66b9d0c7a41>:0",
    ]
    assert only(wrapped(lines, 80)).exceptions == only(lines).exceptions


def test_a_forum_may_have_taken_the_module_for_markup():
    lines = [HEADER, 'File "bot.py", line 3, in', "play()", "KeyError: 'level'"]
    (frame,) = only(lines).root.frames
    assert (frame.function, frame.source) == ("<module>", "play()")
