"""An agent takes its controller's build, and a kit keeps working whatever happens meanwhile."""

import os

import psutil
import pytest

from rlfleet.launchers.agent.kit.builds import Builds
from rlfleet.launchers.agent.kit.folders import Kit
from rlfleet.launchers.kits.bundle import current_bundle
from tests.launchers.kits.scripted import AGENT, variant
from tests.waiting import alive, wait_for

slow = pytest.mark.slow

GAME = "import time; time.sleep(600)"


def release(name):
    return variant(f"{AGENT}/kit/child.py", f"# {name}\n")


def holds(kit, bundle):
    wait_for(lambda: kit.program.read_bytes() == bundle.content, "agent.pyz to be replaced")


@pytest.mark.slow
def test_an_idle_agent_is_updated_before_it_starts_anything(controller, kit, tmp_path):
    old = release("old")
    kit.program.write_bytes(old.content)
    client = controller.launch_python(tmp_path, GAME)

    kit.start()
    client.wait_until(state="running")

    assert [hello["build"] for hello in controller.hellos] == [old.build, current_bundle().build]
    assert old.build not in controller.snapshot_builds
    assert kit.program.read_bytes() == current_bundle().content
    assert os.listdir(kit.folder / "data" / "builds") == [current_bundle().build]


@slow
def test_a_busy_agent_is_updated_once_its_run_is_over(controller, kit, tmp_path):
    kit.start()
    client = controller.launch_python(tmp_path, GAME)
    pid = client.wait_until(state="running")["pid"]

    controller.bundle = release("new")
    controller.hang_up()
    wait_for(lambda: len(controller.hellos) == 2, "it to call again")
    seen = len(controller.snapshot_builds)
    wait_for(lambda: len(controller.snapshot_builds) > seen + 2, "it to carry on")
    assert alive(pid)
    assert controller.fetches == 0

    controller.state([])
    controller.wait_for_hello(build=controller.bundle.build)
    holds(kit, controller.bundle)


@slow
@pytest.mark.parametrize("file", ["kit/child.py", "kit/parent.py"])
def test_a_build_that_does_not_start_is_rolled_back_and_not_fetched_again(
    controller, kit, tmp_path, file
):
    controller.bundle = variant(f"{AGENT}/{file}", "\nraise RuntimeError('a bad release')")
    client = controller.launch_python(tmp_path, GAME)

    kit.start()
    client.wait_until(state="running")

    assert controller.fetches == 1
    assert "did not start" in controller.hellos[-1]["warnings"][0]
    assert "a bad release" in kit.log()
    assert kit.program.read_bytes() == current_bundle().content


@slow
def test_a_build_that_cannot_read_the_kits_spools_is_rolled_back(controller, kit):
    newer = variant(f"{AGENT}/record.py", "\nVERSION = 99")
    kit.program.write_bytes(newer.content)
    standing = kit.folder / "data" / "runs" / "night-0001" / "game" / "standing.json"
    standing.parent.mkdir(parents=True)
    standing.write_text('{"version": 99}')

    kit.start()

    assert "Connected" in kit.wait_for_status("did not start")
    assert f"{standing} was written by a newer RL Fleet" in kit.log()
    assert {hello["build"] for hello in controller.hellos} == {newer.build}


@slow
def test_a_build_that_never_calls_is_rolled_back(controller, kit):
    kit.program.write_bytes(variant(f"{AGENT}/kit/parent.py", "\n_TRIAL_TIME = 0.6").content)
    controller.bundle = variant(f"{AGENT}/kit/child.py", "\nimport time; time.sleep(600)")

    kit.start()

    assert "Connected" in kit.wait_for_status("did not start")
    assert controller.fetches == 1


@slow
def test_an_update_lasts_where_agent_pyz_cannot_be_replaced(controller, kit):
    (kit.folder / "agent.pyz.new").mkdir()  # a refusal that holds for root too
    controller.bundle = release("new")
    parent = kit.start()
    kit.wait_for_status("Connected")
    parent.kill()
    kit.wait_for_status("is not running")

    kit.start()
    kit.wait_for_status("Connected")

    assert [hello["build"] for hello in controller.hellos[1:]] == [controller.bundle.build] * 2
    assert kit.program.read_bytes() == current_bundle().content


@slow
def test_what_is_not_the_named_build_is_not_run(controller, kit, tmp_path):
    controller.bundle, controller.sends = release("named"), release("sent").content
    client = controller.launch_python(tmp_path, GAME)

    kit.start()
    client.wait_until(state="running")

    assert {hello["build"] for hello in controller.hellos} == {current_bundle().build}
    assert "not the build that it named" in controller.hellos[-1]["warnings"][0]
    assert controller.fetches == 1


@slow
def test_a_kit_that_is_copied_over_a_running_one_takes_effect(controller, kit):
    controller.refusal = "protocol"
    kit.start()
    kit.wait_for_status("turned this agent away")

    controller.bundle = release("by hand")
    kit.program.write_bytes(controller.bundle.content)
    controller.wait_for_hello(build=controller.bundle.build)
    controller.refusal = None

    kit.wait_for_status("Connected")
    assert controller.fetches == 0


@slow
def test_an_agent_starts_again_from_files_that_a_power_cut_or_a_copy_left_half_done(
    controller, kit
):
    kit.start()
    first = controller.wait_for_hello(host="vm")
    kit.wait_for_status("Connected")

    (kit.folder / "data" / "builds" / first["build"] / AGENT / "uplink.py").write_bytes(bytes(99))
    kit.program.write_bytes(current_bundle().content[:1000])
    psutil.Process(first["pid"]).kill()

    wait_for(lambda: controller.hellos[-1]["pid"] != first["pid"], "a new agent")


def test_an_update_goes_into_the_kit_only_when_proven_and_never_over_a_newer_kit(kit):
    builds, base = Builds(Kit.at(kit.folder)), current_bundle().build
    update, by_hand = release("update"), release("by hand")
    builds.unpack(update)

    builds.stage(update, base)
    assert builds.update_of(base) == update
    assert builds.in_kit() == current_bundle()

    kit.program.write_bytes(by_hand.content)
    builds.prove(update.build, base)
    assert builds.in_kit() == by_hand
    assert builds.update_of(by_hand.build) is None
