"""VMs are found, booted and reset through stand-ins for the three tools."""

import os
import sys

import pytest

from rlfleet.launchers.plan import Vm
from rlfleet.launchers.vms import hyperv, tool
from rlfleet.launchers.vms.machine import State, VmError
from rlfleet.launchers.vms.machines import look_up, problem_with
from tests.launchers.vms.hypervisors import PROVIDERS
from tests.waiting import alive

pytestmark = pytest.mark.slow

NAMED = ["hyperv", "virtualbox"]
posix = pytest.mark.skipif(sys.platform == "win32", reason="of Linux alone")


@pytest.fixture(autouse=True)
def rights(monkeypatch):
    monkeypatch.setattr(hyperv, "_may_be_in", lambda group: True)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_vm_is_booted_and_reset_and_its_neighbour_left_alone(hypervisors, provider):
    vm, neighbour = hypervisors.add(provider, "game"), hypervisors.add(provider, "game 2")

    off = look_up(vm.planned())
    off.boot()
    running = look_up(vm.planned())
    running.boot()
    running.reset()

    assert (off.state, running.state) == (State.OFF, State.RUNNING)
    assert (vm["events"], neighbour["events"]) == (["boot", "reset"], [])


@pytest.mark.parametrize(
    ("provider", "state", "events"),
    [
        *[(provider, "saved", ["boot"]) for provider in PROVIDERS],
        *[(provider, "paused", ["resume"]) for provider in PROVIDERS],
        ("virtualbox", "aborted", ["boot"]),
        ("virtualbox", "aborted-saved", ["boot"]),
        ("virtualbox", "gurumeditation", ["poweroff", "boot"]),
    ],
)
def test_whatever_stopped_a_vm_it_is_made_to_run(hypervisors, provider, state, events):
    vm = hypervisors.add(provider, state=state)

    look_up(vm.planned()).boot()

    assert vm["events"] == events


@pytest.mark.parametrize(
    ("provider", "word", "state"),
    [
        ("hyperv", "Saving", State.CHANGING),
        ("hyperv", "RunningCritical", State.RUNNING),
        ("hyperv", "PausedCritical", State.OFF),
        ("virtualbox", "restoring", State.CHANGING),
    ],
)
def test_the_rarer_states_are_understood(hypervisors, provider, word, state):
    assert look_up(hypervisors.add(provider, state=word).planned()).state is state


@pytest.mark.parametrize("provider", NAMED)
@pytest.mark.parametrize("name", ["*", "--help", 'it\'s "$(exit)"; {1} & %OS% 游戏'])
def test_a_name_never_reaches_a_tool(hypervisors, provider, name):
    vm, other = hypervisors.add(provider, name), hypervisors.add(provider, "other")

    look_up(vm.planned()).boot()

    assert (vm["events"], other["events"]) == (["boot"], [])
    assert not any(name in argument for call in hypervisors.calls() for argument in call)


@pytest.mark.parametrize("provider", NAMED)
def test_an_unknown_name_is_answered_with_the_known_ones(hypervisors, provider):
    for number in range(12):
        hypervisors.add(provider, f"game {number:02}")

    with pytest.raises(VmError, match=r'no VM named "game\*". It has .*"game 00", .* and \d more'):
        look_up(Vm(provider, "game*"))


def test_twins_are_refused_and_told_apart_by_their_ids(hypervisors):
    first, second = hypervisors.add("hyperv", "game"), hypervisors.add("hyperv", "game")

    with pytest.raises(VmError, match=f'2 VMs named "Game".*{second["id"]}'):
        look_up(Vm("hyperv", "Game"))
    look_up(Vm("hyperv", second["id"].upper())).boot()

    assert (first["events"], second["events"]) == ([], ["boot"])


@pytest.mark.parametrize(
    ("provider", "start"),
    [("hyperv", "'game' failed to start. "), ("virtualbox", ""), ("vmware", "")],
)
def test_a_refusal_is_passed_on_as_one_plain_line(hypervisors, provider, start):
    vm = hypervisors.add(provider)
    vm.change(refusal="Nicht genügend Arbeitsspeicher")

    with pytest.raises(VmError) as error:
        look_up(vm.planned()).boot()

    assert str(error.value) == f"{start}Nicht genügend Arbeitsspeicher"


@pytest.mark.parametrize(
    ("provider", "missing", "said"),
    [
        pytest.param("hyperv", "powershell", "part of Windows", marks=posix),
        ("virtualbox", "VBoxManage", "VBoxManage was not found on this PC. Install VirtualBox"),
        ("vmware", "vmrun", "vmrun was not found on this PC. Install VMware"),
    ],
)
def test_a_missing_tool_shows_without_running_any(hypervisors, provider, missing, said):
    vm = hypervisors.add(provider).planned()
    assert problem_with(vm) is None

    hypervisors.remove_tool(missing)

    assert said in problem_with(vm)
    with pytest.raises(VmError, match=said):
        look_up(vm)
    assert hypervisors.calls() == []


def test_a_user_without_rights_to_hyper_v_is_told_how_to_get_them(hypervisors, monkeypatch):
    monkeypatch.setattr(hyperv, "_may_be_in", lambda group: False)

    assert "join the group Hyper-V Administrators" in problem_with(Vm("hyperv", "game"))


def test_vmware_needs_the_full_path_of_a_file_that_exists(hypervisors, tmp_path):
    assert "full path of its .vmx" in problem_with(Vm("vmware", "-gu.vmx"))
    assert "there is no file" in problem_with(Vm("vmware", str(tmp_path / "gone.vmx")))


def test_vmrun_is_not_left_to_ask_for_the_password_of_an_encrypted_vm(hypervisors):
    vm = hypervisors.add("vmware").planned()
    with open(vm.name, "w") as vmx:
        vmx.write('displayName = "Windows 11"\nencryption.keySafe = "vmware:key/list/(pair)"\n')

    assert "is encrypted" in problem_with(vm)
    with pytest.raises(VmError, match="is encrypted"):
        look_up(vm)


def test_vmware_knows_a_running_vm_under_another_spelling(hypervisors):
    hypervisors.add("vmware", "jeu d'été", "running")

    vm = Vm("vmware", str(hypervisors.bin / ".." / "jeu d'été.vmx"))

    assert look_up(vm).state is State.RUNNING


def test_player_is_used_where_there_is_no_workstation(hypervisors):
    hypervisors.remove_tool("vmware")
    vm = hypervisors.add("vmware", state="running")

    look_up(vm.planned()).reset()

    assert vm["events"] == ["reset"]


@posix
@pytest.mark.parametrize(
    ("provider", "windowless"), [("virtualbox", "headless"), ("vmware", "nogui")]
)
def test_a_vm_gets_a_window_wherever_one_can_open(hypervisors, monkeypatch, provider, windowless):
    look_up(hypervisors.add(provider, "first").planned()).boot()
    assert hypervisors.calls()[-1][-1] == "gui"

    monkeypatch.delenv("DISPLAY")
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    look_up(hypervisors.add(provider, "second").planned()).boot()
    assert hypervisors.calls()[-1][-1] == windowless


def test_a_tool_that_never_answers_is_given_up_on(hypervisors, monkeypatch):
    monkeypatch.setattr(tool, "QUESTION_TIME", 0.1)
    vm = hypervisors.add("virtualbox")

    with hypervisors.held(), pytest.raises(VmError, match="VBoxManage did not answer"):
        look_up(vm.planned())


def test_a_tool_that_cannot_run_is_a_plain_error(hypervisors):
    next(hypervisors.bin.glob("VBoxManage*")).write_bytes(b"\0 no program")

    with pytest.raises(VmError, match="VBoxManage could not be run"):
        look_up(Vm("virtualbox", "game"))


@posix
def test_a_vm_holds_up_no_call_and_is_no_part_of_our_session(hypervisors):
    vm = hypervisors.add("virtualbox", guest=[sys.executable, "-c", "import time; time.sleep(600)"])

    look_up(vm.planned()).boot()

    assert alive(vm["pid"])
    assert os.getsid(vm["pid"]) != os.getsid(0)


@posix
def test_a_vmrun_that_hangs_after_a_good_start_is_ended_without_its_vm(hypervisors, monkeypatch):
    monkeypatch.setattr(tool, "ORDER_TIME", 3)
    vm = hypervisors.add("vmware", guest=[sys.executable, "-c", "import time; time.sleep(600)"])

    with hypervisors.held("hold-after-start"):
        look_up(vm.planned()).boot()

    assert alive(vm["pid"])
