"""A real controller and a real agent in this process, whose clocks, wire and programs are ours."""

import asyncio
import inspect
from collections import deque
from contextlib import suppress

from rlfleet.controller.controller import Controller
from rlfleet.launchers.agent import uplink
from rlfleet.launchers.agent.agent import Agent
from rlfleet.launchers.agent.machine import Machine
from rlfleet.launchers.agent.wire.contact import Contact
from rlfleet.launchers.agent.wire.dialling import Call
from rlfleet.launchers.agent.wire.link import Link, LinkError
from rlfleet.launchers.plan import LOCAL


class Side(asyncio.SelectorEventLoop):
    """A daemon's loop. It runs only when it is told to, and its time passes only then."""

    def __init__(self):
        super().__init__()
        self.now = 0.0
        self._tasks = []
        self._faults = []
        self.set_exception_handler(lambda _, context: self._faults.append(context))

    def time(self):
        return self.now

    def do(self, action):
        """Call it in the loop, and run until all waits. A coroutine goes on as a task."""

        async def act():
            result = action()
            if inspect.iscoroutine(result):
                self._tasks.append(result := self.create_task(result))
            return result

        result = self.run_until_complete(act())
        self.settle()
        return result

    def settle(self, seconds=0.0):
        self.now += seconds
        while True:
            self.call_soon(self.stop)
            self.run_forever()
            if not self._ready:
                break
        for task in [task for task in self._tasks if task.done()]:
            self._tasks.remove(task)
            with suppress(LinkError, asyncio.CancelledError):
                task.result()
        assert not self._faults

    def die(self):
        while tasks := asyncio.all_tasks(self):
            for task in tasks:
                task.cancel()
            self.settle()
        self.close()


class End:
    """One end of a connection, as its link's writer. What it sends stays until it is carried."""

    def __init__(self, side):
        self.reader = asyncio.StreamReader(loop=side)
        self.transport = self
        self.sent = deque()
        self._side = side
        self._is_closed = False
        self.link = side.do(lambda: Link(self.reader, self))

    def carry(self, to, frames, bytes_):
        """So many whole frames, and so many bytes of the next."""
        data = b"".join(self.sent.popleft() for _ in range(min(frames, len(self.sent))))
        if self.sent:
            cut = bytes_ % len(self.sent[0])
            data, self.sent[0] = data + self.sent[0][:cut], self.sent[0][cut:]
        if not to._is_closed:
            to.reader.feed_data(data)
            to._side.settle()

    def reset(self):
        if not self._is_closed:
            self.abort()
            self._side.settle()

    def abort(self):
        self._is_closed = True
        self.reader.feed_eof()

    def write(self, data):
        self.sent.append(data)

    def is_closing(self):
        return self._is_closed

    def get_write_buffer_size(self):
        return 0

    def get_extra_info(self, name):
        return None if name == "socket" else ("127.0.0.1", 0)

    async def drain(self):
        pass


class Wired:
    """A kill runs no code of the daemon's, and leaves a torn line in each of its journals."""

    def __init__(self, home):
        self.home = home
        self.reads_spools = True  # as from this PC's agent; a VM's sends its output
        self.wires = []  # the agent's end and the controller's; the last is the one in use
        home.controller().folder.mkdir()
        self._start_controller()
        self._start_agent()

    def call(self):
        near, far = End(self.agent_side), End(self.controller_side)
        self.wires.append((near, far))
        self.controller_side.do(lambda: self.controller.host(LOCAL).converse(far.link, 1))
        call = Call(near.link, "", {"reads_spools": self.reads_spools})
        self.agent_side.do(lambda: uplink._converse(self.agent, call, self))

    async def linked(self, call):
        """As the agent's post, which has nothing to do."""

    def pass_time(self, seconds):
        self.agent_side.settle(seconds)
        self.controller_side.settle(seconds)

    def flow(self):
        """Until neither has more to say."""
        near, far = self.wires[-1]
        self.pass_time(0.05)
        while near.sent or far.sent:
            far.carry(near, len(far.sent), 0)
            near.carry(far, len(near.sent), 0)
            self.pass_time(0.05)

    def replace_controller(self):
        self._kill_controller()
        _tear(self.home.root.glob("runs/*/*/logs/*"), self._live)
        self._start_controller()

    def replace_agent(self):
        self._kill_agent()
        _tear(self.home.agent().folder.glob("runs/*/*/*/"))
        self._start_agent()

    def close(self):
        self._kill_agent()
        self._kill_controller()

    def _start_controller(self):
        self.controller_side = Side()
        self.controller = self.controller_side.do(lambda: Controller(self.home))

    def _start_agent(self):
        folder = self.home.agent().folder
        machine = Machine(None, None, folder, folder, {}, Contact(), None)
        self.agent_side = Side()
        self.agent = self.agent_side.do(lambda: Agent(folder, machine))

    def _kill_controller(self):
        runs = list(self.controller.undelivered.values())
        self._live = {run.store.folder for run in runs}
        self.controller.undelivered.clear()  # so that it makes nothing of its link's end
        self.controller_side.die()
        for run in runs:
            run.recorder.close()
            run.store.close()

    def _kill_agent(self):
        self.agent_side.die()
        for process in self.agent._processes():
            process.record.close()


def _tear(journals, within=None):
    for folder in journals:
        segments = sorted(folder.glob("*.log"))
        if segments and (within is None or folder.parents[1] in within):
            with segments[-1].open("ab") as last:
                last.write(b"half of a li")
