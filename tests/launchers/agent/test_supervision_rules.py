"""Whatever happens to a process, and in whatever order, the design's rules of supervision hold."""

import os
from dataclasses import replace

import pytest

pytest.importorskip("hypothesis")  # Windows Python 3.8 has none

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from rlfleet.launchers.agent.statement import Launch, ProcessOrder, ProcessSpec
from rlfleet.launchers.agent.supervision import State, Supervision, Trouble

pytestmark = pytest.mark.slow

BUG = Trouble("exit", "ended with a NameError", "code", "name-error")
DEATHS = [
    BUG,
    Trouble("exit", "ended with an ImportError", "code", "import-error"),
    Trouble("exit", "ended with code 1"),
    Trouble("exit", "found its port taken", "machine", "port"),
]
HANGS = [
    Trouble("hang", "sent no heartbeat"),
    Trouble("probe", "missed its probes"),
    replace(BUG, trigger="thread-died"),
]
SECONDS = st.sampled_from([0, 0.25, 59, 60, 600, 601])  # on both sides of each rule's time
AT_WORK = {State.STARTING, State.RUNNING, State.HUNG}
WITH_A_TREE = {*AT_WORK, State.STOPPING}
AFTER_NEWS = {  # in any other state, it changes nothing
    "due": {State.BACKOFF: State.WAITING},
    "clear": {State.WAITING: State.STARTING},
    "ready": {State.STARTING: State.RUNNING, State.HUNG: State.RUNNING},
}


class Night(RuleBasedStateMachine):
    """It plays the agent, and keeps books of its own on what the rules then ask for."""

    @initialize(
        role=st.sampled_from(["client", "server"]), repeats=st.booleans(), resumes=st.booleans()
    )
    def begin(self, role, repeats, resumes):
        self.now = self.launched_at = 0.0
        self.running_since = None
        self.has_a_tree = False
        self.launches = 0
        self.setbacks = 0  # since it last ran well for a minute
        self.bugs = {}  # by attempt: the fault of code that ended it within ten minutes
        self.hang = None
        self.changes = []
        spec = ProcessSpec("p", role, "local", Launch(["p"], "."), repeats=repeats, resumes=resumes)
        self.order, self.auto_restart = ProcessOrder(spec), True
        self.statements = []
        self.it = Supervision(self.order, True, self.see, clock=lambda: self.now)
        self.state(self.order, True)

    def see(self, change):
        self.changes.append(change)
        self.credit_healthy_running()
        if change.new is State.RUNNING:
            self.running_since, self.hang = self.now, None
        elif change.new is State.STARTING:
            assert not self.has_a_tree, "an attempt began before the last one's tree was gone"
            assert self.order.wanted
            self.has_a_tree, self.launched_at, self.hang = True, self.now, None
            self.launches += 1

    def credit_healthy_running(self):
        since, self.running_since = self.running_since, None
        if since is not None and self.now - since >= 60:
            self.setbacks = 0

    def forgive(self):
        self.setbacks, self.bugs = 0, {}

    def note_fault(self, trouble, server_away=False):
        is_quick = self.now - self.launched_at <= 600
        counts = trouble.fault == "code" and is_quick and not server_away
        self.bugs[self.launches] = trouble.fingerprint if counts else None

    @property
    def is_hopeless(self):
        last = {self.bugs.get(self.launches - back) for back in range(3)}
        return len(last) == 1 and None not in last

    @property
    def would_lose_work(self):
        spec = self.order.spec
        return spec.role == "server" and self.hang.trigger == "hang" and not spec.resumes

    @property
    def repeats(self):
        return self.order.spec.role == "client" and self.order.spec.repeats

    def state(self, order, auto_restart):
        restart = order.restart_order > self.order.restart_order
        start = order.start_order > self.order.start_order
        was = self.it.state
        self.order, self.auto_restart = order, auto_restart
        self.statements.append((order, auto_restart))
        self.it.obey(order, auto_restart)
        if not order.wanted:
            return
        if restart or (start and was in (State.FAILED, State.BACKOFF)):
            self.forgive()
            self.hang = None
            assert self.it.state is (State.STOPPING if self.has_a_tree else State.WAITING)
        else:
            assert self.it.state is self.after_the_toggle(was)

    def after_the_toggle(self, was):
        if was is State.STOPPED:
            return State.WAITING
        if not self.auto_restart:
            return State.FAILED if was is State.BACKOFF else was
        if was is State.HUNG and not self.would_lose_work:
            return State.STOPPING
        revived = {State.FAILED: not self.is_hopeless, State.FINISHED: self.repeats}
        return State.WAITING if revived.get(was) else was

    @rule(wanted=st.booleans())
    def want(self, wanted):
        self.state(replace(self.order, wanted=wanted), self.auto_restart)

    @rule(counter=st.sampled_from(["start_order", "restart_order"]))
    def press(self, counter):
        raised = {counter: getattr(self.order, counter) + 1}
        self.state(replace(self.order, wanted=True, **raised), self.auto_restart)

    @rule()
    def toggle_auto_restart(self):
        self.state(self.order, not self.auto_restart)

    @rule(back=st.integers(2, 6), after_a_restart=st.booleans())
    def hear_an_earlier_statement(self, back, after_a_restart):
        """As from a new controller whose predecessor could not store its last orders."""
        if after_a_restart:
            self.press("restart_order")
            self.run(0)
        self.state(*self.statements[-back:][0])

    @rule(seconds=SECONDS)
    def let_time_pass(self, seconds):
        self.now += seconds

    @rule(news=st.sampled_from(list(AFTER_NEWS)))
    def hear(self, news):
        """Also late, when it no longer fits the state."""
        was = self.it.state
        getattr(self.it, news)()
        assert self.it.state is AFTER_NEWS[news].get(was, was)

    @precondition(lambda self: self.it.state is State.WAITING)
    @rule()
    def lack_the_server(self):
        self.it.blocked("waiting for the server")
        self.forgive()

    @rule(is_planned=st.booleans())
    def interrupt_through_no_fault_of_its_own(self, is_planned):
        was = self.it.state
        if was is not State.STOPPING:
            self.hang = None
        if is_planned:
            self.it.renew("it is its turn")
        else:
            self.it.pause(Trouble("probe", "lost its desktop", "machine"))
        assert self.it.state is (State.STOPPING if was in AT_WORK else was)

    @rule(trouble=st.sampled_from(HANGS))
    def hang_up(self, trouble):
        before = len(self.changes)
        was_well = self.it.state in (State.STARTING, State.RUNNING)
        self.it.hung(trouble)
        if len(self.changes) == before:
            assert not was_well
            return
        self.hang = trouble
        if trouble.trigger == "thread-died":
            self.note_fault(trouble)
        is_left = self.would_lose_work or not self.auto_restart
        assert self.it.state is (State.HUNG if is_left else State.STOPPING)

    @precondition(lambda self: self.has_a_tree)
    @rule(trouble=st.sampled_from([*DEATHS, None]), server_away=st.booleans())
    def end(self, trouble, server_away):
        was_asked, hang = self.it.state is State.STOPPING, self.hang
        self.has_a_tree = False
        self.credit_healthy_running()
        self.it.ended(trouble, server_away)
        if not self.order.wanted:
            assert self.it.state is State.STOPPED
        elif was_asked and not hang:
            assert self.it.state is State.WAITING
        elif was_asked:
            self.check_setback(hang)
        elif trouble:
            self.note_fault(trouble, server_away)
            self.check_setback(trouble, server_away)
        else:
            self.check_clean_end()

    @rule(
        trouble=st.sampled_from(DEATHS),
        after=SECONDS,
        times=st.sampled_from([1, 2, 9]),
        server_away=st.booleans(),
        toggles=st.booleans(),
    )
    def crash_again_and_again(self, trouble, after, times, server_away, toggles):
        """Single steps seldom get as far as a hold, or as the longest backoff."""
        for _ in range(times):
            self.run(after)
            if self.has_a_tree:
                self.end(trouble, server_away)
        if toggles:
            self.toggle_auto_restart()

    @rule(trouble=st.sampled_from(HANGS), after=SECONDS, toggles=st.booleans(), ends=st.booleans())
    def run_into_a_hang(self, trouble, after, toggles, ends):
        self.run(after)
        self.hang_up(trouble)
        if toggles:
            self.toggle_auto_restart()
        if ends and self.has_a_tree:
            self.end(BUG, server_away=False)

    @rule(after=SECONDS, toggles=st.booleans())
    def run_to_a_clean_end(self, after, toggles):
        self.run(after)
        if self.has_a_tree:
            self.end(None, server_away=False)
        if toggles:
            self.toggle_auto_restart()

    def run(self, seconds):
        for news in AFTER_NEWS:
            self.hear(news)
        self.now += seconds

    def check_setback(self, trouble, server_away=False):
        if self.is_hopeless or not self.auto_restart:
            assert self.it.state is State.FAILED
            return
        self.setbacks += 1
        if self.setbacks == 1 or server_away:
            assert self.it.state is State.WAITING
            return
        assert self.it.state is State.BACKOFF
        doubled = 2 ** (self.setbacks - 2)
        if trouble.fault == "machine":
            assert self.it.delay == 60
        else:
            assert min(doubled, 48) <= self.it.delay <= min(1.25 * doubled, 60)

    def check_clean_end(self):
        self.forgive()
        lasted = self.now - self.launched_at
        if not (self.repeats and self.auto_restart):
            assert self.it.state is State.FINISHED
        elif lasted < 1:
            assert (self.it.state, self.it.delay) == (State.BACKOFF, 1 - lasted)
        else:
            assert self.it.state is State.WAITING

    @invariant()
    def the_state_says_whether_there_is_a_tree(self):
        assert (self.it.state in WITH_A_TREE) == self.has_a_tree
        assert self.it.standing.attempt == self.launches

    @invariant()
    def what_is_not_wanted_is_gone_or_going(self):
        if not self.order.wanted:
            assert self.it.state in (State.STOPPING, State.STOPPED, State.FINISHED)

    @invariant()
    def nothing_but_a_hopeless_bug_is_given_up_on(self):
        if self.order.wanted and self.auto_restart:
            assert self.it.state is not State.STOPPED
            assert self.it.state is not State.FAILED or self.is_hopeless

    @invariant()
    def a_repeated_statement_changes_nothing(self):
        before = len(self.changes)
        self.it.obey(self.order, self.auto_restart)
        assert self.changes[before:] == []


TestNight = Night.TestCase
TestNight.settings = settings(
    max_examples=200, stateful_step_count=40, deadline=None, derandomize="CI" in os.environ
)
