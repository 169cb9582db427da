"""A hung process shows where it stands."""

import os
import shutil
import signal
import sys

import pytest

from tests.launchers.agent.hooked import bench_fixture  # noqa: F401
from tests.waiting import wait_for

STUCK = """
import queue, threading
def step():
    print("stuck")
    queue.Queue().get()
for number in range(3):
    threading.Thread(target=threading.Event().wait, name=f"idle-{number}", daemon=True).start()
step()
"""
IN_A_QUEUE = "game.py, line 4, in step, inside get of queue.py"


def stacks_at(program, place):
    def there():
        stacks = program.stacks()
        return stacks if stacks and stacks.place == place else None

    program.wait_for_line("stuck")
    return wait_for(there, place, 30)


def test_the_place_is_the_users_deepest_frame_and_the_call_that_it_made(bench):
    program = bench.start(STUCK)
    main, others = stacks_at(program, IN_A_QUEUE).text.split("\n\n")
    assert main.startswith("Thread MainThread (most recent call last):")
    assert main.index("line 7, in <module>") < main.index("line 4, in step")
    assert "and 2 more" in others
    assert (program.process.poll(), program.errors()) == (None, "")


def test_a_c_call_that_holds_the_gil_is_seen_too(bench):
    program = bench.start(
        """
        import ctypes, sys
        def zählen():
            print("stuck")
            sleep(60_000)
        windows = sys.platform == "win32"
        sleep = ctypes.PyDLL("kernel32").Sleep if windows else ctypes.PyDLL(None).sleep
        while True: zählen()
        """
    )
    stacks_at(program, "game.py, line 4, in zählen")


def test_behind_a_wrapper_the_program_answers_and_not_its_child(bench, tmp_path):
    script = tmp_path / "play.bat"
    script.write_text(f'"{sys.executable}" game.py\nexit\n')
    shell = [os.environ["COMSPEC"], "/c"] if sys.platform == "win32" else ["sh"]
    program = bench.start(
        """
        import os, subprocess, sys
        code = "import os, sys; print(os.getpid(), os.getppid()); print('stuck'); sys.stdin.read()"
        subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE).wait()
        """,
        python=[*shell, script],
    )
    program.wait_for_line("stuck")
    stacks = program.stacks(*map(int, program.lines()[-2].split()))
    assert stacks.place == "game.py, line 3, in <module>, inside wait of subprocess.py"


@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGSTOP")
def test_a_suspended_process_is_said_to_be(bench):
    program = bench.start(STUCK)
    program.wait_for_line("stuck")
    program.process.send_signal(signal.SIGSTOP)
    os.waitpid(program.process.pid, os.WUNTRACED)
    stacks = program.stacks()
    assert "is suspended" in stacks.text
    assert "suspended" in stacks.place


def test_a_process_that_has_ended_has_no_stacks(bench):
    program = bench.start("import os; os._exit(0)")
    program.finish()
    assert program.stacks() is None


def test_without_the_hook_py_spy_is_asked(bench):
    if not shutil.which("py-spy", path=os.pathsep.join([*os.get_exec_path(), sys.prefix + "/bin"])):
        pytest.skip("needs py-spy")
    # Where only ancestors may look into a process, it has to allow others.
    allowing = "import ctypes; ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0); "
    program = bench.start(allowing * (sys.platform == "linux") + STUCK.lstrip(), hook=False)
    assert "idle-" in stacks_at(program, IN_A_QUEUE).text
