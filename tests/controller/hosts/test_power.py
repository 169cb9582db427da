"""VMs are booted at Start and reset for silence, through a stand-in for VBoxManage."""

import asyncio
import sys
import threading
from collections import Counter

import pytest

from rlfleet.controller.hosts import power
from tests.launchers.vms.hypervisors import stand_ins
from tests.waiting import wait_for


class Desk:
    """A Power on a loop of its own, and the hosts' silence, which a test sets by hand."""

    def __init__(self):
        self.silence = {}
        self.details = []
        self.resets = []
        self.loop = asyncio.SelectorEventLoop()
        self.power = power.Power(self._silence_of, self._on_change, self.resets.append)
        self._looks = Counter()

    def _silence_of(self, host):
        self._looks[host] += 1
        return self.silence.get(host, 0.0)

    def _on_change(self, host):
        self.details.append(self.power.detail(host))

    def call(self, function, *arguments):
        async def call():
            return function(*arguments)

        return self.run(call())

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result(30)

    def start(self, **vms):
        for host, vm in vms.items():
            self.call(self.power.boot, host, vm)
        self.watch(**vms)

    def watch(self, **vms):
        self.call(self.power.watch, vms)

    def be_silent(self, seconds):
        """Also waits until vm1 has been judged by it, and any tool that this called has ended."""
        self.silence["vm1"] = seconds
        enough = self._looks["vm1"] + 12
        wait_for(lambda: self._looks["vm1"] > enough, "several looks at the host")

    def wait_until_it_says(self, detail):
        wait_for(lambda: self.details[-1:] == [detail], f"the detail to be {detail!r}")

    def wait_until_idle(self):
        wait_for(lambda: not asyncio.all_tasks(self.loop), "every host to be let go")


@pytest.fixture
def hypervisors(tmp_path, monkeypatch):
    with stand_ins(tmp_path / "hypervisors", monkeypatch) as hypervisors:
        yield hypervisors


@pytest.fixture
def desk(hypervisors, monkeypatch):
    monkeypatch.setattr(power, "INTERVAL", 0.005)
    desk = Desk()
    thread = threading.Thread(target=desk.loop.run_forever, daemon=True)
    thread.start()
    yield desk
    desk.watch()
    desk.wait_until_idle()
    desk.loop.call_soon_threadsafe(desk.loop.stop)
    thread.join()
    desk.loop.close()


def test_start_boots_a_vm_that_is_off_and_says_so_until_its_host_is_there(desk, hypervisors):
    vm = hypervisors.add("virtualbox")

    desk.start(vm1=vm.planned())
    desk.wait_until_it_says("its VM is booting")
    desk.be_silent(power.BOOT_TIME + 1)
    desk.be_silent(None)

    assert desk.details[1:] == ["its VM is on, but no agent has connected from it", ""]
    assert (vm["events"], desk.resets) == (["boot"], [])


def test_start_runs_no_tool_for_a_host_that_is_online(desk, hypervisors):
    desk.silence["vm1"] = None

    desk.start(vm1=hypervisors.add("virtualbox").planned(reset_after=60))
    desk.be_silent(None)

    assert (hypervisors.calls(), desk.details) == ([], [])


@pytest.mark.slow
def test_a_vm_that_is_being_saved_is_booted_once_that_is_done(desk, hypervisors):
    vm = hypervisors.add("virtualbox", state="saving")

    desk.start(vm1=vm.planned())
    wait_for(lambda: len(hypervisors.calls()) > 2, "a second look")
    vm.change(state="saved")

    desk.wait_until_it_says("its VM is booting")
    assert vm["events"] == ["boot"]


def test_a_vm_that_never_settles_is_reported(desk, hypervisors, monkeypatch):
    monkeypatch.setattr(power, "SETTLING_TIME", 0)

    desk.start(vm1=hypervisors.add("virtualbox", state="stopping").planned())

    assert "still starting, stopping or saving" in wait_for(lambda: desk.details, "a detail")[0]


@pytest.mark.slow
def test_a_failed_boot_says_why_and_the_next_start_tries_again(desk, hypervisors):
    vm = hypervisors.add("virtualbox")
    vm.change(refusal="Not enough memory")
    desk.start(vm1=vm.planned())
    desk.wait_until_it_says("its VM could not be started: Not enough memory")

    vm.change(refusal=None)
    desk.start(vm1=vm.planned())

    desk.wait_until_it_says("its VM is booting")


def test_no_silence_resets_a_vm_unless_the_user_asked_for_it(desk, hypervisors):
    desk.watch(vm1=hypervisors.add("virtualbox", state="running").planned())

    desk.be_silent(1e9)

    assert hypervisors.calls() == []


def test_a_silent_host_is_reset_and_then_given_twice_as_long(desk, hypervisors):
    vm = hypervisors.add("virtualbox", state="running")
    desk.silence["vm1"] = 1000  # from before the fleet ran
    desk.watch(vm1=vm.planned(reset_after=60))

    counts = []
    for silence in (1059, 1060, 1179, 1180):
        desk.watch(vm1=vm.planned(reset_after=60))
        desk.be_silent(silence)
        counts.append(len(vm["events"]))

    assert counts == [0, 1, 1, 2]
    assert (vm["events"], desk.resets) == (["reset"] * 2, ["vm1"] * 2)
    assert desk.details == ["its VM was reset", "its VM was reset 2 times"]


@pytest.mark.slow
def test_silence_counts_from_the_boot_and_a_vm_that_went_off_is_booted_again(desk, hypervisors):
    vm = hypervisors.add("virtualbox")
    with hypervisors.held():
        desk.start(vm1=vm.planned(reset_after=60))
        desk.silence["vm1"] = 50
    desk.wait_until_it_says("its VM is booting")
    vm.change(state="off")

    desk.be_silent(109)
    assert vm["events"] == ["boot"]
    desk.be_silent(110)
    assert (vm["events"], desk.resets) == (["boot", "boot"], ["vm1"])


def test_a_failed_reset_is_shown_and_backs_off_too(desk, hypervisors):
    desk.watch(vm1=hypervisors.add("virtualbox", state="running").planned(reset_after=60))
    hypervisors.vms[0].change(name="renamed")

    desk.be_silent(60)
    desk.be_silent(179)

    assert desk.details[0].startswith('its VM could not be reset: VirtualBox has no VM named "g')
    assert (len(hypervisors.calls()), desk.resets) == (1, [])


@pytest.mark.parametrize("meanwhile", ["the host returns", "the fleet stops"])
def test_a_reset_is_called_off_while_the_tool_is_asked(desk, hypervisors, meanwhile):
    vm = hypervisors.add("virtualbox", state="running")
    desk.watch(vm1=vm.planned(reset_after=60))

    with hypervisors.held():
        desk.silence["vm1"] = 60
        wait_for(hypervisors.calls, "the tool to be asked")
        if meanwhile == "the host returns":
            desk.silence["vm1"] = None
        else:
            desk.watch()
    if meanwhile == "the host returns":
        desk.be_silent(None)
    else:
        desk.wait_until_idle()

    assert (vm["events"], desk.resets) == ([], [])


@pytest.mark.slow
def test_many_vms_take_turns_and_hold_up_nothing_else(desk, hypervisors):
    vms = {f"vm{n}": hypervisors.add("virtualbox", f"game {n}") for n in range(5)}

    with hypervisors.held():
        desk.start(**{host: vm.planned() for host, vm in vms.items()})
        wait_for(lambda: len(hypervisors.calls()) >= power.TOOLS_AT_ONCE, "the first tools")
        assert desk.run(asyncio.to_thread(str, "free")) == "free"
        desk.watch(vm0=vms["vm0"].planned(), vm4=vms["vm4"].planned())  # Stop, for the others
    wait_for(lambda: len(desk.details) == 2, "two boots")
    desk.watch()
    desk.wait_until_idle()

    assert [host for host, vm in vms.items() if vm["events"]] == ["vm0", "vm4"]
    assert hypervisors.calls().count(["list", "vms"]) == power.TOOLS_AT_ONCE + 1


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in's guest is for Linux")
def test_start_boots_a_real_agent_and_a_frozen_one_is_reset(hypervisors, fleets, tmp_path):
    kit = tmp_path / "kit"
    fleets.connection.make_kit("vm1", kit, "127.0.0.1")
    vm = hypervisors.add("virtualbox", guest=[sys.executable, str(kit / "agent.pyz")])
    fleet = fleets.write("""
        [clients.game]
        command = ["{python}", "client.py"]
        hosts = ["vm1"]

        [hosts.vm1]
        vm = { provider = "virtualbox", name = "game", reset_after = 30 }
    """)

    fleet.run().wait_for_output("game-1@vm1", "line 1")
    first = fleet.process("game-1")["pid"]
    assert vm["events"] == ["boot"]

    for process in vm.processes():
        process.suspend()
    fleet.wait_until("game-1", state="unreachable")
    second = fleet.wait_until("game-1", state="running")["pid"]

    assert (vm["events"], second != first) == (["boot", "reset"], True)
    (incident,) = fleet.incidents()
    assert incident["trigger"] == "host-offline"
    assert "Its VM was reset once" in incident["summary"]

    fleets.connection.quit()
    assert vm.processes(), "the VM ended with the controller"
