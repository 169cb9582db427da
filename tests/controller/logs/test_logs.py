"""Stored logs are paged and searched in both directions, in one order."""

import random
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import pytest

from rlfleet.controller.connection import ControllerError
from rlfleet.controller.logs import finding
from rlfleet.controller.logs.cursors import cursor_at
from rlfleet.controller.logs.pages import log_folder, page_before, read_page
from rlfleet.launchers.agent import journal
from rlfleet.launchers.agent.output import stamp
from tests.fleets import CLIENT_ALONE

NAMES = ["server", "b", "a"]
NOON = 1_767_355_200
FRAME = '  File "train.py", line 3, in <module>\n    step()\n'
TRACEBACK = f"Traceback (most recent call last):\n{FRAME}ValueError: no\n"
DURING = "\nDuring handling of the above exception, another exception occurred:\n\n"


class Run:
    def __init__(self, folder):
        self.folder = folder

    def journal(self, name, limit=10**9, segment_size=10**6):
        return closing(journal.Journal(log_folder(self.folder, name), limit, segment_size))

    def write(self, name, second, text, stream="out", attempt=1):
        with self.journal(name) as log:
            log.append(stamp(text.encode(), NOON + second, attempt, stream))

    def page(self, cursor=None, names=NAMES, **keys):
        return read_page(self.folder, names, cursor, None, **keys)

    def forwards(self, cursor=None, limit=None, names=NAMES):
        page, lines = {"more": True, "cursor": cursor}, []
        while page["more"]:
            page = self.page(page["cursor"], names, limit=limit)
            lines += page["lines"]
        return lines

    def backwards(self, before="end", limit=None, names=NAMES):
        lines = []
        while before:
            page = page_before(self.folder, names, before, limit)
            lines, before = page["lines"] + lines, page["earlier"]
        return lines

    def finds(self, text=None, backwards=False, cursor=None):
        found = []
        while True:
            answer = finding.find_line(self.folder, NAMES, cursor, text, backwards)
            if answer["line"]:
                assert self.page(answer["cursor"], limit=1)["lines"] == [answer["line"]]
                found.append(answer["line"])
            if not (cursor := answer["onward"]):
                return found


@pytest.fixture
def run(tmp_path):
    return Run(tmp_path / "0007")


def scatter(run, chance):
    """Equal times, long lines, gaps, rotation and damage."""
    for name in NAMES:
        second = 0
        with run.journal(name, chance.choice([9000, 10**9]), chance.choice([300, 3000])) as log:
            for number in range(chance.choice([0, 1, 80, 80, 80])):
                second += chance.choice([0, 0, 0, 1])
                if chance.random() < 0.03:
                    log.append(b"\0\0damage\n")
                text = f"{name}{number} {'x' * chance.choice([0] * 20 + [5000])}\n"
                log.append(stamp(text.encode(), NOON + second, 1, "out"))
                if chance.random() < 0.05:
                    log.skip_to(log.end + chance.choice([1, 2, 500]))


def texts(lines):
    return [line["text"] for line in lines]


@pytest.mark.parametrize("seed", range(6))
def test_every_way_of_paging_gives_every_line_once_in_one_order(run, seed):
    chance = random.Random(seed)
    scatter(run, chance)
    names = NAMES if seed % 4 else NAMES[:1]
    lines = run.forwards(names=names)
    places = [(line["time"], NAMES.index(line["process"]), line["offset"]) for line in lines]
    assert places == sorted(set(places))
    files = [path for name in names for path in log_folder(run.folder, name).glob("*.log")]
    stored = sum(path.read_bytes().count(b"\n") for path in files)
    assert stored == sum(line["stream"] != "fleet" for line in lines)

    for limit in (1, 7, None):
        assert run.forwards(None, limit, names) == run.backwards("end", limit, names) == lines
    for index, line in enumerate(lines):
        if line["stream"] == "fleet" or line["text"][0] == "\0" or chance.random() < 0.1:
            cursor = cursor_at(line, "0007")
            page = run.page(cursor, names)
            assert page["lines"] == lines[index:]
            assert bool(page["earlier"]) == bool(index)
            assert run.backwards(cursor, None, names) == lines[:index]
    for second in range(0, 30, 3):
        at = datetime.fromtimestamp(NOON + second, UTC)
        later = [line for line in lines if datetime.fromisoformat(line["time"]) >= at]
        assert run.page(None, names, at=at)["lines"] == later


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("patience", [0, 60])
def test_a_search_meets_the_lines_in_the_order_of_the_pages(run, seed, patience, monkeypatch):
    monkeypatch.setattr(finding, "_PATIENCE", patience)
    scatter(run, random.Random(seed))
    for text in ("7 ", "missing", "out"):
        having = [line for line in run.forwards() if text in line["text"]]
        assert run.finds(text) == having
        assert run.finds(text, backwards=True) == having[::-1]


def test_a_page_before_a_cursor_leads_both_ways(run):
    run.write("a", 0, "1\n2\n3\n4\n5\n")
    last = page_before(run.folder, NAMES, "end", 2)
    middle = page_before(run.folder, NAMES, last["earlier"], 2)
    assert (texts(last["lines"]), last["more"]) == (["4", "5"], False)
    assert (texts(middle["lines"]), middle["more"]) == (["2", "3"], True)
    assert texts(run.forwards(middle["cursor"])) == ["4", "5"]


def test_lines_that_arrive_late_lie_after_an_old_cursor_and_in_place_for_a_new_one(run):
    run.write("a", 0, "first\n")
    run.write("b", 2, "third\n")
    page = page_before(run.folder, NAMES, "end", 1)
    run.write("a", 1, "second\n")
    assert texts(run.forwards(page["cursor"])) == ["second"]
    assert texts(run.backwards(page["earlier"])) == ["first"]
    assert texts(run.backwards(limit=1)) == ["first", "second", "third"]


def test_a_clock_that_is_set_back_loses_and_repeats_nothing(run):
    for second in (5, 6, 1, 2):
        run.write("a", second, f"a{second}\n")
        run.write("b", second + 0.5, f"b{second}\n")
    for lines in (run.forwards(limit=1), run.backwards(limit=1)):
        assert len(lines) == 8
        assert [text for text in texts(lines) if "a" in text] == ["a5", "a6", "a1", "a2"]


def test_a_reader_that_rotation_overtook_is_told_how_much_it_missed(run):
    line = stamp(b"x" * 68 + b"\n", NOON, 1, "out")
    with run.journal("a", limit=300, segment_size=100) as log:
        log.append(line)
        page = run.page()
        for _ in range(9):
            log.append(line)
    missed, whole = run.page(page["cursor"])["lines"][0], run.page()["lines"][0]
    assert (missed["text"][:9], whole["text"][:9]) == ("600 bytes", "700 bytes")
    assert missed["offset"] == whole["offset"] == 699


def test_a_half_written_line_is_not_there_yet(run):
    run.write("a", 0, "whole\n")
    with next(log_folder(run.folder, "a").iterdir()).open("ab", buffering=0) as file:
        file.write(stamp(b"half\n", NOON, 1, "out")[:-1])
        page = page_before(run.folder, NAMES, "end", None)
        file.write(b"\n")
    assert texts(page["lines"]) == ["whole"]
    assert texts(run.forwards(page["cursor"])) == ["half"]


@pytest.mark.parametrize("before", ['["0006", {"a": 0}]', '["0007", {"a": 1e999}]', "[" * 10**4])
def test_a_cursor_that_is_not_of_this_run_counts_as_its_end(run, before):
    run.write("a", 0, "one\ntwo\n")
    page = page_before(run.folder, NAMES, before, 1)
    assert (page["reset"], texts(page["lines"])) == (True, ["two"])


def test_a_followed_file_is_named(run):
    run.write("a", 0, "hello\n", stream="file:My%20Player.log")
    [line] = run.forwards()
    assert (line["stream"], line["file"], line["text"]) == ("file", "My Player.log", "hello")


def test_a_search_ignores_case_and_colour_and_includes_its_line_only_forwards(run):
    run.write("a", 0, "GRÖSSE \x1b[31mzwei\x1b[0m\nnothing\ngröße Zwei\n")
    first, last = run.finds("Größe zwei")
    assert run.finds("zwei", cursor=cursor_at(last, "0007")) == [last]
    assert run.finds("zwei", backwards=True, cursor=cursor_at(last, "0007")) == [first]


def test_a_search_that_is_out_of_time_says_where_to_go_on(run, monkeypatch):
    monkeypatch.setattr(finding, "_PATIENCE", 0)
    run.write("a", 0, "hay\n" * 5000 + "needle\n")
    answer = finding.find_line(run.folder, NAMES, None, "needle", False)
    assert answer["line"] is None
    assert texts(run.finds("needle", cursor=answer["onward"])) == ["needle"]


def test_each_failure_is_found_once_at_its_first_line_from_either_side(run):
    long = TRACEBACK.replace(FRAME, FRAME * 400)
    for second, text in enumerate([TRACEBACK, long + DURING + TRACEBACK, TRACEBACK]):
        for line in text.splitlines(keepends=True)[:2]:
            run.write("a", second, line, "err")
            run.write("a", second, "the other stream goes on\n")
        run.write("a", second, text.split("\n", 2)[2], "err")
        run.write("a", second, "step\n" * 700, "err")
    run.write("b", 0.5, TRACEBACK, "file:Player.log")
    found = run.finds()
    assert [(line["process"], line["time"][17:21]) for line in found] == [
        ("a", "00.0"),
        ("b", "00.5"),
        ("a", "01.0"),
        ("a", "02.0"),
    ]
    assert set(texts(found)) == {"Traceback (most recent call last):"}
    assert run.finds(backwards=True) == found[::-1]


@pytest.mark.shared_home
def test_the_api_pages_and_searches_a_real_run(fleets):
    fleet = fleets.write(CLIENT_ALONE, client="print('hello'); raise ValueError('no')")
    api, path = fleets.connection, fleet.path
    nothing = {"lines": [], "cursor": "", "more": False, "reset": False, "earlier": None}
    assert api.logs(path, before="end") == nothing
    assert api.find(path, None, None) == {"line": None, "cursor": None, "onward": None}
    fleet.start(auto_restart=False)
    fleet.wait_for_output("game", "ValueError: no")
    run = Path(fleet.stop()["run_dir"]).name
    lines = fleet.lines()

    last = api.logs(path, "game", before="end", limit=2)
    assert api.logs(path, before=last["earlier"])["lines"] + last["lines"] == lines
    hello = api.find(path, None, "end", text="HELLO", backwards=True)
    assert api.logs(path, cursor=hello["cursor"], limit=1)["lines"] == [hello["line"]]
    failure = api.find(path, "game", cursor_at(lines[0], run))["line"]
    assert failure["text"] == "Traceback (most recent call last):"
    in_tokyo = datetime.fromisoformat(failure["time"]).astimezone(timezone(timedelta(hours=9)))
    later = [line for line in lines if line["time"] >= failure["time"]]
    for at in (failure["time"], failure["time"][:-1], in_tokyo.isoformat()):
        assert api.logs(path, at=at)["lines"] == later

    for keys, complaint in [
        ({"at": "noon"}, "at: "),
        ({"at": "0001-01-01T00:00:00+09:00"}, "out of range"),
        ({"limit": 0}, "limit: "),
        ({"before": "end", "tail": 1}, "takes no"),
    ]:
        with pytest.raises(ControllerError, match=complaint):
            api.logs(path, **keys)
