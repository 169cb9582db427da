"""Which steps the learner gets, whatever the clients repeat, lose or abandon."""

import itertools
import struct
import tracemalloc

import pytest

from rlfleet.policy.play import Decision, Refusal, Step, Totals, Turn
from rlfleet.policy.serving import experience as module
from rlfleet.policy.serving.experience import MAX_OPEN_EPISODES, Experience
from tests.policy.servers import settings

POLICY = "default_policy"
UNDECIDABLE = b"\xff"
TEAMS = {"red": {"agents": ["r*"]}, "blue": {"agents": ["b*"]}}


class Store(Experience):
    """Its actions count up from 100, so that no two are alike. It remembers what it last saw."""

    def __init__(self, run_dir, batch_size, earlier=None, **keys):
        self.now, self.asked, self.recorded = 0, [], []
        self._actions = itertools.count(100)
        keys = {"algorithm": {"train_batch_size": batch_size, "minibatch_size": 2}, **keys}
        told = settings(run_dir, episode_timeout=60, demonstrations=None, **keys)
        super().__init__(
            told, self._decisions, self.recorded.append, earlier or Totals(), lambda: self.now
        )

    def _decisions(self, policy, questions):
        self.asked.append((policy, questions))
        return [self._decision(question.observation) for question in questions]

    def _decision(self, observation):
        if observation == UNDECIDABLE:
            return Refusal("observation", "observation is too much")
        action = next(self._actions)
        return Decision(action, struct.pack("<f", action), -action, observation[:1])

    def take(self, *fields, **named):
        return self.take_steps([Step(*fields, **named)])[0]

    def play(self, episode, numbers, end=None, **fields):
        """Each observation and reward is the number of its step."""
        steps = [plain(episode, n, end if n == numbers[-1] else None, **fields) for n in numbers]
        return [self.take_steps([step])[0].get("") for step in steps]

    def fragments(self, policy=POLICY):
        batch = self.batches.take(0)
        assert batch.policy == policy
        seen, rewards = iter(batch.observations[:, 0].tolist()), iter(batch.rewards.tolist())
        return [
            ([*itertools.islice(seen, n + 1)], [*itertools.islice(rewards, n)], terminated)
            for n, terminated in zip(batch.lengths, batch.terminated.tolist(), strict=True)
        ]


@pytest.fixture
def store_of(tmp_path):
    return lambda *arguments, **keys: Store(tmp_path, *arguments, **keys)


def plain(episode, number, end=None, **fields):
    return Step(episode, number, {"": Turn(POLICY, bytes([number]), number)}, end, **fields)


def red(seen, reward=0, **fields):
    return Turn("red", None if seen is None else bytes([seen]), reward, **fields)


def blue(*arguments, **fields):
    return red(*arguments, **fields)._replace(policy="blue")


def test_a_repeated_step_gets_the_same_action_and_counts_once(store_of):
    store = store_of(2)
    assert store.play("a", [0, 0, 1, 1, 2, 2], "terminated") == [100, 100, 101, 101, None, None]
    assert store.fragments() == [([0, 1, 2], [1, 2], True)]
    totals = store.totals()
    assert (totals.steps, totals.returns, totals.open_episodes) == (2, [3], 0)
    assert [step.number for step in store.recorded] == [0, 1, 2]


def test_steps_that_arrive_together_are_decided_together_and_a_repeat_among_them_once(store_of):
    store = store_of(9)
    answers = store.take_steps([plain("a", 0), plain("a", 0), plain("b", 0), plain("a", 1)])
    assert [answer[""] for answer in answers] == [100, 100, 101, 102]
    assert [len(questions) for _, questions in store.asked] == [2, 1]
    assert store.totals().steps == 1


def test_a_repeat_with_other_agents_or_masks_is_decided_anew(store_of):
    store = store_of(9, policies=TEAMS)
    assert store.take("a", 0, {"r": red(0)}) == {"r": 100}
    assert store.take("a", 0, {"b": blue(0)}) == {"b": 101}
    for _ in range(2):
        assert store.take("a", 0, {"b": blue(0, mask=b"\0\1")}) == {"b": 102}
    assert store.totals().steps == 0


def test_a_step_that_was_overtaken_is_refused(store_of):
    store = store_of(9)
    store.play("a", [0, 1, 2])
    (refusal,) = store.take_steps([plain("a", 1)])
    assert (refusal.status, refusal.field) == (409, "step")
    assert "has reached 2" in str(refusal)
    assert store.totals().steps == 2


def test_interleaved_episodes_stay_apart_and_carry_on_in_the_next_batch(store_of):
    store = store_of(3)
    for episode, number in [("a", 0), ("b", 0), ("a", 1), ("b", 1), ("a", 2)]:
        store.play(episode, [number])
    assert store.fragments() == [([0, 1, 2], [1, 2], False), ([0, 1], [1], False)]
    store.play("b", [2, 3], "truncated")
    store.play("a", [3], "terminated")
    assert store.fragments() == [([1, 2, 3], [2, 3], False), ([2, 3], [3], True)]


def test_a_batch_has_each_decision_with_its_mask_and_each_fragment_its_first_memory(store_of):
    store = store_of(3)
    store.play("a", [7, 8, 9, 10])
    assert store.batches.take(0).memories.tolist() == [[0]]
    store.take("a", 11, {"": Turn(POLICY, b"\x0b", mask=b"\0\1")})
    store.play("a", [12, 13])
    batch = store.batches.take(0)
    assert batch.memories.tolist() == [[9]]
    assert batch.masks.tolist() == [[1, 1], [0, 1], [1, 1]]
    assert batch.samples.tolist() == [[103], [104], [105]]
    assert batch.logp.tolist() == [-103, -104, -105]


def test_an_episode_with_missing_steps_is_learned_from_but_kept_off_the_reward_curve(store_of):
    store = store_of(2)
    store.play("a", [5, 6, 8, 9], "terminated")
    assert store.fragments() == [([5, 6], [6], False), ([8, 9], [9], True)]
    assert store.totals() == Totals(2, [], {POLICY: []})


def test_evaluation_and_empty_episodes_count_for_nothing(store_of):
    store = store_of(2)
    assert store.play("a", [0, 1, 2], "terminated", training=False) == [100, 101, None]
    store.play("b", [0], "terminated")
    assert (store.batches.take(0), store.totals()) == (None, Totals(0, [], {POLICY: []}))


def test_a_step_without_training_parts_the_steps_around_it(store_of):
    store = store_of(2)
    store.take_steps([plain("a", number, training=number != 2) for number in range(4)])
    assert store.fragments() == [([0, 1], [1], False), ([2, 3], [3], False)]


def test_a_learner_that_falls_behind_gets_the_newest_batch_alone(store_of):
    store = store_of(2)
    store.play("a", range(8))
    assert store.fragments() == [([4, 5, 6], [5, 6], False)]
    assert (store.batches.take(0), store.totals().skipped_steps) == (None, 4)


def test_totals_carry_on_from_a_checkpoint(store_of):
    store = store_of(9, Totals(50, [1.0] * 20, {POLICY: [2.0], "gone": [3.0]}))
    store.play("a", [0, 1, 2], "terminated")
    assert store.totals() == Totals(52, [1.0] * 19 + [3], {POLICY: [2, 3]})


def test_agents_that_take_turns_get_what_they_earned_between_their_own(store_of):
    store = store_of(2, policies=TEAMS)
    assert store.take("a", 0, {"r": red(10)}) == {"r": 100}
    assert store.take("a", 1, {"b": blue(20), "r": red(None, 1)}) == {"b": 101}
    store.take("a", 2, {"r": red(11, 2), "b": blue(None, 4)})
    store.take("a", 3, {"b": blue(21), "r": red(None, 8)})
    assert store.take("a", 4, {"b": blue(22, 16)}, "terminated") == {}
    assert store.fragments("blue") == [([20, 21, 22], [4, 16], True)]
    assert store.fragments("red") == [([10, 11, 11], [3, 8], True)]
    assert store.totals() == Totals(4, [31], {"red": [11], "blue": [20]})


def test_agents_join_late_end_early_and_come_back_with_no_memory(store_of):
    store = store_of(5, policies=TEAMS)
    store.take("a", 0, {"r1": red(10), "r2": red(20)})
    ends = {"r1": red(11, 1, end="truncated"), "r2": red(None, 2, end="terminated")}
    assert store.take("a", 1, {**ends, "r3": red(30)}) == {"r3": 102}
    store.take("a", 2, {"r1": red(40), "r3": red(31, 3)})
    assert [question.memory for question in store.asked[-1][1]] == [b"", bytes([30])]
    store.take("a", 3, {"r1": red(41, 4), "r2": red(21), "r3": red(32, 5)}, "truncated")
    assert store.fragments("red") == [
        ([10, 11], [1], False),
        ([20, 20], [2], True),
        ([30, 31, 32], [3, 5], False),
        ([40, 41], [4], False),
    ]
    assert store.totals().policy_returns["red"] == [1, 2, 4, 8]


def test_a_step_that_is_refused_for_one_agent_changes_nothing_for_any(store_of):
    store = store_of(2, policies=TEAMS)
    store.take("a", 0, {"r": red(10), "b": blue(20)})
    bad = Step("a", 1, {"r": red(99, 99), "b": Turn("blue", UNDECIDABLE, 99)})
    refusal, other = store.take_steps([bad, Step("other", 0, {"b": blue(1)})])
    assert (refusal.field, [*other]) == ("observation", ["b"])
    store.take("a", 1, {"r": red(11, 1)})
    store.take("a", 2, {"r": red(12, 2)}, "terminated")
    assert store.fragments("red") == [([10, 11, 12], [1, 2], True)]
    assert (store.totals().steps, store.totals().returns) == (2, [3])
    assert bad not in store.recorded


def test_a_policy_that_does_not_train_has_returns_but_no_batches(store_of):
    store = store_of(2, policies={**TEAMS, "blue": {"agents": ["b*"], "train": False}})
    for number in range(3):
        turns = {"b": blue(number, 1), "r": red(number, 2)}
        store.take("a", number, turns, "terminated" if number == 2 else None)
    assert store.fragments("red") == [([0, 1, 2], [2, 2], True)]
    assert store.batches.take(0) is None
    assert store.totals().policy_returns == {"red": [6], "blue": [3]}


def test_a_busy_policy_does_not_keep_another_from_the_learner(store_of):
    store = store_of(2, policies=TEAMS)
    taken = []
    for number in range(7):
        store.take("a", number, {"r1": red(0), "r2": red(0), "b": blue(0)})
        if number >= 2 and number % 2 == 0:
            taken.append(store.batches.take(0).policy)
    assert taken == ["red", "blue", "red"]


def test_a_silent_episode_is_forgotten_and_a_slow_one_is_not(store_of):
    store = store_of(9)
    store.play("slow", [0])
    store.play("abandoned", [0])
    store.now = 59
    store.play("slow", [1])
    store.now = 61
    store.forget_abandoned()
    assert store.totals().open_episodes == 1
    store.play("slow", [2], "terminated")
    assert store.totals().returns == [3]


def test_open_episodes_are_bounded(store_of):
    store = store_of(9)
    store.take_steps([plain(str(number), 0) for number in range(MAX_OPEN_EPISODES + 5)])
    assert store.totals().open_episodes == MAX_OPEN_EPISODES


def test_memory_is_flat_however_many_episodes_of_images_are_abandoned(store_of, monkeypatch):
    monkeypatch.setattr(module, "MAX_OPEN_BYTES", 1_000_000)
    store = store_of(4)
    tracemalloc.start()
    for episode, number in itertools.product(range(200), range(5)):
        store.take(str(episode), number, {"": Turn(POLICY, bytes(100_000))})
        store.asked.clear()
        store.recorded.clear()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert store.totals().open_episodes == 9
    assert peak < 2_500_000  # the open episodes, and two batches


def test_agents_that_never_end_are_bounded(store_of, monkeypatch):
    monkeypatch.setattr(module, "MAX_AGENTS", 2)
    store = store_of(9, policies=TEAMS)
    store.take("a", 0, {"r1": red(0), "r2": red(0)})
    assert "more than 2 agents" in str(store.take("a", 1, {"r3": red(0)}))
    assert [*store.take("a", 1, {"r3": red(0), "r1": red(None, end="terminated")})] == ["r3"]


def test_a_networks_refusal_names_the_agent(store_of):
    store = store_of(2, policies={"red": {"agents": ["r*"]}})
    store.take("e", 0, {"r1": red(1), "r2": red(2)})
    refusal = store.take("e", 1, {"r1": red(3), "r2": red(*UNDECIDABLE)})
    assert (refusal.field, str(refusal)) == ("observation", 'observation["r2"] is too much')
