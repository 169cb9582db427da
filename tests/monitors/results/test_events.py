"""Reading TensorBoard's event files."""

import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tensorboardX.proto.summary_pb2 import Summary, SummaryMetadata
from tensorboardX.proto.tensor_pb2 import TensorProto

from rlfleet.monitors.results.events import EventReader
from rlfleet.monitors.results.json_lines import JsonReader
from rlfleet.monitors.results.reader import RECORD_LIMIT
from rlfleet.monitors.results.table import TableReader
from tests.monitors.results.samples import event, head, read, record, scalars

FIRST, SECOND, THIRD = (scalars(step, {"x": step}) for step in (1, 2, 3))
OUTER = [(1, {"x": 1}), (3, {"x": 3})]


def tensor(tag, plugin="", **fields):
    metadata = SummaryMetadata(plugin_data={"plugin_name": plugin})
    return Summary.Value(tag=tag, tensor=TensorProto(**fields), metadata=metadata)


@pytest.mark.parametrize("piece", [1, 7, None])
def test_scalars_of_both_encodings_are_read_and_nothing_else(piece):
    data = scalars(0, {"zero": 0, "nan": float("nan")}) + scalars(-1, {"größe": 2})
    data += event(
        2**40,
        tensor("packed", "scalars", dtype="DT_FLOAT", tensor_content=struct.pack("<f", 0.5)),
        tensor("listed", dtype="DT_DOUBLE", double_val=[0.1]),
        tensor("text", "text", dtype="DT_STRING", string_val=[b"hello"]),
        tensor("settings", "hparams", dtype="DT_FLOAT", float_val=[0]),
        tensor("vector", dtype="DT_FLOAT", float_val=[1], tensor_shape={"dim": [{"size": 9}]}),
        Summary.Value(tag="histogram", histo={"min": 1}),
        Summary.Value(tag="last", simple_value=3),
    )

    assert read(EventReader, data, piece) == (
        [
            (0, {"zero": 0, "nan": None}),
            (-1, {"größe": 2}),
            (2**40, {"packed": 0.5, "listed": 0.1, "last": 3}),
        ],
        {},
    )


def test_cloning_ends_instead_of_falling_to_zero_and_a_resume_keeps_every_point():
    data = b"".join(
        scalars(step, {"Environment/Cumulative Reward": 0, "Losses/Pretraining Loss": loss})
        for step, loss in [(10, 0.5), (20, 0), (20, 0), (10, 0.25)]
    )

    assert read(EventReader, data)[0] == [
        (10, {"reward": 0, "bc_loss": 0.5}),
        (20, {"reward": 0}),
        (20, {"reward": 0}),
        (10, {"reward": 0, "bc_loss": 0.25}),
    ]


def test_half_a_row_of_tune_waits_for_its_real_step():
    reward = scalars(1, {"ray/tune/env_runners/episode_return_mean": 17})
    steps = scalars(1, {"ray/tune/num_env_steps_sampled_lifetime": 400})
    reader = EventReader()

    assert reader.feed(reward + steps[:9]) + reader.catch_up() == []
    assert reader.feed(steps[9:]) + reader.catch_up() == [
        (400, {"reward": 17, "num_env_steps_sampled_lifetime": 400})
    ]
    assert reader.feed(scalars(1, {"ray/tune/late": 1})) + reader.catch_up() == [(400, {"late": 1})]


@pytest.mark.parametrize("piece", [5, None])
@pytest.mark.parametrize(
    "damage",
    [
        SECOND[:-6] + b"?" + SECOND[-5:],
        b"?" + SECOND[1:],
        SECOND[:20],
        bytes(300),
        head(2**62),
        b"\xff" * 8 + b"junk" * 9,
    ],
    ids=["value", "length", "cut", "zeros", "huge length", "junk"],
)
def test_damage_costs_only_its_own_record(damage, piece):
    assert read(EventReader, FIRST + damage + THIRD, piece) == (OUTER, {"a damaged stretch": 1})


def test_a_cut_tail_and_a_record_that_is_no_event_are_told():
    rows, flaws = read(EventReader, FIRST + record(b"\xff") + THIRD + SECOND[:-1])

    assert rows == OUTER
    assert list(flaws) == ["a record that is no event", "a last record that is cut short"]


def test_a_film_is_passed_over_without_being_held():
    reader, megabyte = EventReader(), bytes(2**20)
    rows = reader.feed(FIRST + head(2 * RECORD_LIMIT))
    for _ in range(2 * RECORD_LIMIT // len(megabyte)):
        rows += reader.feed(megabyte)
        assert not reader.tail

    assert rows + reader.feed(b"sum!" + THIRD) + reader.finish() == OUTER


@settings(max_examples=60, deadline=None)
@given(
    st.lists(
        st.binary(max_size=9)
        | st.sampled_from([FIRST, b'{"step": 1e999, "a": 1}\n', b"a;step\n", b'1,5;"', b"\r\n"])
    ).map(b"".join),
    st.integers(1, 9),
)
def test_the_size_of_the_pieces_changes_nothing_whatever_they_hold(data, piece):
    for kind in (EventReader, JsonReader, TableReader):
        assert read(kind, b"###" + data, piece)[0] == read(kind, b"###" + data)[0]
