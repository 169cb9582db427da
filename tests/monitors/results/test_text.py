"""Reading results that are stored as text."""

import pytest

from rlfleet.monitors.results.json_lines import JsonReader
from rlfleet.monitors.results.reader import RECORD_LIMIT
from rlfleet.monitors.results.table import TableReader
from tests.monitors.results.samples import read

CLEAN = """\
episode_reward_mean,training_iteration,done,hist,größe
nan,1,False,"[1.0,
 2.5]",
17.136,100000,True,[],1234.5
"""
GERMAN = """\
episode_reward_mean;training_iteration;done;hist;größe
#ZAHL!;1;FALSCH;"[1.0,\n 2.5]";\r
17,136;1,00E+05;WAHR;[];1.234,5\r
;;;;\r
"""
ROWS = [
    (1, {"reward": None, "training_iteration": 1}),
    (100000, {"reward": 17.136, "training_iteration": 100000, "größe": 1234.5}),
]
SAVED = {
    "clean": CLEAN.encode(),
    "with a mark and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "English": CLEAN.replace("nan", "#NUM!")
    .replace("True", "TRUE")
    .replace("100000", '"100,000"')
    .encode("cp1252"),
    "German": GERMAN.encode("cp1252"),
    "declared": f"sep=;\r\n{GERMAN}".encode(),
    "with a title": f"Run 3, the good one\r\n\r\n{GERMAN}".encode(),
    "Unicode text": GERMAN.replace(";", "\t").encode("utf-16"),
    "with a tidied header": CLEAN.replace("episode_reward_mean", "Episode Reward Mean")
    .replace("training_iteration", "TRAINING_ITERATION")
    .encode(),
    "big-endian": f"\ufeff{CLEAN}".encode("utf-16-be"),
}


@pytest.mark.parametrize("piece", [1, None])
@pytest.mark.parametrize("saved", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(saved, piece):
    assert read(TableReader, SAVED[saved], piece) == (ROWS, {})


def test_a_point_means_thousands_only_in_a_count_beside_decimal_commas():
    assert read(TableReader, b"step;x\n1;1.200\n") == ([(1, {"x": 1.2})], {})
    assert read(TableReader, b"step;x;y\n1.200;0,5;1.200\n") == (
        [(1200, {"x": 0.5, "y": 1.2})],
        {"took a number like 1.234 for a fraction, not for thousands": 1},
    )


def test_a_header_that_needs_no_respelling_keeps_its_names():
    assert read(TableReader, b"Wall time,Step\n5,1\n") == ([(1, {"Wall time": 5})], {})


def test_a_total_is_no_point():
    assert read(TableReader, b"x,step\n1,2\nTotal,2\n") == (
        [(2, {"x": 1})],
        {"a row with a label, such as a total": 1},
    )


def test_a_new_header_brings_new_columns():
    assert read(TableReader, b"step,x\n1,2\nstep,y,x\n2,3,4\n") == (
        [(1, {"x": 2}), (2, {"y": 3, "x": 4})],
        {},
    )


def test_shifted_columns_of_a_resumed_trial_are_not_misread():
    rows, flaws = read(TableReader, b"step,x,hostname,a/z\n1,2,pc,3\n2,4,pc,99,5\n3,9,6,pc,7\n")

    assert rows == [(1, {"x": 2, "a/z": 3}), (2, {"x": 4})]
    assert flaws == {"the later cells of a row that does not fit the header": 2}


@pytest.mark.parametrize(
    ("data", "rows"),
    [
        (b"step,x,y\n2,3.2", []),
        (b'step,x,y\n2,3,"[1,', []),
        (b"x,step\n3,40", []),
        (b"step,x,y\n2,3,4.", [(2, {"x": 3})]),
    ],
)
def test_no_cell_that_may_be_half_written_is_drawn(data, rows):
    assert TableReader().feed(data) == []
    found, flaws = read(TableReader, data)
    assert found == rows
    assert flaws


def test_a_cell_may_hold_a_long_list():
    data = b'step,hist,x\n1,"[%s]",2\n' % (b"1.0, " * 50_000)

    assert read(TableReader, data) == ([(1, {"x": 2})], {})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_results_may_have_nan_and_gain_keys(encoding):
    text = (
        '{"episode_reward_mean": NaN, "timesteps_total": 1, "config": {"lr": 1}}\r\n\r\n'
        '{"episode_reward_mean": 2, "timesteps_total": 2, "info": {"loss": 3}}'
    )

    assert read(JsonReader, text.encode(encoding), 3) == (
        [
            (1, {"reward": None, "timesteps_total": 1}),
            (2, {"reward": 2, "timesteps_total": 2, "info/loss": 3}),
        ],
        {},
    )


def test_numbers_in_quotes_are_numbers():
    text = (
        b'{"episode_reward_mean": "null", "timesteps_total": "7", "info": {"loss": "1e-3"},'
        b' "experiment_tag": "0", "trial_id": "00001", "node_ip": "127.0.0.1"}\n'
    )

    assert read(JsonReader, text) == (
        [(7, {"reward": None, "timesteps_total": 7, "info/loss": 0.001})],
        {},
    )


def test_a_killed_writer_costs_only_its_half_line():
    half = b'{"step": 1, "info": {"step": 7, "x": 7}'
    rows, flaws = read(JsonReader, half + b'{"step": 2, "x": 2}\n[1]\n' + half)

    assert rows == [(2, {"x": 2})]
    assert flaws == {
        "a line that is not one whole JSON object": 2,
        "the last line, which is half written": 1,
    }


def test_an_endless_line_is_not_held():
    reader = JsonReader()
    for _ in range(3):
        reader.feed(b"[" * (RECORD_LIMIT // 2 + 1))
        assert len(reader.text) <= RECORD_LIMIT

    assert reader.feed(b']\n{"step": 1, "x": 2}\n') == [(1, {"x": 2})]
    assert reader.flaws == {"left out a line of more than 8 MiB": 1}
