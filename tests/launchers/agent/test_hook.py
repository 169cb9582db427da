"""The hook tells of an unchanged program's dead threads, and changes nothing for it."""

import os
import sys
from contextlib import closing

import pytest

from rlfleet.launchers.agent.machine import copy_client_library
from tests.launchers.agent.hooked import Bench, bench_fixture  # noqa: F401
from tests.needs import other_python
from tests.waiting import wait_for

WINDOWS = sys.platform == "win32"

LOSE_A_THREAD = """
import threading
def lose(name):
    thread = threading.Thread(target=lambda: 1 / 0, name=name)
    thread.start()
    thread.join()
"""
LOSING = {"losing.py": LOSE_A_THREAD}


def test_dead_threads_and_a_zombie_are_told_of_and_the_users_own_hooks_still_run(bench):
    users_own = "import sys\nsys.excepthook = lambda *_: print('main hook')\nLEVEL = 3"
    program = bench.start(
        """
        import sitecustomize, sys, threading
        from losing import lose
        print(sitecustomize.LEVEL)
        threading.Thread(target=sys.exit).start()
        threading.excepthook = lambda death: print("thread hook", death.thread.name)
        lose("sampler")
        threading.Thread(target=threading.Event().wait).start()
        raise KeyError("the end")
        """,
        files={**LOSING, "site/sitecustomize.py": users_own},
    )
    wait_for(lambda: len(program.deaths) == 2, "two deaths")
    thread, main = program.deaths
    assert (thread.thread, thread.is_main) == ("sampler", False)
    assert thread.traceback.endswith("ZeroDivisionError: division by zero\n")
    assert (main.is_main, main.pid) == (True, program.process.pid)
    assert main.traceback.endswith("KeyError: 'the end'\n")
    assert program.lines() == ["3", "thread hook sampler", "main hook"]
    assert program.process.poll() is None


@pytest.mark.parametrize(
    "source",
    [
        "raise KeyboardInterrupt",
        "raise SystemExit('bye')",
        "import code; code.InteractiveInterpreter().runsource('1 / 0')",
    ],
)
def test_a_stop_or_an_exception_that_was_outlived_is_no_death(bench, source):
    program = bench.start(source)
    program.finish()
    assert program.errors()
    assert program.deaths == []


def test_a_flood_of_deaths_is_told_once_and_a_huge_one_is_cut_to_what_matters(bench):
    program = bench.start(
        """
        from losing import lose
        from rlfleet.client.hook import deaths
        deaths._REPEAT_TIME = 600  # however slowly this machine starts threads
        for number in range(50):
            lose(str(number))
        def ping(n): return pong(n)
        def pong(n):
            if not n:
                raise ValueError("é" * 10**6)
            ping(n - 1)
        ping(400)
        """,
        files=LOSING,
    )
    program.finish()
    thread, main = program.deaths
    assert thread.thread == "0"
    assert len(main.traceback) < 40_000
    assert "line 11, in <module>" in main.traceback
    assert "\nValueError: ééé" in main.traceback


def test_children_never_speak_for_the_program_but_their_progress_counts(bench):
    program = bench.start(
        """
        import multiprocessing, subprocess, sys
        from losing import lose
        def work():
            from rlfleet.client import heartbeat
            heartbeat()
            lose("a child's")
            raise ValueError
        if __name__ == "__main__":
            for method in {"spawn", "fork"} & {*multiprocessing.get_all_start_methods()}:
                child = multiprocessing.get_context(method).Process(target=work)
                child.start()
                child.join()
            subprocess.run([sys.executable, "-c", "import game; game.work()"])
            lose("its own")
        """,
        files=LOSING,
    )
    assert program.finish() == 0
    assert [death.thread for death in program.deaths] == ["its own"]
    assert program.heartbeats.look()


def test_each_python_that_a_script_runs_speaks_in_its_turn(bench, tmp_path):
    script = tmp_path / ("both.bat" if WINDOWS else "both.sh")
    script.write_text("".join(f'"{sys.executable}" game.py {word}\n' for word in ("one", "two")))
    shell = [os.environ["COMSPEC"], "/c"] if WINDOWS else ["sh"]
    program = bench.start("import sys; raise ValueError(sys.argv[1])", python=[*shell, script])
    program.finish()
    assert [death.traceback.split()[-1] for death in program.deaths] == ["one", "two"]


def test_conda_run_leaves_the_speaking_to_the_program(bench):
    """The stand-in has only the name of conda's module."""
    source = """
        import conda.cli.main_run, subprocess, sys
        subprocess.run([sys.executable, "-c", "1 / 0"], check=True)
        """
    program = bench.start(source, files={"site/conda/cli/main_run.py": ""})
    program.finish()
    (death,) = program.deaths
    assert "ZeroDivisionError" in death.traceback


@pytest.mark.parametrize("flag", ["-I", "-uE", "-S"])
def test_the_child_of_a_python_that_shuts_the_hook_out_does_not_speak(bench, flag):
    source = "import subprocess, sys; subprocess.run([sys.executable, '-c', '1 / 0'])"
    program = bench.start(source, python=[sys.executable, flag])
    assert program.finish() == 0
    assert "ZeroDivisionError" in program.errors()
    assert program.deaths == []


def test_a_start_imports_nothing_heavy_and_leaves_the_program_as_it_was(bench):
    source = """
        import sys
        print(*sorted(sys.modules))
        import os, threading, warnings
        print([os.path.basename(each) for each in sys.path[1:]], "sitecustomize" in sys.modules)
        print(sys.excepthook is sys.__excepthook__, threading.active_count())
        print(sys.dont_write_bytecode)
        print(type(threading.__loader__), type(threading.__spec__.loader))
        if sys.platform == "linux":
            print(len(os.listdir("/proc/self/task")))
        """
    python = [sys.executable, "-B"]
    bench.start("").finish()  # the first start compiles it
    hooked, bare = (bench.start(source, python=python, hook=on) for on in (True, False))
    assert (hooked.finish(), bare.finish(), hooked.errors()) == (0, 0, "")
    assert hooked.lines()[1:] == bare.lines()[1:]
    more = {*hooked.lines()[0].split()} - {*bare.lines()[0].split()}
    assert "rlfleet.client.hook" in more
    assert {name for name in more if "client.hook" not in name} <= {*sys.builtin_module_names}


def test_the_program_runs_with_no_standard_error_no_folder_and_no_agent(bench):
    program = bench.start(
        """
        import os, subprocess, sys
        del os.environ["RLFLEET_HOOK_SPEAKER"]
        os.environ.update(RLFLEET_HOOK=os.path.abspath("gone"), RLFLEET_REPORT_ADDRESS="junk")
        code = "import losing, sys; losing.lose('it'); print(sys.stderr)"
        windowless = os.path.join(os.path.dirname(sys.executable), "pythonw.exe")
        if os.path.exists(windowless):
            subprocess.run([windowless, "-c", code + "; open('ran', 'w')"], check=True)
            print(None if os.path.exists("ran") else "it did not run")
        else:
            subprocess.run([sys.executable, "-c", code], preexec_fn=lambda: os.close(2), check=True)
        """,
        files=LOSING,
    )
    assert (program.finish(), program.lines()[-1]) == (0, "None")


def test_a_fault_of_the_users_sitecustomize_shows_as_it_does_without_the_hook(bench):
    files = {"site/sitecustomize.py": "raise ValueError('mine')"}
    hooked, bare = (bench.start("print('ran')", files=files, hook=on) for on in (True, False))
    assert (hooked.finish(), bare.finish(), hooked.lines()) == (0, 0, ["ran"])
    assert hooked.errors() == bare.errors() != ""


@pytest.mark.parametrize("version", ["2.7", "3.6", "3.7", "3.8", "3.13"])
def test_other_pythons_run_with_their_own_sitecustomize_and_from_3_8_with_the_hook(bench, version):
    python = [other_python(version)]
    source = "import sys, losing; print('sitecustomize' in sys.modules); losing.lose('it')"
    files = {**LOSING, "site/sitecustomize.py": "print('mine')"}
    own, plain = (bench.start(source, python=python, files=each) for each in (files, LOSING))
    assert (own.finish(), plain.finish()) == (0, 0)
    assert (own.lines(), plain.lines()) == (["mine", "True"], ["False"])
    assert plain.errors().startswith("Exception in thread it:")
    assert len(own.deaths) == (version in ("3.8", "3.13"))


def test_a_crash_shows_where_it_happened(bench):
    program = bench.start(
        """
        import faulthandler
        def render(): faulthandler._sigsegv()
        render()
        """
    )
    code = program.finish()
    assert "line 2 in render" in program.errors() + program.hook.crash_dump(code).decode()


@pytest.mark.skipif(not WINDOWS, reason="only Windows shows the fault handler handled exceptions")
def test_an_exception_that_native_code_handles_is_no_crash(bench):
    program = bench.start(
        """
        import ctypes
        try:
            ctypes.windll.kernel32.RaiseException(0x8001010D, 0, 0, None)
        except OSError:
            print("handled")
        raise SystemExit(1)
        """
    )
    code = program.finish()
    assert (program.lines(), program.errors()) == (["handled"], "")
    assert program.hook.crash_dump(code) == b""


def test_junk_among_the_reports_is_dropped(bench):
    program = bench.start("")
    junk = [b"!", b"!7", b"!{}", b'!{"news": "death", "pid": 1}', b"!" + b"[" * 100_000]
    assert program.hook.sift([*junk, b'{"step": 1}']) == [b'{"step": 1}']
    assert program.deaths == []


def test_a_file_that_takes_the_place_of_a_closed_descriptor_is_left_alone(bench):
    program = bench.start(
        """
        import os, time
        os.closerange(3, 256)
        saves = [open(f"save-{number}", "wb", buffering=0) for number in range(4)]
        for save in saves:
            save.write(b"weights")
        print("saved")
        while not os.path.exists("go"):
            time.sleep(0.02)
        """
    )
    program.wait_for_line("saved")
    program.stacks()
    program.go_on()
    assert (program.finish(), program.errors()) == (0, "")
    assert [file.read_bytes() for file in program.folder.glob("save-*")] == 4 * [b"weights"]


def test_a_module_of_the_programs_may_be_called_rlfleet(bench):
    source = "import rlfleet, losing; losing.lose('it'); print(rlfleet.WHOSE)"
    program = bench.start(source, files={**LOSING, "rlfleet.py": "WHOSE = 'mine'"})
    assert (program.finish(), program.lines()) == (0, ["mine"])


def test_the_hooks_bytecode_is_one_file_that_is_mended_and_dropped_by_a_new_agent(tmp_path):
    with closing(Bench(tmp_path)) as bench:
        bench.start("").finish()
        (bytecode,) = bench.hook_path.glob("*-code*")
        bytecode.write_bytes(bytecode.read_bytes()[:1000])
        program = bench.start("1 / 0")
        program.finish()
        assert len(program.deaths) == 1
        assert bytecode.stat().st_size > 1000
    copy_client_library(tmp_path)
    assert not bytecode.exists()
