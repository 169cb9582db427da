"""Reading the tracebacks of workers that share a log."""

import pytest

from tests.monitors.failures.parsing import HEADER, PLAIN, only, parse, texts

OTHER = [HEADER, '  File "net.py", line 8, in send', "    post()", "OSError: lost"]


@pytest.mark.parametrize(
    ("prefix", "worker"),
    [
        ("(pid={}) ", "pid=1"),
        ("\x1b[2m\x1b[36m(Worker pid={}, ip=192.0.2.1)\x1b[0m ", "Worker pid=1"),
        ("\u2190[36m(Worker pid={})\u2190[0m ", "Worker pid=1"),
        ("[rank{}]: ", "rank1"),
        ("bot-{}  | ", "bot-1"),
        ("Mar  1 10:00:00 vm python[{}]: ", "python[1]"),
        ("2026-01-02 03:04:05 bots-{}   | ", "bots-1"),
        ("2026-01-02 03:04:05 server | (pid={}) ", "server pid=1"),
        ("2026-01-02T03:04:05.678Z {} err ", None),
    ],
)
def test_lines_that_alternate_are_told_apart(prefix, worker):
    pairs = zip(PLAIN, OTHER)
    first, second = parse([prefix.format(n + 1) + pair[n] for pair in pairs for n in (0, 1)])
    assert (first.worker, texts(first), texts(second)) == (worker, PLAIN, OTHER)
    assert [line.number for line in second.lines] == [1, 3, 5, 7]


def test_a_worker_may_be_interrupted_for_long():
    lines = [f"(pid=1) {line}" for line in PLAIN]
    assert texts(only([*lines[:2], *["(pid=2) step"] * 1000, *lines[2:]])) == PLAIN


def test_rays_count_of_repeats_is_no_part_of_a_line():
    assert texts(only([f"(pid=1) {line} [repeated 3x across cluster]" for line in PLAIN])) == PLAIN


def test_a_workers_prefix_may_be_on_the_header_alone():
    failure = only([f"(raylet) {HEADER}", *PLAIN[1:]])
    assert (failure.worker, texts(failure)) == ("raylet", PLAIN)


@pytest.mark.parametrize(
    "prefix",
    [
        "\x1b[31m12:00:{:02} ERROR\x1b[0m [bot] ",
        "[{:4}.5] ",
        "ERROR:root:",
        "10:{} | ERROR | ",
        "    ",
    ],
)
def test_a_loggers_prefix_on_every_line_is_seen_through(prefix):
    assert texts(only([prefix.format(n + 8) + line for n, line in enumerate(PLAIN)])) == PLAIN


@pytest.mark.parametrize("lead", [" 7%|#   | 37/500", "12:00:01 ERROR failed: "])
def test_what_stands_before_the_header_is_the_lead(lead):
    failure = only([lead + HEADER, *PLAIN[1:]])
    assert (failure.lead, texts(failure)) == (lead.strip(), PLAIN)
