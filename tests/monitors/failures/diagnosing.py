"""The built-in catalogue on any Python, and tracebacks to try it on."""

import sys

from rlfleet.monitors.failures.catalogue import Catalogue
from rlfleet.monitors.failures.cause import Cause
from rlfleet.monitors.failures.diagnosis import diagnose
from rlfleet.monitors.failures.parser import Parser
from tests.checkout import CHECKOUT

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib  # which pytest brings

ENTRIES = [
    {"id": name, **entry}
    for file in sorted((CHECKOUT / "resources" / "failures").glob("*.toml"))
    for name, entry in tomllib.loads(file.read_text(encoding="utf-8"))["kinds"].items()
]
CATALOGUE = Catalogue(ENTRIES)


def diagnoses(log, catalogue=CATALOGUE):
    parser = Parser()
    failures = parser.feed(log if isinstance(log, bytes) else log.encode()) + parser.close()
    failures.sort(key=lambda failure: failure.lines[0].number)
    return [diagnose(failure, catalogue) for failure in failures]


def cause_of(log):
    cause = Cause()
    for diagnosis in diagnoses(log):
        cause.add(diagnosis)
    return cause.best


def traceback(exception, function="<module>", file="C:\\bot\\main.py", source="work()", line=7):
    """Uncaught, unless it begins in a function."""
    return (
        "Traceback (most recent call last):\n"
        f'  File "{file}", line {line}, in {function}\n    {source}\n{exception}\n'
    )


def handled(exception):
    return traceback(exception, "step")


def in_thread(exception, file="C:\\bot\\main.py"):
    return "Exception in thread Thread-2:\n" + traceback(exception, "run", file)


def chatter(lines):
    return "[INFO] Step: 1000. Mean Reward: 0.5.\n" * lines


DEAD_TRAINER = in_thread(
    "RuntimeError: Class values must be smaller than num_classes.",
    "/env/site-packages/mlagents/trainers/torch/components/bc/module.py",
)
CLOSED_PIPE = (
    "Traceback (most recent call last):\n"
    '  File "/bot/main.py", line 7, in <module>\n    pipe.send(order)\n'
    '  File "/usr/lib/python3.8/multiprocessing/connection.py", line 368, in _send\n'
    "    n = write(self._handle, buf)\nBrokenPipeError: [Errno 32] Broken pipe\n"
)
CHILDS_PIPE = "Process Process-1:\n" + CLOSED_PIPE.replace("<module>", "run")
TIME_OUT = traceback("mlagents_envs.exception.UnityTimeOutException: It took too long")
WORKER_DIED = traceback("ray.exceptions.RayActorError: The actor died unexpectedly")
TUNE_ERROR = traceback("ray.tune.error.TuneError: ('Trials did not complete', [PPO_0])")
FAILED_TRIAL = handled(
    "ray.exceptions.RayTaskError(KeyError): ray::PPO.train() (pid=12, ip=127.0.0.1)\n"
    '  File "/bot/maze.py", line 3, in step\n    self.walls[cell]\nKeyError: 4'
)
SCRIPT_EXCEPTION = (
    "NullReferenceException: Object reference not set to an instance of an object\n"
    "  at Kart.FixedUpdate () [0x00012] in D:\\game\\Assets\\Kart.cs:31 \n\n"
)
CRASH = (
    "Windows fatal exception: access violation\n\n"
    "Current thread 0x00001a2c (most recent call first):\n"
    '  File "C:\\bot\\main.py", line 9 in <module>\n'
)
