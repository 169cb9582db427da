"""How a real agent starts, watches and ends real processes, on every platform."""

import sys

import psutil
import pytest

from rlfleet.launchers.agent.files import write_json
from rlfleet.launchers.agent.statement import Launch, ProcessSpec
from rlfleet.launchers.agent.system import locks
from tests.launchers.agent.scripted import Client
from tests.waiting import alive, wait_for

# Prints its pid, then that of a grandchild that has left its parent, its session or console,
# and its environment, and that ignores Ctrl+C.
WITH_A_RUNAWAY = """
import os, subprocess, sys, time

RUNAWAY = "import signal, time; signal.signal(2, signal.SIG_IGN); print(flush=1); time.sleep(600)"
if sys.argv[1:]:
    away = {"creationflags": 0x208} if os.name == "nt" else {"start_new_session": True}
    env = {"SYSTEMROOT": os.environ.get("SYSTEMROOT", "")}
    runaway = subprocess.Popen(
        [sys.executable, "-c", RUNAWAY], env=env, stdout=subprocess.PIPE, **away
    )
    runaway.stdout.readline()
    print(runaway.pid)
else:
    parent = [sys.executable, __file__, "parent"]
    runaway = subprocess.check_output(parent, stderr=subprocess.DEVNULL)
    print(os.getpid(), int(runaway))
    while True:
        time.sleep(0.1)
"""

SAVES_ON_CTRL_C = """
import time
try:
    print("training")
    while True:
        time.sleep(0.05)
except KeyboardInterrupt:
    time.sleep(0.5)
    print("saved")
"""


def pids_in(line):
    return [int(word) for word in line.split()]


def test_output_arrives_unbuffered_as_utf8_with_its_stream(host, tmp_path):
    source = "import sys, time; print('héllo 世界'); print('✗', file=sys.stderr); time.sleep(600)"
    game = host.launch_python(tmp_path, source, stop_timeout=0.1)
    assert game.wait_for_lines(1) == ["héllo 世界"]
    assert wait_for(lambda: game.lines("err"), "standard error") == ["✗"]


def test_a_prompt_shows_without_its_line_end(host, tmp_path):
    source = "import time; print('Loading...', end=''); time.sleep(600)"
    assert host.launch_python(tmp_path, source, stop_timeout=0.1).wait_for_lines(1) == [
        "Loading..."
    ]


def test_a_flood_arrives_whole_and_in_order(host, tmp_path):
    source = "import sys; sys.stdout.write(''.join(f'{n}\\n' for n in range(100_000)))"
    game = host.launch_python(tmp_path, source, repeats=False)
    game.wait_until(state="finished")
    assert game.lines() == [str(number) for number in range(100_000)]


def test_standard_input_is_at_its_end(host, tmp_path):
    game = host.launch_python(tmp_path, "import sys; print(repr(sys.stdin.read()))", repeats=False)
    assert game.wait_for_lines(1) == ["''"]


def test_a_child_sees_the_client_library_and_its_attempt(host, tmp_path):
    source = """
        import os, rlfleet.client
        print(os.environ["RLFLEET_ATTEMPT"])
        print(rlfleet.client.__file__)
    """
    attempt, library = host.launch_python(tmp_path, source, repeats=False).wait_for_lines(2)
    assert attempt == "1"
    assert library.startswith(str(host.folder.resolve()))


def test_a_killed_process_returns_only_after_its_runaway_is_gone(host, tmp_path):
    game = host.launch_python(tmp_path, WITH_A_RUNAWAY, stop_timeout=0.1)
    root, runaway = pids_in(game.wait_for_lines(1)[0])
    assert game.wait_until(state="running")["pid"] == root
    assert alive(runaway)

    psutil.Process(root).kill()

    game.wait_until(attempt=2)
    assert not alive(runaway)
    assert game.wait_until(state="running", attempt=2)["pid"] != root
    assert [trouble["trigger"] for trouble in game.troubles()] == ["exit"]


def test_stop_ends_a_runaway_that_ignores_ctrl_c(host, tmp_path):
    game = host.launch_python(tmp_path, WITH_A_RUNAWAY, stop_timeout=0.5)
    pids = pids_in(game.wait_for_lines(1)[0])
    game.stop()
    assert not any(map(alive, pids))
    assert any("so it is killed" in note for note in game.lines("fleet"))
    assert game.troubles() == []


def test_stop_asks_first_and_waits_for_the_save(host, tmp_path):
    game = host.launch_python(tmp_path, SAVES_ON_CTRL_C, stop_timeout=60)
    game.wait_for_lines(1)
    game.stop()
    assert game.lines() == ["training", "saved"]


def test_a_trainer_may_save_after_its_launcher_has_gone(host, tmp_path):
    (tmp_path / "trainer.py").write_text(SAVES_ON_CTRL_C)
    launcher = """
        import os, subprocess, sys, time
        try:
            subprocess.Popen([sys.executable, "trainer.py"])
            while True:
                time.sleep(0.05)
        finally:
            os._exit(1)
    """
    game = host.launch_python(tmp_path, launcher, stop_timeout=60)
    game.wait_for_lines(1)
    game.stop()
    assert game.lines() == ["training", "saved"]


def test_a_run_that_the_statement_leaves_out_is_stopped_and_deleted(host, tmp_path):
    game = host.launch_python(tmp_path, SAVES_ON_CTRL_C)
    game.wait_for_lines(1)
    pid = game.wait_until(state="running")["pid"]
    host.state([])
    wait_for(lambda: not list((host.folder / "runs").iterdir()), "the spools to go")
    assert not alive(pid)


def test_a_bug_is_held_after_three_attempts_with_its_diagnosis(host, tmp_path):
    game = host.launch_python(tmp_path, "def step():\n    return lvel\nstep()")
    view = game.wait_until(state="failed")
    assert view["attempt"] == 3
    assert "NameError" in view["detail"]
    assert "game.py" in view["detail"]


def test_an_error_whose_message_runs_on_is_a_bug_too(host, tmp_path):
    game = host.launch_python(tmp_path, r"raise TypeError('Cannot.\nDo this.\nOr this.\nOr this.')")
    assert wait_for(game.troubles, "a death")[0]["fault"] == "code"


def test_a_missing_program_is_held_with_its_name(host, tmp_path):
    view = host.launch(tmp_path, ["no-such-game"]).wait_until(state="failed")
    assert "no-such-game" in view["detail"]


def test_a_fatal_traceback_is_a_death_though_a_wrapper_ends_with_0(host, tmp_path):
    wrapper = "import subprocess, sys; subprocess.call([sys.executable, '-c', 'import gone'])"
    game = host.launch_python(tmp_path, wrapper, repeats=False)
    assert "ModuleNotFoundError" in wait_for(game.troubles, "a death")[0]["summary"]


def test_silence_after_a_heartbeat_is_a_hang_and_the_next_attempt_has_its_own(host, tmp_path):
    source = """
        import os, pathlib, time
        print(os.environ["RLFLEET_HEARTBEAT_FILE"])
        pathlib.Path(os.environ["RLFLEET_HEARTBEAT_FILE"]).touch()
        time.sleep(600)
    """
    game = host.launch_python(tmp_path, source, heartbeat_timeout=3, stop_timeout=0.1)
    first, second = game.wait_for_lines(2)[:2]
    assert first != second
    assert game.troubles()[0]["trigger"] == "hang"


def test_heartbeats_show_as_an_age_and_the_tree_is_measured(host, tmp_path):
    source = """
        import time
        from rlfleet.client import heartbeat
        ballast = b"x" * 80_000_000
        while True:
            heartbeat()
            time.sleep(0.001)
    """
    game = host.launch_python(tmp_path, source, stop_timeout=0.1)
    wait_for(lambda: game.view().get("heartbeat_age") is not None, "a heartbeat")
    if not psutil.WINDOWS or psutil.Process(game.view()["pid"]).memory_info().rss:  # not in Wine
        wait_for(lambda: (game.view()["memory_bytes"] or 0) > 80_000_000, "its memory")
        wait_for(lambda: game.view()["cpu_percent"], "its CPU")


@pytest.mark.skipif(psutil.WINDOWS, reason="only on Linux is a tree's list kept between looks")
def test_the_figures_follow_a_child_that_comes_late_and_goes_again(host, tmp_path):
    source = """
        import os, subprocess, sys, time
        def await_file(name):
            while not os.path.exists(name):
                time.sleep(0.05)
        await_file("come")
        child = subprocess.Popen([sys.executable, "-c", "x = b'x' * 10**8; input()"], stdin=-1)
        await_file("go")
        child.kill()
        time.sleep(600)
    """
    game = host.launch_python(tmp_path, source, stop_timeout=0.1)
    wait_for(lambda: game.view().get("memory_bytes"), "its own memory")
    (tmp_path / "come").touch()
    wait_for(lambda: game.view()["memory_bytes"] > 10**8, "the child's memory")
    (tmp_path / "go").touch()
    wait_for(lambda: game.view()["memory_bytes"] < 10**8, "the child's end")


@pytest.mark.parametrize(("timeout", "counts"), [(None, False), (600, True)])
def test_a_report_is_a_heartbeat_only_where_heartbeats_are_expected(
    host, tmp_path, timeout, counts
):
    source = "import time, rlfleet.client; rlfleet.client.report(reward=1); time.sleep(600)"
    game = host.launch_python(tmp_path, source, heartbeat_timeout=timeout, stop_timeout=0.1)
    wait_for(lambda: game.events("report"), "the report")
    for _ in range(3):  # a look for heartbeats comes before each of these
        wait_for(lambda seen=host.snapshot: host.snapshot is not seen, "a snapshot")
    assert (game.view()["heartbeat_age"] is not None) is counts


def test_reports_sent_just_before_the_end_all_arrive(host, tmp_path):
    source = """
        from rlfleet.client import report
        for step in range(500):
            report(step=step, reward=step / 2, skipped=None, level='forest')
    """
    game = host.launch_python(tmp_path, source, repeats=False)
    game.wait_until(state="finished")
    reports = [event["report"] for event in game.events("report")]
    assert reports == [{"step": step, "values": {"reward": step / 2}} for step in range(500)]


@pytest.mark.parametrize(
    "hello",
    ["junk", '{"protocol": 1, "token": "guess"}', '{"protocol": 1, "token": "TOKEN"}' + " " * 4096],
    ids=["junk", "wrong-token", "oversized"],
)
def test_a_stranger_at_the_report_port_is_dropped(host, tmp_path, hello):
    source = f"""
        import os, socket
        port, token = os.environ["RLFLEET_REPORT_ADDRESS"].split(":")
        with socket.create_connection(("127.0.0.1", int(port))) as stranger:
            report = '{{"step": 1, "values": {{"reward": 1}}}}'
            stranger.sendall(("%s\\n%s\\n" % ({hello!r}.replace("TOKEN", token), report)).encode())
            try:
                print(stranger.recv(1))
            except ConnectionError:
                print(b"")
    """
    game = host.launch_python(tmp_path, source, repeats=False)
    game.wait_until(state="finished")
    assert game.lines() == ["b''"]
    assert game.events("report") == []


def test_connections_that_are_reset_early_do_not_close_the_report_port(host, tmp_path):
    source = """
        import os, socket, struct
        from rlfleet.client import report
        port = int(os.environ["RLFLEET_REPORT_ADDRESS"].split(":")[0])
        at_once = struct.pack("HH" if os.name == "nt" else "ii", 1, 0)
        for _ in range(40):
            with socket.create_connection(("127.0.0.1", port)) as dying:
                dying.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, at_once)
        report(reward=1)
    """
    game = host.launch_python(tmp_path, source, repeats=False)
    game.wait_until(state="finished")
    assert len(game.events("report")) == 1


def test_a_traceback_is_found_where_a_wrapper_merged_the_streams(host, tmp_path):
    game = host.launch_python(tmp_path, "import sys; sys.stderr = sys.stdout; import gone")
    assert wait_for(game.troubles, "a death")[0]["kind"] == "dependency-version"


def test_a_line_that_a_block_buffer_cut_stays_whole(host, tmp_path):
    source = r"""
        import os, time
        os.write(1, b"x" * 1000 + b"\nrewa")
        time.sleep(2.5)
        os.write(1, b"rd\n")
    """
    assert host.launch_python(tmp_path, source, repeats=False).wait_for_lines(2)[1] == "reward"


@pytest.mark.slow
def test_a_progress_bar_that_never_rests_is_shown(host, tmp_path):
    source = r"""
        import time
        for number in range(6000):
            print(f"\rstep {number}", end="")
            time.sleep(0.1)
    """
    assert host.launch_python(tmp_path, source).wait_for_lines(1)[0].startswith("step ")


def test_a_killed_agent_leaves_no_orphan_and_the_next_carries_on(own_host, tmp_path):
    own_host.start_agent()
    game = own_host.launch_python(tmp_path, WITH_A_RUNAWAY)
    pids = pids_in(game.wait_for_lines(1)[0])

    own_host.kill_agent()

    wait_for(lambda: not any(map(alive, pids)), "the tree to go with its agent")
    wait_for(lambda: not locks.is_held(own_host.folder / "lock"), "the lock")
    own_host.start_agent()
    game.wait_until(state="running", attempt=2)
    assert pids_in(game.wait_for_lines(2)[0]) == pids
    assert [trouble["trigger"] for trouble in game.troubles()] == ["host-offline"]


@pytest.mark.skipif(sys.platform != "linux", reason="Windows itself does the warden's job")
def test_trees_that_outlived_agent_and_warden_go_before_anything_starts(own_host, tmp_path):
    own_host.start_agent()
    game = own_host.launch_python(tmp_path, WITH_A_RUNAWAY)
    pids = pids_in(game.wait_for_lines(1)[0])
    agent = psutil.Process(own_host.agent.pid)
    agent.suspend()
    (warden,) = [child for child in agent.children() if "warden" in " ".join(child.cmdline())]
    warden.kill()
    wait_for(lambda: not alive(warden.pid), "the warden to die")
    own_host.kill_agent()
    assert all(map(alive, pids))

    own_host.start_agent()

    game.wait_until(attempt=2)
    assert not any(map(alive, pids))


def test_a_second_agent_for_one_folder_leaves_at_once(own_host):
    own_host.start_agent()
    wait_for(lambda: own_host.hellos, "the first agent")
    first = own_host.agent
    own_host.start_agent()
    assert own_host.agent.wait(60) == 0
    own_host.agent = first
    assert [hello["pid"] for hello in own_host.hellos] == [first.pid]


def test_an_agent_shows_its_token_to_no_other_certificate(own_host):
    own_host.enrol(pinned="0" * 64)
    own_host.start_agent()
    wait_for(lambda: "certificate" in own_host.log(), "the agent to say why")
    assert own_host.hellos == []


def test_an_error_while_a_process_waits_is_shown_and_got_over(own_host, tmp_path):
    own_host.start_agent()
    launch = Launch([sys.executable, "-c", SAVES_ON_CTRL_C], str(tmp_path), in_copy=True)
    client = Client(own_host, "run", ProcessSpec("game", "client", "vm", launch))
    client.order(wanted=False)
    client.wait_until(state="stopped")
    mark = own_host.folder / "runs" / "run" / "copy.json"
    write_json(mark, 99, {})

    client.order()
    assert "copy.json" in client.wait_until(state="waiting", held_up=True)["detail"]

    write_json(mark, 1, {"edition": 0})
    client.wait_until(state="running")
