"""`python agent.pyz`: the parent, the agent under it, and what they tell a person."""

import json
import shutil
import signal
import socket
import subprocess
import sys
import venv
from pathlib import Path
from typing import get_args

import psutil
import pytest

from rlfleet.launchers.agent.kit.folders import KitError, read_enrolment
from rlfleet.launchers.agent.kit.parent import pause_after
from rlfleet.launchers.agent.kit.reasons import explain
from rlfleet.launchers.agent.system.shares import file_system
from rlfleet.launchers.agent.wire.dialling import Cause, DialError
from rlfleet.launchers.agent.wire.enrolment import Enrolment
from rlfleet.launchers.kits.bundle import current_bundle
from tests.launchers.kits.scripted import AGENT, Kit, read, variant
from tests.needs import other_python
from tests.waiting import alive, wait_for

slow = pytest.mark.slow
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")

GAME = """
import json, os, time
import rlfleet.client
print(json.dumps([dict(os.environ), rlfleet.client.__file__]))
time.sleep(600)
"""


def play(controller, folder):
    client = controller.launch_python(folder, GAME)
    client.wait_for_lines(1)
    return client, client.wait_until(state="running")["pid"]


def test_a_kit_runs_a_client_that_sees_nothing_of_the_kit_and_ends_with_it(
    controller, kit, tmp_path
):
    parent = kit.start()
    client, pid = play(controller, tmp_path)

    hello = controller.hellos[0]
    assert (hello["build"], hello["warnings"]) == (current_bundle().build, [])
    assert "Connected to RL Fleet at 127.0.0.1, as vm." in kit.status()
    wait_for(lambda: "Connected" in kit.console(), "the console to say so")
    environment, library = json.loads(client.lines()[0])
    assert Path(library).is_relative_to(kit.folder / "data" / "path")
    assert not [value for value in environment.values() if hello["build"] in value]
    assert not [value for value in environment.values() if "agent.pyz" in value]

    parent.kill()
    wait_for(lambda: not alive(hello["pid"]) and not alive(pid), "the agent and its client to end")
    assert "is not running" in kit.status()
    assert "Traceback" not in kit.log() + kit.console()


@slow
@on_linux
@on_linux
@pytest.mark.parametrize("is_on_path", [True, False])
def test_the_python_that_runs_a_kit_is_the_users_own(controller, kit, tmp_path, is_on_path):
    own, other = tmp_path / "venv" / "bin", tmp_path / "other"
    venv.create(own.parent)
    other.mkdir()
    if is_on_path:
        (other / "python").symlink_to(sys.executable)
    environment = {"PATH": f"{own}:{other}" if is_on_path else str(other)}
    command = [own / "python", kit.folder / "agent.pyz"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as parent:
        try:
            client = controller.launch(tmp_path, ["python", "-c", "import sys; print(sys.prefix)"])
            assert client.wait_for_lines(1)[0] == str(own.parent)
        finally:
            parent.terminate()


@on_linux
def test_a_killed_agent_is_restarted_and_ctrl_c_ends_everything(controller, kit, tmp_path):
    parent = kit.start()
    client, first = play(controller, tmp_path)

    psutil.Process(controller.hellos[0]["pid"]).kill()
    second = wait_for(lambda: {client.view().get("pid")} - {first, None}, "a new client").pop()
    assert not alive(first)
    assert "It starts again now" in kit.log()
    wait_for(lambda: client.view().get("memory_bytes"), "figures")

    parent.send_signal(signal.SIGINT)
    assert parent.wait(60) == 0
    wait_for(lambda: not alive(second), "the client to end")
    assert "Traceback" not in kit.log() + kit.console()


def test_restarts_begin_at_once_and_back_off_to_a_minute():
    assert [pause_after(deaths) for deaths in (1, 2, 3, 4, 8, 10_000)] == [0, 1, 2, 4, 60, 60]


@slow
def test_an_agent_that_keeps_dying_is_slowed_and_cannot_fill_the_disk(kit):
    noisy = "\nprint('x' * 3_000_000)\nraise SystemExit(9)"
    kit.program.write_bytes(variant(f"{AGENT}/kit/child.py", noisy).content)
    kit.start()

    assert "code 9" in kit.wait_for_status("It starts again in 1 s")
    logs = [file.stat().st_size for file in (kit.folder / "data").glob("log*")]
    assert 1_000_000 < sum(logs) < 2_200_000


@slow
def test_a_kit_runs_once_and_a_copy_of_it_runs_beside_it(controller, kit, tmp_path):
    kit.start()
    kit.wait_for_status("Connected")

    again = kit.run()
    assert again.returncode == 1
    assert "runs already" in again.stdout

    clone = Kit(tmp_path / "clone", kit.enrolment)
    shutil.copytree(kit.folder, clone.folder, dirs_exist_ok=True)
    try:
        clone.start()
        wait_for(lambda: len(controller.hellos) == 2, "the clone to call")
        assert all(alive(hello["pid"]) for hello in controller.hellos)
    finally:
        clone.close()


@slow
def test_in_the_background_it_says_how_it_went_and_can_be_stopped(controller, kit):
    started = kit.run("--background")
    assert started.returncode == 0, started.stdout
    assert "Connected to RL Fleet" in started.stdout
    assert alive(controller.hellos[0]["pid"])

    stopped = kit.run("--stop")
    assert stopped.returncode == 0
    assert "was stopped" in stopped.stdout
    assert not alive(controller.hellos[0]["pid"])
    assert "is not running" in kit.run("--stop").stdout

    controller.refusal = "revoked"
    refused = kit.run("--background")
    assert refused.returncode == 1
    assert "no longer accepts this kit" in refused.stdout


@slow
def test_it_says_once_why_it_cannot_connect_and_follows_a_new_kit(controller, kit):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        kit.write(port=closed.getsockname()[1])
        kit.start()
        assert "That is normal while" in kit.wait_for_status("nothing listens at 127.0.0.1")

        controller.refusal = "revoked"
        kit.write()
    wait_for(lambda: len(controller.hellos) >= 2, "it to call again")
    wait_for(lambda: "no longer accepts" in kit.console(), "the console to say why")
    assert kit.log().count("no longer accepts") == kit.console().count("no longer accepts") == 1

    controller.refusal = None
    kit.wait_for_status("Connected")
    kit.write(token="newer")
    controller.wait_for_hello(token="newer")

    (kit.folder / "enrolment.json").write_text("{")
    controller.hang_up()
    wait_for(lambda: controller.hellos[-1]["warnings"], "a warning")
    assert "enrolment.json is damaged" in controller.hellos[-1]["warnings"][0]
    assert len({hello["pid"] for hello in controller.hellos}) == 1


@pytest.mark.parametrize("cause", get_args(Cause))
def test_each_cause_has_words_and_only_silence_is_laid_to_the_firewall(cause):
    enrolment = Enrolment("vm1", "secret", "pc", 4000, "pin", firewall_advice="Add {this} rule.")

    words = explain(DialError(cause, "pc", "a {reason}"), enrolment)

    assert words.startswith("Not connected: ")
    assert "rlfleet host kit" in words
    assert words.endswith("Add {this} rule.") == (cause == "timeout")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"version": 2}, "is newer than"),
        ({"port": "4000"}, "is damaged"),
        ({"port": 70000}, "is damaged"),
        ({"other_addresses": "pc"}, "is damaged"),
        ({"token": None}, "is damaged"),
        ({"token": ...}, "is damaged"),
    ],
)
def test_an_enrolment_that_cannot_be_used_is_named(tmp_path, changes, words):
    sound = {
        "version": 1,
        "host": "vm",
        "token": "t",
        "address": "pc",
        "port": 1,
        "fingerprint": "",
    }
    data = {key: value for key, value in {**sound, **changes}.items() if value is not ...}
    (tmp_path / "enrolment.json").write_text(json.dumps(data))

    with pytest.raises(KitError, match=words):
        read_enrolment(tmp_path)


def test_without_its_enrolment_it_says_so_and_writes_nothing(kit):
    (kit.folder / "enrolment.json").unlink()

    result = kit.run()

    assert result.returncode == 1
    assert "enrolment.json is missing" in result.stdout
    assert "Traceback" not in result.stdout
    assert not (kit.folder / "data").exists()


@pytest.mark.parametrize("version", ["2.7", "3.7"])
def test_an_older_python_is_told_what_is_needed(kit, version):
    python = other_python(version)

    result = kit.run(python=[python])

    assert result.returncode == 1
    assert f"needs Python 3.8 or later, and this is Python {version}" in result.stdout


@slow
def test_a_host_whose_python_no_psutil_suits_has_figures_all_the_same(controller, kit, tmp_path):
    controller.bundle = variant("vendor/psutil/__init__.py", "\nraise OSError('not for here')")
    kit.program.write_bytes(controller.bundle.content)

    kit.start()

    assert controller.wait_for_hello(host="vm")["warnings"] == []
    assert "not for here" in kit.log()
    client, _ = play(controller, tmp_path)
    wait_for(lambda: client.view().get("cpu_percent") is not None, "its CPU")


@slow
def test_where_it_cannot_write_it_keeps_its_data_elsewhere_and_says_so(controller, kit, tmp_path):
    (kit.folder / "data").touch()  # a refusal that holds for root too
    kit.environment["XDG_DATA_HOME"] = kit.environment["LOCALAPPDATA"] = str(tmp_path / "own")
    kit.start()

    [warning] = controller.wait_for_hello(host="vm")["warnings"]

    [home] = (tmp_path / "own" / "rlfleet-kits").iterdir()
    assert warning.endswith(f"its data is in {home}")
    wait_for(lambda: "Connected" in read(home / "status.txt"), "the status")


@on_linux
def test_the_innermost_mount_says_whether_a_kit_is_on_a_share():
    mounts = "/dev/sda1 / ext4 rw 0 0\nkits /media/my\\040kits vboxsf rw 0 0\n"

    assert file_system(Path("/media/my kits/vm1"), mounts) == "vboxsf"
    assert file_system(Path("/media/my kits too"), mounts) == "ext4"
