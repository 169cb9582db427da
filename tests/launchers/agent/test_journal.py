"""Journals and the spools that are made of them."""

from contextlib import closing

import pytest

from rlfleet.launchers.agent import journal
from rlfleet.launchers.agent import spool as spooling
from rlfleet.launchers.agent.journal import Journal
from rlfleet.launchers.agent.spool import Spans, Spool

LINES = [b"line %04d\n" % number for number in range(1000)]  # ten bytes each


def fill(folder, limit=10**6):
    with closing(Journal(folder, limit, segment_size=500)) as writer:
        for line in LINES:
            writer.append(line)


def read_all(folder, offset=0):
    first, found = None, b""
    while True:
        offset, lines = journal.read(folder, offset, 64)
        first = offset if first is None else first
        if not lines:
            return first, found
        offset, found = offset + len(lines), found + lines


def test_lines_are_read_back_across_segments_from_any_offset(tmp_path):
    fill(tmp_path)
    assert len(journal.segments(tmp_path)) == 20
    assert read_all(tmp_path) == (0, b"".join(LINES))
    assert read_all(tmp_path, 4990) == (4990, b"".join(LINES[499:]))


def test_past_the_limit_the_oldest_lines_go_and_the_offsets_count_them(tmp_path):
    fill(tmp_path, limit=2000)
    assert read_all(tmp_path) == (8000, b"".join(LINES[800:]))


def test_lines_that_overhang_a_segment_do_not_take_it_past_the_limit(tmp_path):
    with closing(Journal(tmp_path, 2000, segment_size=500)) as writer:
        for count in (50, 50, 50, 49, 30):
            writer.append(b"".join(LINES[:count]))
            assert sum(file.stat().st_size for file in tmp_path.iterdir()) <= 2000
    assert journal.segments(tmp_path) == [500, 1000, 1500]


def test_a_line_torn_by_a_kill_is_neither_read_nor_kept(tmp_path):
    fill(tmp_path)
    with max(tmp_path.iterdir()).open("ab") as file:
        file.write(b"line 10")
    assert read_all(tmp_path, 9990)[1] == LINES[-1]
    with closing(Journal(tmp_path, 10**6, 500)) as writer:
        assert writer.end == 10_000
        writer.append(b"next\n")
    assert read_all(tmp_path, 9990)[1] == LINES[-1] + b"next\n"


def test_a_gap_outlives_the_writer(tmp_path):
    with closing(Journal(tmp_path, 10**6, 500)) as writer:
        writer.append(b"a\n")
        for offset in range(10, 101, 10):
            writer.skip_to(offset)
    assert journal.segments(tmp_path) == [0, 100]
    assert Journal(tmp_path, 10**6, 500).end == 100
    assert journal.read(tmp_path, 2, 64) == (100, b"")


@pytest.mark.parametrize("count", [0, 1, 50, 51, 999, 1000, 5000])
def test_the_tail_has_as_many_lines_as_were_asked_for(tmp_path, count):
    fill(tmp_path)
    assert journal.start_of_tail(tmp_path, count) == max(0, 10_000 - 10 * count)


def test_a_spool_sends_again_what_was_not_confirmed_and_drops_what_was(tmp_path):
    with closing(Spool(tmp_path, limit=4000, stored=0)) as spool:
        for line in LINES[:250]:
            spool.write(line)
        chunk = spool.next_chunk()
        assert chunk == (0, b"".join(LINES[:100]))
        assert spool.next_chunk() is None
        spool.forget_chunk()
        assert spool.next_chunk() == chunk
        spool.confirm(1000)
        assert journal.segments(tmp_path) == [1000, 2000]
        assert spool.next_chunk()[0] == 1000


def test_a_span_is_read_up_to_its_end_and_past_what_was_dropped_meanwhile(tmp_path):
    read_chunk = Spans().first_chunk
    with closing(Spool(tmp_path, limit=4000, stored=0)) as spool:
        spool.write(LINES[0])
        first = spool.next_span()
        assert spool.next_span() is None
        spool.write(LINES[1])
        assert read_chunk(*first) == (0, LINES[0])
        for line in LINES[2:]:
            spool.write(line)
        assert read_chunk(*first) == (10, b"")
        spool.confirm(10)
        assert read_chunk(*spool.next_span()) == (6000, b"".join(LINES[600:700]))


@pytest.mark.parametrize(
    ("spoilt", "rest"), [([0], 1000), ([0, 1000], 2000), ([0, 1000, 2000], 2500)]
)
def test_what_stays_unreadable_becomes_a_gap(tmp_path, monkeypatch, caplog, spoilt, rest):
    gaps = []
    with closing(Spool(tmp_path, limit=4000, stored=0, on_gap=gaps.append)) as spool:
        for line in LINES[:250]:
            spool.write(line)
    for start in spoilt:
        (segment := tmp_path / f"{start:015}.log").unlink()
        segment.mkdir()
    monkeypatch.setattr(spooling, "_PATIENCE", 3600)
    assert (spool.next_chunk(), spool.next_chunk(), gaps) == (None, None, [])
    monkeypatch.setattr(spooling, "_PATIENCE", 0)
    assert spool.next_chunk() == (rest, b"".join(LINES[:250])[rest : rest + 1000])
    assert (gaps, caplog.text.count("Cannot read")) == ([rest], 1)


def test_a_segment_that_is_unreadable_for_a_moment_loses_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(spooling, "_PATIENCE", 3600)
    with closing(Spool(tmp_path / "spool", limit=4000, stored=0)) as spool:
        spool.write(LINES[0])
    [segment] = (tmp_path / "spool").iterdir()
    aside = segment.rename(tmp_path / "aside")
    segment.mkdir()
    assert spool.next_chunk() is None
    segment.rmdir()
    aside.rename(segment)
    assert spool.next_chunk() == (0, LINES[0])


def test_a_spool_that_lost_its_files_carries_on_after_what_is_stored(tmp_path):
    with closing(Spool(tmp_path, limit=4000, stored=700)) as spool:
        spool.write(b"a\n")
        assert spool.next_chunk() == (700, b"a\n")


def test_what_the_disk_refuses_becomes_a_gap(tmp_path):
    (tmp_path / "spool").write_text("a file is in the way")
    gaps = []
    with closing(Spool(tmp_path / "spool", limit=4000, stored=0, on_gap=gaps.append)) as spool:
        spool.write(b"lost\n")
        assert spool.next_chunk() == (5, b"")
        spool.confirm(5)
        (tmp_path / "spool").unlink()
        spool.write(b"kept\n")
        assert spool.next_chunk() == (5, b"kept\n")
    assert gaps == [5]


def test_what_the_disk_refuses_is_held_up_to_a_limit_and_written_once_there_is_room(tmp_path):
    folder = tmp_path / "spool"
    folder.write_text("a file is in the way")
    with closing(Spool(folder, limit=4000, stored=0, memory=20)) as spool:
        spool.write(LINES[0])
        assert spool.next_chunk() == (0, LINES[0])
        spool.write(LINES[1])
        spool.confirm(10)
        spool.write(LINES[2])
        assert spool.next_chunk() == (10, LINES[1] + LINES[2])
        spool.forget_chunk()
        spool.write(LINES[3])  # one too many
        spool.write(LINES[4])
        assert not spool.write_what_is_held()
        assert spool.next_chunk() == (40, LINES[4])
        folder.unlink()
        assert spool.write_what_is_held()
    assert journal.read(folder, 0, 100) == (40, LINES[4])
