"""Wherever the link is cut and whoever is killed, each order counts once and each line is kept."""

import asyncio
import json
import os
import sys
import tempfile
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from rlfleet.controller.home import Home
from rlfleet.controller.logs.pages import log_folder
from rlfleet.controller.orders import Order
from rlfleet.controller.stored import history
from rlfleet.controller.stored.store import Store
from rlfleet.launchers.agent.attempt import Attempt
from rlfleet.launchers.agent.statement import DEFAULT_LOG_LIMIT, Launch, ProcessSpec
from rlfleet.launchers.agent.supervision import Trouble
from rlfleet.launchers.plan import LOCAL, Plan
from tests.controller.wired import Wired

pytestmark = [pytest.mark.slow, pytest.mark.portable]

NAMES = ["game-1@local", "game-2@local"]
NAME = st.sampled_from(NAMES)
LOG_LIMIT = st.sampled_from([DEFAULT_LOG_LIMIT, 4000])  # or 17 lines
FRAMES, BYTES = st.integers(0, 4), st.integers(0, 2000)
is_running = precondition(lambda self: self.run and self.run.order.phase == "running")


class BadNetwork(RuleBasedStateMachine):
    """Only the programs are played: each says what it is told to, and ends when it is told to."""

    def __init__(self):
        super().__init__()
        self.alive = {}  # by process: its attempt, and the future of its end
        self.numbers = Counter()  # by run and process: of the latest attempt
        self.reasons = Counter()  # by process: the orders that may yet stop an attempt
        self.doomed = set()  # the attempts that ran when such an order was given
        self.said = defaultdict(int)  # by run and process: how many lines, and as many points
        self.folders = {}  # by run
        self.breaches = []  # the agent would catch an assertion, and take it for a death
        self.folder = tempfile.TemporaryDirectory()
        self.fleet = Path(self.folder.name, "fleet.toml")
        self.playing = patch.object(Attempt, "run", lambda *arguments: self.play(*arguments))
        self.playing.start()
        self.wired = Wired(Home(self.fleet.parent))
        self.log_limit = DEFAULT_LOG_LIMIT

    @property
    def run(self):
        return self.wired.controller.runs.get(self.fleet)

    async def play(self, attempt, localise, environment, on_launch):
        key = _, name = attempt._record.folder.parts[-2:]
        if name in self.alive:
            self.breaches.append(f"{name} runs twice")
        if attempt._number <= self.numbers[key]:
            self.breaches.append(f"attempt {attempt._number} of {name} came again")
        self.numbers[key] = attempt._number
        self.alive[name] = attempt, (end := asyncio.get_running_loop().create_future())
        try:
            on_launch()
            return await end
        finally:
            del self.alive[name]
            self.reasons[name] -= attempt._stop_asked.done()

    def order(self, change, stops=()):
        run = self.run
        self.reasons.update(stops)
        change(run.order)
        self.wired.controller_side.do(partial(self.wired.controller.enforce, run))

    @initialize(log_limit=LOG_LIMIT, reads_spools=st.booleans())
    def begin(self, log_limit, reads_spools):
        self.log_limit, self.wired.reads_spools = log_limit, reads_spools
        self.start()
        self.heal()

    @precondition(lambda self: not self.run)
    @rule()
    def start(self):
        launch, wired = Launch(["game"], "."), self.wired
        specs = [ProcessSpec(n, "client", LOCAL, launch, log_limit=self.log_limit) for n in NAMES]
        plan, folder = Plan("night", True, specs), history.next_run(wired.home.runs_of(self.fleet))
        store = Store.create(folder, self.fleet, plan, fresh=False, auto_restart=True)
        order = Order(str(self.fleet), f"{folder.parent.name}/{folder.name}", plan, None, True)
        run = wired.controller_side.do(lambda: wired.controller.begin(order, store))
        self.folders[run.key] = folder

    @is_running
    @rule(in_mid_speech=st.booleans())
    def stop(self, in_mid_speech):
        self.order(lambda order: order.wind_down("stopped"), NAMES)
        if in_mid_speech:  # so that the news of their end overtakes their last words
            for _ in range(2):
                self.carry(False, 99, 0, 1)
                self.speak(1, 0, 0)
                for name in NAMES:
                    self.end(name)
                self.wired.pass_time(0.05)
                self.carry(True, 99, 0, 1)

    @is_running
    @rule(name=NAME)
    def stop_one(self, name):
        self.order(lambda order: order.stop([name]), [name])

    @is_running
    @rule(name=NAME)
    def restart(self, name):
        if name in self.alive:
            self.doomed.add(self.alive[name][0])
        self.order(lambda order: order.restart([name]), [name])

    @is_running
    @rule()
    def repeat_the_statement(self):
        self.order(lambda order: None)

    @rule(count=st.sampled_from([1, 3, 25]), carried=FRAMES, bytes_=BYTES)
    def speak(self, count, carried, bytes_):
        for attempt, _ in self.alive.values():
            self.say(attempt, count)
        self.wired.pass_time(0.05)
        self.carry(True, carried, bytes_, 1)

    def say(self, attempt, count):
        record = attempt._record
        key = record.folder.parts[-2:]
        for number in range(self.said[key], self.said[key] + count):
            record.output(attempt._number, "out", b"%-200d\n" % number)
            report = {"step": number, "values": {"score": number}}
            record.reports(attempt._number, [json.dumps(report).encode()])
        self.said[key] += count

    @rule(name=NAME)
    def end(self, name):
        if name in self.alive:
            attempt, end = self.alive[name]
            self.say(attempt, 1)  # its last words
            end.set_result(Trouble("exit", "ended with code 1"))
            self.wired.agent_side.settle()

    @rule(upwards=st.booleans(), frames=FRAMES, bytes_=BYTES, age=st.sampled_from([1, 1, 2]))
    def carry(self, upwards, frames, bytes_, age):
        """What an earlier connection still holds may arrive after what a later one has brought."""
        ends = self.wired.wires[-age:][0]
        sender, receiver = ends if upwards else reversed(ends)
        sender.carry(receiver, frames, bytes_)

    @rule(both_notice=st.booleans(), frames=FRAMES, bytes_=BYTES)
    def cut_and_call_again(self, both_notice, frames, bytes_):
        for end in self.wired.wires[-1][: 1 + both_notice]:
            end.reset()
        self.wired.call()
        self.carry(False, frames, bytes_, 1)

    @rule(seconds=st.sampled_from([1, 9]))
    def hear_nothing(self, seconds):
        for _ in range(seconds):
            self.wired.pass_time(1)

    @rule(is_found=st.booleans())
    def kill_the_controller(self, is_found):
        self.wired.replace_controller()
        if is_found:
            self.heal()

    @rule(just_ended=st.none() | NAME, calls=st.booleans())
    def kill_the_agent(self, just_ended, calls):
        self.end(just_ended)
        self.wired.replace_agent()
        if calls:
            self.heal()

    @rule()
    def heal(self):
        near, far = self.wired.wires[-1] if self.wired.wires else (None, None)
        if not (near and near.link.is_open and far.link.is_open):
            if near:
                near.reset()
            self.wired.call()
        self.wired.flow()

    @rule()
    def come_to_rest(self):
        """With a sound link, the host comes to match the order, and all that was said arrives."""
        for _ in range(3):
            self.heal()
            for name, (attempt, _) in list(self.alive.items()):
                if attempt._stop_asked.done():
                    self.end(name)
            self.wired.agent_side.settle(60)  # any backoff
        self.heal()
        self.nothing_runs_twice()
        run = self.run
        assert not run or run.order.phase == "running", "Stop never came to its end"
        assert set(self.alive) == (set(NAMES) - set(run.order.stopped) if run else set())
        assert not self.doomed & {attempt for attempt, _ in self.alive.values()}
        for key, count in self.said.items():
            assert self.points(*key) == list(range(count))
            lines = self.lines(*key)
            if self.log_limit == DEFAULT_LOG_LIMIT:
                assert lines == list(range(count))
            else:  # or its notes have pushed them all out
                assert lines[-1:] in ([count - 1], [])

    @invariant()
    def nothing_runs_twice(self):
        assert self.breaches == []

    @invariant()
    def nothing_is_stopped_but_by_an_order_and_once_by_each(self):
        asked = Counter(name for name, (it, _) in self.alive.items() if it._stop_asked.done())
        assert all(asked[name] <= self.reasons[name] for name in NAMES)

    @invariant()
    def no_line_is_repeated_or_lost_short_of_a_gap_in_the_offsets(self):
        for key in self.said:
            self.lines(*key)

    def lines(self, run, name):
        numbers, end, may_skip = [], 0, False
        for segment in sorted(log_folder(self.folders[run], name).glob("*.log")):
            content = segment.read_bytes()
            assert int(segment.stem) >= end
            may_skip |= int(segment.stem) > end
            end = int(segment.stem) + len(content)
            for line in content.splitlines():
                moment, _, stream, text = line.split(b" ", 3)
                assert moment.endswith(b"Z")
                if stream == b"out":
                    expected = numbers[-1] + 1 if numbers else 0
                    assert int(text) >= expected if may_skip else int(text) == expected
                    numbers.append(int(text))
                    may_skip = False
        return numbers

    def points(self, run, name):
        with Store.reading(self.folders[run]) as store:
            return [step for step, _ in store.points.page(None)["series"].get(f"score/{name}", [])]

    def teardown(self):
        try:
            if not sys.exception():
                self.come_to_rest()
        finally:
            self.playing.stop()
            self.wired.close()
            self.folder.cleanup()


TestBadNetwork = BadNetwork.TestCase
TestBadNetwork.settings = settings(
    max_examples=30, stateful_step_count=30, deadline=None, derandomize="CI" in os.environ
)
