"""Where a failure begins and ends in a stream of lines."""

import json
import random
import tracemalloc

import pytest

from rlfleet.monitors.failures.failure import MAX_LINES
from rlfleet.monitors.failures.lines import LineSplitter
from rlfleet.monitors.failures.parser import Parser
from tests.checkout import SHARED
from tests.monitors.failures.parsing import HEADER, PLAIN, encoded, only, parse, texts

LOGS = SHARED / "logs"
LINK = ["", "During handling of the above exception, another exception occurred:", ""]


def test_a_failure_can_be_seen_as_soon_as_it_has_an_exception():
    parser = Parser()
    assert parser.feed(encoded(PLAIN[:3])) == parser.peek() == []
    assert parser.feed(encoded(PLAIN[3:])) == []
    (seen,) = parser.peek()
    assert texts(seen) == PLAIN
    parser.feed(encoded([*LINK, *PLAIN[:3], "OSError: later"]))
    (seen,) = parser.peek()
    assert (seen.lines[0].number, seen.root.type, seen.raised.type) == (0, "KeyError", "OSError")


def test_settling_completes_only_what_has_fallen_silent():
    parser = Parser()
    parser.feed(encoded(PLAIN))
    assert parser.settle(before=3) == []
    assert [texts(each) for each in parser.settle(before=4)] == [PLAIN]
    assert parser.peek() == parser.close() == []


def test_settling_spares_a_traceback_that_has_no_exception_yet():
    parser = Parser()
    parser.feed(encoded(PLAIN[:2]))
    assert parser.settle(before=2) == []
    parser.feed(encoded(PLAIN[2:]))
    assert [texts(each) for each in parser.close()] == [PLAIN]


def test_later_output_completes_a_failure_without_a_clock():
    (failure,) = Parser().feed(encoded([*["step"] * 500, *PLAIN, *["step"] * 500]))
    assert [line.number for line in failure.lines] == [500, 501, 502, 503]


def test_failures_come_in_the_order_in_which_they_began():
    worker = [f"(pid=7) {line}" for line in PLAIN]
    assert [each.worker for each in parse([*worker, *PLAIN, *PLAIN])] == ["pid=7", None, None]


def test_the_last_other_lines_before_a_failure_are_kept():
    first, second = parse([*(f"step {n}" for n in range(99)), *PLAIN, "retrying", *PLAIN])
    assert first.before == [f"step {n}" for n in range(94, 99)]
    assert second.before[-2:] == ["step 98", "retrying"]


@pytest.mark.parametrize(
    "line",
    [
        f'scanned 3 logs for "{HEADER}", 0 found',
        f"looking for {HEADER}",
        "ValueError: logged, and nothing more",
        "NullReferenceException: logged, and nothing more",
        "watchdog: no 'Fatal Python error: Aborted' so far",
        'File "level.dat" was loaded',
        "NoneType: None",
    ],
)
def test_a_line_that_only_mentions_a_failure_is_none(line):
    assert parse([line, "Step: 5", "done", line]) == []


@pytest.mark.parametrize("past", [0, 1])
def test_a_traceback_is_whole_up_to_2000_lines(past):
    frames = [f'  File "bot.py", line {n}, in f' for n in range(1998 + past)]
    failure = only([HEADER, *frames, PLAIN[-1]])
    assert (len(failure.lines), failure.cut) == (2000, past)


def test_the_middle_of_a_long_traceback_is_cut():
    frames = [f'  File "bot.py", line {n}, in f' for n in range(5000)]
    failure = only([HEADER, *frames, PLAIN[-1]])
    assert (len(failure.lines), failure.cut) == (MAX_LINES, 3002)
    assert (texts(failure)[0], texts(failure)[-1]) == (HEADER, PLAIN[-1])
    assert len(failure.root.frames) < MAX_LINES
    assert (failure.root.frames[0].line, failure.root.frames[-1].line) == (0, 4999)


@pytest.mark.parametrize(
    "endless",
    [
        lambda n: [f'  File "bot.py", line {n}, in f', "    " + "x" * 2000],
        lambda n: ["KeyError: 1", *LINK, HEADER],
        lambda n: [f"(pid={n}) {HEADER}"],
        lambda n: [f"(pid={n}) {line}" for line in PLAIN],
        lambda n: [HEADER],
    ],
    ids=["frames", "chain", "silent workers", "failing workers", "headers"],
)
@pytest.mark.slow
def test_memory_stops_growing(endless):
    parser, sizes = Parser(), []
    parser.feed(encoded(PLAIN[:3]))
    tracemalloc.start()
    try:
        for start in 0, 2500:
            for n in range(start, start + 2500):
                parser.feed(encoded(endless(n)))
            sizes.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert sizes[1] - sizes[0] < 200_000


def test_it_recovers_from_any_jumble_of_lines():
    pieces = [
        *PLAIN,
        *LINK,
        "Exception in thread a:",
        "  + Exception Group " + HEADER,
        "  +-+---------------- 1 ----------------",
        "    | KeyError",
        '  File "bot.py", line 1',
        '  File "C:\\cut',
        "Windows fatal exception: access violation",
        "IOException: a ---> IOException: b",
        "  at A.B () [0x00000] in <0>:0",
        "Done",
        '"""',
    ]
    for seed in range(60):
        jumble = random.Random(seed).choices(pieces, k=30)
        assert texts(parse([*jumble, *["step done"] * 50, *PLAIN])[-1]) == PLAIN


@pytest.mark.skipif(not LOGS.is_dir(), reason="the shared logs are not beside the repository")
@pytest.mark.parametrize("log", sorted(LOGS.glob("*/*.log")), ids=lambda log: log.name)
def test_a_shared_log_gives_its_expected_failures(log):
    expected = json.loads(log.with_name("expected.json").read_text("utf-8"))[log.name]
    splitter = LineSplitter()
    lines = splitter.feed(log.read_bytes()) + splitter.flush()
    failures = parse(lines.decode().split("\n")[:-1])
    if "failures" not in expected:
        roots = {each.root.type for each in failures}
        assert expected["cause"]["root"] in roots if expected["cause"] else not roots
        return
    assert len(failures) == len(expected["failures"])
    for failure, wanted in zip(failures, expected["failures"]):
        frame, place = failure.root.frames[-1], wanted["root_frame"]
        assert (failure.raised.type, failure.root.type) == (wanted["raised"], wanted["root"])
        assert wanted["root_message_has"] in failure.root.message
        assert frame.file.endswith(place["file_endswith"])
        assert (frame.line, frame.function) == (place["line"], place["function"])
