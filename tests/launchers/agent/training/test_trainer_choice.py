"""A tree's curves come from one trainer at a time."""

from rlfleet.launchers.agent.training.trainer_choice import TrainerChoice


def drawn(**moments):
    choice = TrainerChoice()
    results = sorted((moment, name) for name, own in moments.items() for moment in own)
    rows = (choice.admit(name, f"{name}{at}".encode(), 10, at) for at, name in results)
    return [row.decode() for some in rows for row in some]


def test_a_trial_beside_the_first_is_left_out_even_if_it_is_much_faster():
    assert drawn(a=[10, 20, 35, 45], b=range(11, 50)) == ["a10", "a20", "a35", "a45"]


def test_a_trainer_that_takes_over_is_drawn_from_its_first_result():
    assert drawn(a=[10, 20], b=[30, 40, 55, 60]) == ["a10", "a20", "b30", "b40", "b55", "b60"]
