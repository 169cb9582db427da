"""Packing values and masks, with no NumPy."""

import re
import struct
from array import array

import pytest

from rlfleet.client.spaces import (
    Box,
    Dict,
    Discrete,
    Misfit,
    MultiBinary,
    MultiDiscrete,
    Tuple,
    check_allowed,
    leaves,
    mask_of,
    mask_size,
    pack_mask,
    space_from_json,
)

GRID = space_from_json({"type": "box", "shape": [2, 2], "low": 0, "high": [1, 1, 0.1, 1]})
IMAGE = space_from_json({"type": "box", "shape": [4], "dtype": "uint8"})
BRANCHES = MultiDiscrete((3, 2))
NEST = Dict({"move": Tuple((Discrete(3), BRANCHES)), "keys": MultiBinary(2), "aim": Box((1,))})
VALUE = {"move": (2, [0, 1]), "keys": [1, 0], "aim": [0.5]}


def refused(said):
    return pytest.raises(Misfit, match=f"^{re.escape(said)}")


def test_leaves_are_packed_end_to_end_in_the_order_of_their_keys():
    packed = NEST.pack(VALUE, "action")
    assert packed == struct.pack("<f2B3i", 0.5, 1, 0, 2, 0, 1)
    assert (NEST.unpack(packed), NEST.nbytes) == (VALUE, len(packed))
    assert [path for path, _ in leaves(NEST)] == [("aim",), ("keys",), ("move", 0), ("move", 1)]


@pytest.mark.parametrize(
    "value",
    [[1, 0, 1, 1], (True, False, 1, 1.0), array("d", [1, 0, 1, 1]), b"\1\0\1\1", "AQABAQ=="],
    ids=lambda value: type(value).__name__,
)
def test_a_value_may_be_written_in_many_ways(value):
    assert IMAGE.pack(value, "x") == MultiBinary(4).pack(value, "x") == b"\1\0\1\1"


@pytest.mark.parametrize(
    ("space", "value", "said"),
    [
        (GRID, [[0, 0], [0.2, 0]], "x[1][0] is 0.2, outside its bounds of 0 and 0.1"),
        (GRID, [[0, float("nan")], [0, 0]], "x[0][1] is nan"),
        (GRID, [[0, 0], [0]], "x has rows of different lengths"),
        (GRID, [0, 0, 0, 0], "x has shape [4], but must have shape [2, 2]"),
        (Box((2,)), [0, [0]], "x mixes numbers with lists"),
        (Box((2,)), [0, 1e16], "x[1] is 1e+16, but must be a number between"),
        (Box((2,)), [10**400, 0], "x[0] is 1000"),
        (Box((2,)), struct.pack("<2f", 0, float("inf")), "x[1] is inf"),
        (Box((2,)), "AAAAAAAAAAA=", "x is 'AAAAAAAAAAA=', but must have shape [2]"),
        (IMAGE, b"abc", "x has 3 bytes, but must have 4"),
        (IMAGE, "AQAB*AQ==", "x is 'AQAB*AQ==', but must be numbers, or their bytes in base64"),
        (Dict({"image": IMAGE}), {"image": [0, 0, 0, 256]}, 'x["image"][3] is 256'),
        (Discrete(3), 0.5, "x is 0.5, but must be a whole number from 0 to 2"),
        (NEST, {**VALUE, "move": (0, [2, 2])}, 'x["move"][1][1] is 2, but must be a whole number'),
        (NEST, {**VALUE, "move": [0]}, 'x["move"] has length 1, but must have 2 parts'),
        (NEST, {**VALUE, "keys": [0, 2]}, 'x["keys"][1] is 2'),
        (NEST, {**VALUE, "jump": 0}, 'x["jump"] is not in the space'),
        (NEST, {"aim": [0]}, 'x["keys"] is missing'),
        (NEST, [0], "x has shape [1], but must be a dictionary"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_a_misfit_names_the_exact_place(space, value, said):
    with refused(said) as raised:
        space.pack(value, "x")
    assert raised.value.field == "x"


def test_a_value_right_on_a_bound_fits_in_either_precision():
    for tenth in (0.1, array("f", [0.1])[0]):
        assert GRID.pack([[0, 1], [tenth, 1]], "x") == struct.pack("<4f", 0, 1, 0.1, 1)


def test_a_large_box_keeps_one_bound_for_all():
    box = space_from_json({"type": "box", "shape": [1000, 1000], "low": -1})
    assert (box.low, box.nbytes) == ((-1,), 4_000_000)


@pytest.mark.parametrize(
    ("space", "mask", "flags"),
    [
        (Discrete(3), [True, 0, 1.0], "101"),
        (BRANCHES, [1, 0, 0, 0, 1], "10001"),
        (BRANCHES, ([1, 0, 0], array("b", [0, 1])), "10001"),
        (BRANCHES, [None, [0, 1]], "11101"),
        (MultiBinary(2), [0, 1], "1011"),
        (NEST, {"move": ([0, 0, 1], None), "aim": None}, "1111" + "001" + "11111"),
    ],
)
def test_a_mask_has_a_flag_for_each_option(space, mask, flags):
    assert pack_mask(space, mask, "mask") == bytes(map(int, flags))
    assert mask_size(space) == len(flags)


@pytest.mark.parametrize(
    ("space", "mask", "said"),
    [
        (Discrete(3), [0, 0, 0], "mask allows no action"),
        (Discrete(3), [1, 1], "mask has shape [2], but must have shape [3]"),
        (Discrete(3), [1, 0.5, 1], "mask[1] is 0.5"),
        (BRANCHES, [1, 1, 1, 0, 0], "mask allows no action in branch 1"),
        (NEST, {"move": (None, [None, [0, 0]])}, 'mask["move"][1][1] allows no action'),
        (NEST, {"aim": [1]}, 'mask["aim"] is given, but a box'),
        (NEST, {"jump": [1]}, 'mask["jump"] is not in the space'),
    ],
)
def test_a_mask_that_cannot_be_obeyed_is_refused(space, mask, said):
    with refused(said):
        pack_mask(space, mask, "mask")


@pytest.mark.parametrize("flags", [Box((3,)), MultiBinary(3)])
def test_a_mask_in_the_observation_counts_together_with_a_given_one(flags):
    space = Dict({"a": Discrete(2), "action_mask": flags})
    seen = space.pack({"a": 1, "action_mask": [1, 1, 0]}, "observation")
    assert mask_of(space, Discrete(3), seen, None) == b"\1\1\0"
    assert mask_of(space, Discrete(3), seen, [0, 1, 1]) == b"\0\1\0"
    assert mask_of(space, Box((1,)), seen, None) is None
    with refused('action_mask allows no action that observation["action_mask"] allows'):
        mask_of(space, Discrete(3), seen, [0, 0, 1])


@pytest.mark.parametrize(
    ("mask", "said"),
    [
        ({"keys": [0, 1]}, 'action["keys"][0] is 1'),
        ({"move": ([1, 1, 0], None)}, 'action["move"][0] is 2'),
        ({"move": (None, [1, 1, 1, 1, 0])}, 'action["move"][1][1] is 1'),
    ],
)
def test_a_forbidden_action_is_named(mask, said):
    action = NEST.pack(VALUE, "action")
    just_it = {"keys": [1, 0], "move": ([0, 0, 1], [1, 0, 0, 0, 1])}
    check_allowed(NEST, action, pack_mask(NEST, just_it, "mask"))
    with refused(f"{said}, which the mask forbids"):
        check_allowed(NEST, action, pack_mask(NEST, mask, "mask"))


def test_a_lone_number_is_a_value_of_a_box_of_one():
    box = space_from_json({"type": "box", "shape": [1], "low": 0, "high": 1})
    assert box.unpack(box.pack(0.5, "observation")) == [0.5]
    with pytest.raises(Misfit, match="outside its bounds"):
        box.pack(2, "observation")
