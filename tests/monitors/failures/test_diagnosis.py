"""A failure gets its kind, its fault and its place in the user's code."""

import json

import pytest

from rlfleet.monitors.failures.failure import Frame
from rlfleet.monitors.failures.places import is_library
from tests.monitors.failures.diagnosing import FAILED_TRIAL, diagnoses, traceback
from tests.monitors.failures.diagnosing import cause_of as diagnose
from tests.monitors.failures.interpreters import pythons, stderr_of

REFUSED = """
    import socket, urllib.request
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        def connect():
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            opener.open("http://127.0.0.1:%d/" % port)
        try:
            connect()
        except OSError:
            raise KeyError(port)
"""


def written(exception, source="work()"):
    return traceback(exception, source=source)


def test_healthy_output_has_no_diagnosis():
    assert diagnose("") is None
    assert diagnose("step 1\nWARNING: slow\nError: none\nValueError: a mere mention\n") is None


@pythons()
def test_a_mistake_is_named_with_the_users_deepest_frame(python, tmp_path):
    source = """
        import json
        def save():
            json.dumps(object())
        save()
    """
    diagnosis = diagnose(stderr_of(source, tmp_path, python))
    assert diagnosis.summary == (
        "TypeError: Object of type object is not JSON serializable (bot.py, line 3, in save)"
    )
    assert (diagnosis.kind, diagnosis.fault, diagnosis.toll) == (None, "code", "program")
    view = json.loads(json.dumps(diagnosis.view()))
    assert (view["restart_helps"], view["advice"], view["title"]) == (False, None, None)
    assert (view["user_frame"]["line"], view["root_frame"]["function"]) == (3, "default")


@pytest.mark.parametrize(
    ("source", "kind", "fault"),
    [
        ("def broken(:", None, "code"),
        ("import no_such_package", "dependency-version", "code"),
        ("open('no such file')", None, "code"),
        ("raise RuntimeError('the game froze')", None, "unknown"),
        ("bytearray(2**62)", "host-memory", "machine"),
        (
            "import socket\na, b = socket.socket(), socket.socket()\n"
            "a.bind(('127.0.0.1', 0)); a.listen()\nb.bind(a.getsockname())",
            "port-in-use",
            "machine",
        ),
    ],
)
def test_real_failures_get_their_kind_and_fault(source, kind, fault, tmp_path):
    diagnosis = diagnose(stderr_of(source, tmp_path))
    assert (diagnosis.kind, diagnosis.fault, diagnosis.toll) == (kind, fault, "program")
    assert bool(diagnosis.advice) == bool(kind)


def test_a_mistake_that_the_network_led_to_is_not_the_codes_fault(tmp_path):
    first, second = stderr_of(REFUSED, tmp_path), stderr_of(REFUSED, tmp_path)
    diagnosis = diagnose(first)
    assert (diagnosis.kind, diagnosis.fault) == ("connect-refused", "network")
    assert diagnosis.summary.startswith("ConnectionRefusedError")
    assert diagnosis.summary.endswith("(bot.py, line 7, in connect)")
    assert diagnose(second).fingerprint == diagnosis.fingerprint


def test_the_fingerprint_tells_places_and_types_apart_but_not_numbers():
    def fingerprint(text):
        return diagnose(text).fingerprint

    one = written("KeyError: 'pid 12'")
    assert fingerprint(one) == fingerprint(written("KeyError: 'pid 99'"))
    assert fingerprint(one) != fingerprint(written("NameError: 'pid 12'"))
    assert fingerprint(one) != fingerprint(one.replace("line 7", "line 8"))


@pytest.mark.parametrize(
    ("exception", "source", "kind", "fault"),
    [
        (
            "TimeoutError: [WinError 10060] Ein Versuch",
            "s.connect(a)",
            "connect-timeout",
            "network",
        ),
        ("requests.exceptions.ReadTimeout: timed out", "get(url)", None, "network"),
        ("http.client.RemoteDisconnected: closed", "get(url)", "connection-reset", "network"),
        ("OSError: [WinError 10048] Solo se permite", "s.bind(a)", "port-in-use", "machine"),
        (
            "OSError: [Errno 10048] error while attempting to bind",
            "run()",
            "port-in-use",
            "machine",
        ),
        ("OSError: [WinError 10048] Solo se permite", "s.connect(a)", "port-exhaustion", "machine"),
        ("OSError: [WinError 112] Espace insuffisant", "save()", "disk-full", "machine"),
        ("OSError: [Errno 112] Host is down", "save()", None, "network"),
        ("OSError: [Errno 28] No space left on device", "save()", "disk-full", "machine"),
        ("OSError: [Errno 28] inotify watch limit reached", "watch()", None, "unknown"),
        ("ray.exceptions.OutOfMemoryError: killed", "train()", "host-memory", "machine"),
        ("torch.OutOfMemoryError: CUDA out of memory.", "train()", "cuda-oom", "machine"),
        ("ImportError: DLL load failed while importing _C", "import torch", "dll-load", "unknown"),
        ("ImportError: failed to map segment", "import torch", None, "unknown"),
        ("AttributeError: module 'numpy' has no attribute", "np.a", "dependency-version", "code"),
    ],
)
def test_kinds_are_told_from_their_look_alikes(exception, source, kind, fault):
    diagnosis = diagnose(written(exception, source))
    assert (diagnosis.kind, diagnosis.fault) == (kind, fault)


@pytest.mark.parametrize(
    "source",
    [
        "import threading; threading.Thread(target=lambda: {}['level']).start()",
        "import logging\ndef step():\n try: {}['level']\n except KeyError: logging.exception('')\n"
        "step()",
    ],
    ids=["in a thread", "caught and logged"],
)
def test_a_traceback_that_did_not_end_the_program_is_not_fatal(source, tmp_path):
    diagnosis = diagnose(stderr_of(source, tmp_path))
    assert diagnosis.summary.startswith("KeyError: 'level'")
    assert diagnosis.toll != "program"


@pythons()
def test_the_noise_of_shutting_down_does_not_hide_the_cause(python, tmp_path):
    source = """
        import atexit, sys
        class Window:
            def __del__(self):
                self.surface
        window = Window()
        atexit.register(lambda: 1 / 0)
        atexit.register(print, "closing the game", file=sys.stderr)
        {}["level"]
    """
    diagnosis = diagnose(stderr_of(source, tmp_path, python))
    assert (diagnosis.summary, diagnosis.toll) == ("KeyError: 'level' (bot.py, line 8)", "program")


@pytest.mark.parametrize(
    "source",
    [
        "raise KeyboardInterrupt",
        "try: raise KeyboardInterrupt\nfinally: {}['cleanup']",
        "class Window:\n def __del__(self): self.surface\nWindow()",
    ],
)
def test_interrupts_and_ignored_exceptions_are_never_the_cause(source, tmp_path):
    text = stderr_of(source, tmp_path)
    assert "Traceback" in text
    assert diagnose(text) is None


def test_where_nothing_matches_nothing_is_guessed():
    view = diagnose(written("RuntimeError: the game froze")).view()
    assert (view["kind"], view["advice"], view["restart_helps"]) == (None, None, None)


def fingerprint_of(text):
    (diagnosis,) = diagnoses(text)
    return diagnosis.fingerprint


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("no answer from 192.0.2.1:9900 after 3.5 s", "no answer from vm-2:80 after 10 s"),
        ("<Game object at 0x01ab> of pid=12", "<Game object at 0xffee> of pid=977"),
        ("episode 3fa9c1 at Mon 09:15:00", "episode 77be02 at Tue 23:01:59"),
        ("cannot read 'C:\\Ada Lee\\a.pt'", "cannot read '/home/bo/b.pt'"),
        ("bad value [0.5, nan]", "bad value [-1e-05, 2.0, inf]"),
        ("[WinError 10060] No answer", "[Errno 10060] Keine Antwort"),
    ],
)
def test_the_fingerprint_ignores_what_varies_in_a_message(one, other):
    assert fingerprint_of(written(f"OSError: {one}")) == fingerprint_of(
        written(f"OSError: {other}")
    )


def test_the_fingerprint_tells_different_errors_of_one_line_apart():
    messages = ["shapes differ", "not contiguous", "[Errno 13] No", "[Errno 21] No"]
    assert len({fingerprint_of(written(f"OSError: {each}")) for each in messages}) == 4


def test_the_fingerprint_ignores_the_hosts_folders_and_who_reports_it():
    in_the_worker = traceback("KeyError: 9", "step", "D:\\copy\\maze.py", line=3)
    assert fingerprint_of(FAILED_TRIAL) == fingerprint_of(in_the_worker)


def test_the_fingerprint_ignores_how_deep_a_recursion_went(tmp_path):
    source = """
        import sys
        sys.setrecursionlimit({})
        def ping(): pong()
        def pong(): ping()
        ping()
    """
    logs = [stderr_of(source.format(depth), tmp_path) for depth in (50, 61)]
    assert fingerprint_of(logs[0]) == fingerprint_of(logs[1])


@pytest.mark.parametrize(
    ("file", "function", "expected"),
    [
        ("C:\\env\\Lib\\site-packages\\torch\\nn.py", "forward", True),
        ("/usr/lib/python3/dist-packages/yaml.py", "load", True),
        ("/opt/conda/envs/rl/lib/python3.10/queue.py", "get", True),
        ("C:\\Users\\ada\\miniconda3\\envs\\rl\\lib\\random.py", "choice", True),
        ("D:\\tools\\snake\\Lib\\threading.py", "run", True),
        ("python\\ray\\_raylet.pyx", "ray._raylet.execute_task", True),
        ("<frozen importlib._bootstrap>", "_load", True),
        ("C:\\kit\\rlfleet\\client\\policy_client.py", "get_action", True),
        ("D:\\ml-agents\\ml-agents-envs\\mlagents_envs\\timers.py", "wrapped", True),
        ("", "Unity.MLAgents.Agent.SendInfo", True),
        ("", "System.Collections.Generic.List`1[T].get_Item", True),
        ("Library/PackageCache/com.unity.ml-agents@2.0.1/Runtime/A.cs", "A.Step", True),
        ("", "Kart.FixedUpdate", False),
        ("Assets/UnityKart.cs", "UnityKart.Update", False),
        ("C:\\bot\\lib\\game.py", "step", False),
        ("/home/ada/mlagents/train.py", "main", False),
    ],
)
def test_a_librarys_frame_is_told_from_the_users(file, function, expected):
    assert is_library(Frame(file, 1, function)) is expected


def test_a_repeat_keeps_its_own_place_and_what_stood_before_it():
    error = written("FileNotFoundError: [Errno 2] No such file")
    first, second, third = diagnoses(error * 2 + "The trial log directory is too long\n" + error)
    assert (first.first_line, second.first_line) == (0, 4)
    assert (first.kind, second.kind, third.kind) == (None, None, "path-too-long")
