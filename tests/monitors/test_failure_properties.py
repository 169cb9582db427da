"""What holds for any failure that a real interpreter prints, whatever befalls the text."""

import copy
import dataclasses
import functools
import gc
import random
import sys
import types
from collections import defaultdict

import pytest

from rlfleet.monitors.failures.fingerprints import fingerprint
from rlfleet.monitors.failures.lines import LineSplitter
from rlfleet.monitors.failures.parser import Parser
from tests.monitors.cases import encoded, failures_in, raised_by, read
from tests.monitors.failures.interpreters import pythons, stderr_of
from tests.monitors.journeys import (
    chunked,
    colourless,
    from_worker,
    healthy,
    interleaved,
    numbered,
    prefixed,
    surrounded,
    through_powershell,
    unindented,
    untouched,
    wrapped,
)

pytestmark = pytest.mark.slow

SEED = 1
JOURNEYS = [
    [untouched],
    [surrounded],
    [prefixed],
    [from_worker],
    [wrapped],
    [unindented],
    [numbered],
    [through_powershell],
    [from_worker, surrounded],
    [from_worker, unindented],
    [from_worker, wrapped],
    [from_worker, prefixed],
    [wrapped, numbered],
    [wrapped, unindented],
    [unindented, numbered],
]


def named(journey):
    return "+".join(step.__name__ for step in journey)


def after(journey, rng, lines):
    for step in journey:
        lines = step(rng, lines)
    return lines


def keeps_spaces(journey):
    return wrapped not in journey and through_powershell not in journey


def frames_of(failures):
    return [(each.type, each.frames) for failure in failures for each in failure.exceptions]


def as_far_as_it_shows(case, journey, rng):
    """The case itself, unless nothing shows that its root's message goes on in the next row.

    Then it is the case of a message that ended with the exception's own row. The journey is made
    with a copy of `rng`, and the parser is not asked.
    """
    if wrapped not in journey:
        return case
    rng, step = copy.copy(rng), journey.index(wrapped)
    lines = colourless(after(journey[:step], rng, case.lines))
    rows = wrapped(rng, lines)
    if len(rows) != len(lines) + 1:  # no wrap, or a second one that shows the width
        return case
    at = next(n for n, line in enumerate(lines) if line.rstrip() != rows[n])
    own, rest, whole = rows[at], rows[at + 1], case.message.partition("\n")[0]
    start = lines[at].find(f"{case.root}: {whole}")
    if start < 0 or not (part := own[start + len(f"{case.root}: ") :]) or part.startswith(whole):
        return case
    shows = (
        len(own) in (80, 120)
        or (rest.startswith(" ") and unindented not in journey)
        or own.count("'") % 2 == rest.count("'") % 2 == 1
        or sum(map(own.count, "([{")) > sum(map(own.count, ")]}"))
        # The traceback goes on below it. Between a worker's lines, though, may stand anyone's.
        or (any(lines[at + 1 :]) and from_worker not in journey)
    )
    if shows:
        return case
    cut = [line.replace(f": {whole}", f": {part}") for line in colourless(case.lines)]
    return dataclasses.replace(case, message=part, lines=cut)


@pytest.fixture(scope="module")
def cases_of(tmp_path_factory):
    @functools.cache
    def cases_of(python):
        return raised_by(python, tmp_path_factory.mktemp("cases"), SEED, 60)

    return cases_of


@pytest.fixture
def cases(cases_of):
    return cases_of(sys.executable)


@pytest.fixture
def rng():
    return random.Random(SEED)


@pythons()
@pytest.mark.parametrize("journey", JOURNEYS, ids=named)
def test_a_failure_is_read_as_it_was_raised(cases_of, python, journey, rng):
    """With one limit: where only the exception's line wraps, its rest can look exactly like the
    program's next line. There the message must be the part on the exception's own row, and no more.
    """
    spaces = keeps_spaces(journey)
    for case in cases_of(python):
        shown = as_far_as_it_shows(case, journey, rng)
        lines = after(journey, rng, case.lines)
        found = failures_in(lines)
        seen = [shown.seen_in(failure, spaces) for failure in found]
        assert seen == [shown.expected(spaces)], "\n".join(lines)
        if shown is not case:
            assert found[0].root.message.partition("\n")[0] == shown.message, "\n".join(lines)
            assert frames_of(found) == frames_of(failures_in(case.lines)), "\n".join(lines)


@pythons()
def test_a_message_keeps_all_of_its_lines(cases_of, python):
    for case in cases_of(python):
        [failure] = failures_in(case.lines)
        assert failure.root.message.startswith(case.message), "\n".join(case.lines)


@pythons()
@pytest.mark.parametrize("between", [0, 3])
def test_failures_in_one_log_are_told_apart(cases_of, python, between, rng):
    cases = cases_of(python)
    found = failures_in([line for case in cases for line in case.lines + healthy(rng, between)])
    seen = [case.seen_in(failure) for case, failure in zip(cases, found, strict=False)]
    assert seen == [case.expected() for case in cases]
    assert len(found) == len(cases)


@pythons()
def test_workers_that_fail_at_once_are_told_apart(cases_of, python, rng):
    for _ in range(15):
        driver, *workers = rng.sample(cases_of(python), rng.randint(3, 5))
        streams = [driver.lines, *(from_worker(rng, case.lines) for case in workers)]
        lines = interleaved(rng, streams)
        found = {failure.worker: failure for failure in failures_in(lines)}
        assert len(failures_in(lines)) == len(found) == len(streams), "\n".join(lines)
        for case, stream in zip([driver, *workers], streams, strict=True):
            [alone] = failures_in(stream)
            assert case.seen_in(found[alone.worker]) == case.expected(), "\n".join(lines)


@pytest.mark.parametrize("journey", JOURNEYS, ids=named)
def test_chunking_changes_nothing(cases, journey, rng):
    for case in rng.sample(cases, 6):
        encoding = rng.choice(["utf-8", "utf-16", "cp1252"])
        data = encoded(after(journey, rng, case.lines), encoding, rng.choice(["\n", "\r\n"]))
        assert read(chunked(rng, data), "cp1252") == read([data], "cp1252") != []


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r\r\n"], ids=ascii)
@pytest.mark.parametrize(
    "encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp850", "cp932"]
)
def test_an_encoding_changes_nothing(cases, encoding, ending, rng):
    legacy = encoding if encoding.startswith("cp") else None
    for case in rng.sample(cases, 10):
        spelt = encoded(case.lines, encoding).decode(encoding).encode()
        assert read([encoded(case.lines, encoding, ending)], legacy) == read([spelt]) != []


def test_peeking_changes_nothing(cases, rng):
    for case in rng.sample(cases, 20):
        parser, found = Parser(), []
        for line in case.lines:
            found += parser.feed(encoded([line]))
            open_ones = parser.peek()
        assert [case.seen_in(failure) for failure in found + open_ones] == [case.expected()]
        assert found + parser.close() == failures_in(case.lines)


@pytest.mark.parametrize("journey", JOURNEYS, ids=named)
def test_healthy_output_has_no_failure(journey, rng):
    for _ in range(10):
        assert failures_in(after(journey, rng, healthy(rng, 60))) == []


@pytest.mark.parametrize("journey", JOURNEYS[1:], ids=named)
def test_a_fingerprint_survives_the_journey(cases, journey, rng):
    """Where the rest of a message cannot be told from other output, it is that of the start."""
    for case in cases[::2]:
        shown = as_far_as_it_shows(case, journey, rng)
        lines = after(journey, rng, case.lines)
        prints = [fingerprint(failure) for failure in failures_in(lines)]
        assert prints == [fingerprint(*failures_in(shown.lines))], "\n".join(lines)


def test_different_faults_have_different_fingerprints(cases):
    faults = defaultdict(set)
    for case in cases:
        faults[fingerprint(*failures_in(case.lines))].add((case.root, str(case.frame)))
    assert [each for each in faults.values() if len(each) > 1] == []


def test_a_fingerprint_ignores_pids_ports_and_addresses(tmp_path):
    source = """
        import random, threading
        def connect(rng):
            host, port = f"10.0.{rng.randrange(256)}.{rng.randrange(256)}", rng.randrange(65536)
            try:
                raise ConnectionRefusedError(111, f"Connect call failed {(host, port)}")
            except OSError:
                place = f"<Link object at {rng.getrandbits(48):#x}> of pid {rng.randrange(99999)}"
                raise RuntimeError(f"{place} lost http://{host}:{port}, {rng.getrandbits(128):x}")
        for seed in range(30):
            thread = threading.Thread(target=connect, args=[random.Random(seed)])
            thread.start()
            thread.join()
    """
    found = failures_in(stderr_of(source, tmp_path).splitlines())
    assert len({failure.raised.message for failure in found}) == 30
    assert len({fingerprint(failure) for failure in found}) == 1


HEAD = "Traceback (most recent call last):\n"
FRAME = '  File "bot{n}.py", line 1, in step\n    step()\n'
WHOLE = HEAD + FRAME + "ValueError: {n}\n"
# What comes once, and what then comes without end.
FLOODS = {
    "headings": ("", HEAD),
    "tracebacks": ("", WHOLE),
    "frames": (HEAD, FRAME),
    "message": (WHOLE, "    more of it {n}\n"),
    "blank lines": (WHOLE, "\n"),
    "chain": (
        "",
        WHOLE + "\nDuring handling of the above exception, another exception occurred:\n\n",
    ),
    "members": (
        "  + Exception Group " + HEAD + "  | ExceptionGroup: all (2 sub-exceptions)\n",
        "  +-+---------------- {n} ----------------\n    | ValueError: {n}\n",
    ),
    "nesting": (
        HEAD + FRAME,
        "ray.exceptions.RayTaskError(ValueError): ray::step() (pid={n}, ip=10.0.0.7)\n" + FRAME,
    ),
    "workers": ("", "(Player pid={n}) " + HEAD + '(Player pid={n})   File "a.py", line 1, in f\n'),
    "threads": (
        "Fatal Python error: Aborted\n\n",
        'Thread 0x{n:016} (most recent call first):\n  File "a.py", line 1 in f\n\n',
    ),
    "C# frames": ("NullReferenceException: none\n", "  at Kart.Step{n} () [0x00000] in <a1>:0\n"),
    "wrapped path": (HEAD + '  File "' + "a" * 72 + "\n", "{n:080}\n"),
    "one line": (HEAD, 'File "{n}", '),
    "progress bar": (WHOLE, "\r{n}%|##  | {n}/9"),
}


def flooded(name, count):
    """A splitter and a parser that have read so many repeats."""
    start, repeat = FLOODS[name]
    splitter, parser = LineSplitter(), Parser()
    parser.feed(splitter.feed(start.format(n=0).encode()))
    for first in range(0, count, 50):
        text = "".join(repeat.format(n=n) for n in range(first, first + 50))
        parser.feed(splitter.feed(text.encode()))
    return splitter, parser


def steps_of(function):
    """How many lines of Python a call runs."""
    steps = 0

    def count(*_):
        nonlocal steps
        steps += 1
        return count

    before = sys.gettrace()
    sys.settrace(count)
    try:
        function()
    finally:
        sys.settrace(before)
    return steps


def size_of(*things):
    shared = (type, types.ModuleType, types.FunctionType)
    seen, waiting = {}, list(things)
    while waiting:
        thing = waiting.pop()
        if id(thing) not in seen and not isinstance(thing, shared):
            seen[id(thing)] = sys.getsizeof(thing)
            waiting += gc.get_referents(thing)
    return sum(seen.values())


@pytest.mark.parametrize("name", FLOODS)
def test_work_grows_in_step_with_a_flood(name):
    few, many = (steps_of(lambda n=n: flooded(name, n)[1].close()) for n in (50, 400))
    assert many < 2 * 8 * few


@pytest.mark.parametrize("name", FLOODS)
def test_memory_stops_growing_in_a_flood(name):
    assert size_of(*flooded(name, 9_000)) < 1.5 * size_of(*flooded(name, 3_000)) + 100_000
