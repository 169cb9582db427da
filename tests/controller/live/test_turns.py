"""Who is given the turn for a planned restart."""

import pytest

from rlfleet.controller.live.turns import Turns
from rlfleet.launchers.agent.statement import Launch, ProcessSpec

pytestmark = pytest.mark.portable

SPECS = [
    ProcessSpec(name, "client", "vm", Launch([], "."), group=name[0])
    for name in ("a1", "a2", "a3", "b1")
]


def holders(turns, **said):
    turns.hand_out(SPECS, lambda spec: {"turn": said.get(spec.name)})
    return turns.holders


def test_each_group_has_one_turn_and_the_longest_wait_gets_it():
    turns = Turns()
    assert holders(turns, a2="wanted", a3="wanted", b1="wanted") == {"a2", "b1"}
    assert holders(turns, a1="wanted", a2="wanted", a3="wanted") == {"a2"}
    assert holders(turns, a1="wanted", a2="taken", a3="wanted") == set()
    assert holders(turns, a1="wanted", a3="wanted") == {"a3"}


def test_a_new_controller_honours_a_taken_turn_until_its_host_falls_silent():
    turns = Turns()
    assert holders(turns, a1="wanted", a2="taken") == set()
    assert holders(turns, a1="wanted") == {"a1"}
