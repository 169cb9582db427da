"""A real Ray cluster on the test network: its head on the PC, and one more node."""

import secrets
import sys
import tempfile
from contextlib import suppress

import psutil

from tests.checkout import CHECKOUT
from tests.waiting import wait_for

_SMALL = ["--num-cpus=1", "--num-gpus=0", f"--object-store-memory={100 * 2**20}"]
# Without one of their own, the nodes would depend on a token in the user's home.
CREDENTIALS = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
_ENV = {
    **CREDENTIALS,
    "LANG": "C.UTF-8",
    "PYTHONUNBUFFERED": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_memory_monitor_refresh_ms": "0",  # other tests may fill the machine
}


class RayCluster:
    """Each node has room for one learner. The worker cannot see our code or the `hidden`."""

    def __init__(self, network, logs, hidden=()):
        self.head, self.worker = network.pc, network.add("worker")
        self.address = f"{self.head.address}:6379"
        self._logs = logs
        self._starts = []
        # Not pytest's, whose path is too long for Ray's sockets.
        self.folder = tempfile.TemporaryDirectory(prefix="ray-", ignore_cleanup_errors=True)
        for folder in (CHECKOUT / "policy", CHECKOUT / "client", self.folder.name, *hidden):
            self.worker.run(["mount", "-t", "tmpfs", "none", folder])

    def start(self):
        head = ["--head", "--include-dashboard=false", f"--temp-dir={self.folder.name}"]
        self._start(self.head, *head)
        self._start(self.worker, f"--address={self.address}")

    def close(self):
        self.worker.power_off()
        for process in self._processes():  # the PC stays on, since the test is there
            with suppress(psutil.Error):
                process.kill()
        self.folder.cleanup()

    def learners(self):
        """Their processes, on both nodes."""
        return self._processes("ray::_WrappedExecutable")

    def _processes(self, title=""):
        found = []
        for start in self._starts:
            with suppress(psutil.Error):
                found += [start, *start.children(recursive=True)]
        return [each for each in found if _title(each).startswith(title)]

    def _start(self, node, *options):
        log = self._logs / f"{node.name}.txt"
        ray = [sys.executable, "-m", "ray.scripts.scripts", "start", "--block"]
        here = f"--node-ip-address={node.address}"
        before = psutil.Process().children()
        node.start([*ray, here, "--disable-usage-stats", *_SMALL, *options], log, _ENV)
        self._starts += [each for each in psutil.Process().children() if each not in before]
        wait_for(lambda: b"Ray runtime started" in log.read_bytes(), f"Ray on {node.name}", 120)


def _title(process):
    try:
        return " ".join(process.cmdline())
    except psutil.Error:
        return ""
