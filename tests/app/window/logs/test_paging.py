"""Scrolling, following, filtering and searching reach all of a stored log, in bounded memory."""

import gc
import random

import pytest

from rlfleet.app.window.logs.rows import Filter
from rlfleet.app.window.logs.seeking import reveal, seek
from rlfleet.app.window.logs.stretch import MOST_WEIGHT, PAGE
from rlfleet.app.window.logs.text import Level
from rlfleet.monitors.failures.fingerprints import fingerprint
from rlfleet.monitors.failures.parser import Parser
from tests.app.window.logs.stored import HEIGHT, caught_up, numbered, screen, texts, traceback


def lines_held(log):
    """Those that can be reached from the log."""
    seen, waiting, count = set(), [log], 0
    while waiting:
        each = waiting.pop()
        if id(each) not in seen and not callable(each):
            seen.add(id(each))
            if isinstance(each, dict) and "offset" in each:
                count += 1
            else:
                waiting += gc.get_referents(each)
    return count


def sought(log, text, backwards=False):
    seek(log, text, backwards)
    caught_up(log)
    assert log.top <= log.number(log.current) < log.top + HEIGHT
    return log.current.text


def test_scrolling_reaches_the_start_and_the_end_again_without_a_jump(stored):
    last = 9000
    stored.write(numbered(1, last))
    log = stored.open()
    top = last - HEIGHT + 1
    for step, goal in [(-97, 1), (97, top)]:
        while top != goal:
            top = min(max(top + step, 1), last - HEIGHT + 1)
            log.scroll_to(log.top + step)
            assert screen(caught_up(log)) == numbered(top, top + HEIGHT - 1)
            assert len(log.rows) <= MOST_WEIGHT
            assert log.following == (top == last - HEIGHT + 1)
        assert lines_held(log) <= MOST_WEIGHT + 1


def test_a_flood_is_skipped_while_following_and_waits_while_reading(stored):
    stored.write(numbered(1, 100))
    log = stored.open()
    stored.write(numbered(101, 20_000))
    assert screen(caught_up(log))[-1] == "line 20000"
    assert "line 2000" not in texts(log)
    log.scroll_to(log.top - 5)
    reading = screen(log)
    stored.write(numbered(20_001, 40_000))
    assert screen(caught_up(log)) == reading
    log.follow()
    assert screen(caught_up(log))[-1] == "line 40000"


def test_following_lets_go_of_what_has_scrolled_by_and_scrolling_up_brings_it_back(stored):
    log = stored.open()
    for first in range(1, 2000, 50):
        stored.write(numbered(first, first + 49))
        assert screen(caught_up(log))[-1] == f"line {first + 49}"
    assert lines_held(log) <= 3 * PAGE
    while not log.is_whole:
        log.scroll_to(0)
        caught_up(log)
    assert texts(log) == numbered(1, 2000)


def test_following_keeps_the_start_of_a_traceback_that_other_output_has_interrupted(stored):
    log = stored.open()
    stored.write(numbered(1, PAGE - 10))
    stored.write(traceback()[:3], stream="err")
    for first in range(1, 180, 20):
        caught_up(log)
        stored.write(numbered(first, first + 19))
    caught_up(log)
    stored.write(traceback()[3:], stream="err")
    failures = [row.text for row in caught_up(log).rows if row.line["stream"] == "err"]
    assert failures == ["ValueError: no ball  game.py:3"]


def test_lines_that_come_one_by_one_share_their_names(stored):
    log = stored.open()
    for line in numbered(1, 20):
        stored.write([line])
        caught_up(log)
    names = [[*row.line, row.line["process"], row.line["stream"]] for row in log.rows[1:]]
    assert len({id(name) for each in names for name in each}) == len(names[0])


@pytest.mark.slow
def test_very_long_lines_are_kept_by_their_size(stored):
    stored.write([f"{number} " + "x" * 60_000 for number in range(600)])
    log = stored.open()
    while not screen(log)[0].startswith("0 "):
        log.scroll_to(0)
        caught_up(log)
    assert lines_held(log) < 300


def test_the_merged_log_is_in_the_order_of_time(stored):
    for number in range(1, 1200, 10):
        stored.write(numbered(number, number + 9), stored.names[number // 10 % 2])
    log = stored.open(None)
    while not log.is_whole:
        log.scroll_to(0)
        caught_up(log)
    assert texts(log) == numbered(1, 1200)


def test_a_filter_that_hides_nearly_all_reads_the_whole_log_in_bounded_memory(stored):
    stored.write(["ERROR first", *traceback(), "WARNING second", *numbered(1, 20_000)])
    stored.write(["note"], stream="fleet")
    stored.write(["WARNING third"], stream="err")
    log = stored.open()
    failure = "ValueError: no ball  game.py:3"
    log.choose(Filter(Level.WARNING))
    wanted = ["ERROR first", failure, "WARNING second", "note", "WARNING third"]
    assert texts(caught_up(log)) == wanted
    assert lines_held(log) < 10_000
    log.choose(Filter(Level.FAILURE, frozenset({"out", "err"})))
    assert texts(caught_up(log)) == [failure]


@pytest.mark.slow
def test_long_failures_that_alternate_are_counted_in_bounded_memory(stored):
    frames = [f'  File "game.py", line {number}, in play' for number in range(150)]
    for kind in ("KeyError", "OSError") * 60:
        stored.write([traceback()[0], *frames, f"{kind}: 7"])
    log = stored.open()
    assert [row.fold.count for row in log.rows] == [60, 60]
    assert lines_held(log) < 9000


def test_the_place_outlasts_a_filter_that_hides_everything_and_a_rest(stored):
    stored.write(numbered(1, 3000))
    log = stored.open()
    log.scroll_to(30)
    reading = screen(caught_up(log))
    log.choose(Filter(streams=frozenset({"err"})))
    assert texts(caught_up(log)) == []
    assert log.is_whole
    log.choose(Filter())
    assert screen(caught_up(log)) == reading
    log.rest()
    assert lines_held(log) == 1
    assert screen(caught_up(log)) == reading


@pytest.mark.parametrize("process", ["game", None])
def test_search_goes_through_the_stored_log_and_into_folded_failures(stored, process):
    stored.write(["INFO a Needle", *numbered(1, 2000)])
    stored.write(numbered(1, 600), "server")
    stored.write([*traceback("needle"), *numbered(2001, 4000), "needle 3", *numbered(1, 900)])
    log = stored.open(process)
    found = ["INFO a Needle", "ValueError: needle", "needle 3"]
    assert sought(log, "needle") == found[2]
    assert [sought(log, "needle") for _ in range(3)] == found
    assert [sought(log, "needle", backwards=True) for _ in range(3)] == [*found[1::-1], found[2]]
    assert sought(log, "thimble") == found[2]
    assert log.remark == "No match"


def test_search_finds_what_only_one_repeat_says(stored):
    for port in (50001, 50002, 50003):
        stored.write(traceback(f"port {port} is taken"))
    log = stored.open()
    assert len(log.rows) == 1
    assert sought(log, "50002") == "ValueError: port 50002 is taken"


def test_search_passes_over_what_the_filter_hides(stored):
    stored.write(["ERROR line 0", *numbered(1, 3000), "ERROR line 3001"])
    stored.write(["ERROR line on err"], stream="err")
    log = stored.open()
    log.choose(Filter(Level.ERROR, frozenset({"out"})))
    caught_up(log)
    wanted = ["ERROR line 3001", "ERROR line 0", "ERROR line 3001"]
    assert [sought(log, "line") for _ in range(3)] == wanted


def test_next_and_previous_failure_pass_over_repeats_and_go_round(stored):
    for message in ("first", "second", "third"):
        stored.write([*traceback(message) * 3, *(f"INFO {line}" for line in numbered(1, 1500))])
    log = stored.open()

    def message(backwards):
        return sought(log, None, backwards).split()[1]

    assert [message(True) for _ in range(4)] == ["third", "second", "first", "third"]
    assert [message(False) for _ in range(3)] == ["first", "second", "third"]


def test_reveal_unfolds_the_failure_at_a_time_or_else_shows_that_time(stored):
    stored.write([*traceback("early"), *numbered(1, 1000)])
    quiet = stored.write(numbered(1001, 2000), after=60)
    time = stored.write(traceback(), stream="err", after=60)
    stored.write(numbered(2001, 4000))
    log = stored.open()
    log.choose(Filter(streams=frozenset({"out"})))
    reveal(log, time[:19] + "Z")
    assert screen(caught_up(log))[1:8] == ["ValueError: no ball  game.py:3", *traceback()]
    reveal(log, quiet)
    assert caught_up(log).current.text == "line 1001"


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_whatever_the_user_does_no_line_is_shown_twice_or_out_of_order(stored, seed):
    chance = random.Random(seed)

    def write():
        for _ in range(chance.choice([1, 5, 40])):
            lines = chance.choice([traceback(), traceback() * 9, numbered(1, 300), ["ERROR bad"]])
            stored.write(lines, chance.choice(stored.names), chance.choice(["out", "err"]))
        log.wake()

    def either():
        return chance.random() < 0.5

    log = stored.open(chance.choice(["game", None]))
    actions = [
        write,
        lambda: log.scroll_to(log.top + chance.randint(-400, 400)),
        lambda: log.scroll_to(log.top + chance.randint(-400, 400)),
        lambda: log.rows and log.toggle(chance.choice(log.rows)),
        lambda: log.choose(Filter(chance.choice([Level.DEBUG, *Level]))),
        lambda: seek(log, chance.choice([None, "ball", "line 77", "absent"]), either()),
        lambda: chance.choice([log.follow, log.go_to_start, log.rest, log.stop_seeking])(),
    ]
    for _ in range(120):
        chance.choice(actions)()
        for _ in range(chance.randrange(6)):
            if errand := log.errand():
                answer = errand.fetch()
                if chance.random() < 0.2:  # while the answer is on its way
                    chance.choice(actions)()
                errand.take(answer)
        assert len({row.key for row in log.rows}) == len(log.rows)
        times = [row.line["time"] for row in log.rows]
        assert times == sorted(times)
        assert 0 <= log.top <= log.last_top
    log.choose(Filter())
    log.follow()
    stored.write(["INFO the end"])
    assert screen(caught_up(log))[-1] == "INFO the end"


def test_leaving_for_another_place_shows_the_start_of_the_lines_again(stored):
    time = stored.write([*traceback(), "." * 900 + "needle"])
    log = stored.open()
    for leave in (log.follow, log.go_to_start, lambda: reveal(log, time)):
        log.left = 6000
        leave()
        assert caught_up(log).left == 0
    log.left = 6000
    sought(log, None)
    assert log.left == 0


def test_reveal_tells_failures_of_the_same_moment_apart(stored):
    kinds = ["KeyError", "OSError", "TypeError"]
    time = stored.write([line for kind in kinds for line in traceback(kind=kind)])
    log = stored.open()
    for kind in kinds:
        parser = Parser()
        [failure] = parser.feed("\n".join([*traceback(kind=kind), ""]).encode()) + parser.close()
        reveal(log, time, fingerprint(failure))
        assert caught_up(log).current.text.startswith(kind)
