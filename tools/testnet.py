"""A network of hosts for tests and benchmarks: Linux namespaces, joined by a bridge.

    with Network() as network:      # from here on, this thread is on the PC
        vm = network.add("vm1")
        vm.start(["python3", "agent.pyz"], log)
        vm.partition()

No route leads to or from the machine's own network, and no namespace has a name, so any number
of networks can run at once. Each namespace is held by a process that reads a pipe from ours, so
all of it ends when we do, however we end.
"""

import ctypes
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT
from typing import Literal, Self

import psutil

Command = Sequence[str | Path]

SUBNET = "10.77.0"
SUBNET_BEHIND_NAT = "10.77.1"

_TOOLS = {"ip": "iproute2", "nft": "nftables", "unshare": "util-linux", "nsenter": "util-linux"}
_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
_CLONE_NEWNET = 0x40000000
_OWN_MACHINE = ["--pid", "--fork", "--mount-proc", "--uts", "--time"]
# A host's first process. Its end kills all others, and it leaves no orphan a zombie.
_INIT = ["env", "--ignore-signal=CHLD", "cat"]
# The PC shares our pids, which `Connection` relies on, so its holder must do the killing itself.
_SWEEPER = """
import os, signal, sys
print(input(), flush=True)
sys.stdin.read()
here, found = os.readlink("/proc/self/ns/net"), True
while found:
    found = False
    for pid in {int(name) for name in os.listdir("/proc") if name.isdigit()} - {os.getpid()}:
        try:
            if os.readlink(f"/proc/{pid}/ns/net") == here:
                os.kill(pid, signal.SIGKILL)
                found = True
        except OSError:
            pass
"""


class NetworkError(Exception):
    """The network could not be built or changed."""


def obstacle() -> str | None:
    """Why there can be no test network on this machine, or None if there can."""
    if sys.platform != "linux":
        return "the test network needs Linux"
    if missing := {
        package for tool, package in _TOOLS.items() if not shutil.which(tool, path=_PATH)
    }:
        return f"the test network needs: tools/debian-packages.sh {' '.join(sorted(missing))}"
    try:
        _run(["unshare", "--net", *_OWN_MACHINE, "nft", "add table bridge trial"])
    except NetworkError as error:
        return f"the test network needs root, and a kernel with namespaces and nftables ({error})"
    return None


def network_of(pid: int) -> str:
    """The same for all processes of one host."""
    return os.readlink(f"/proc/{pid}/ns/net")


class Namespace:
    """A network stack of its own, which lasts until it is closed."""

    def __init__(self, holder: Command = ("cat",), options: Sequence[str] = ()) -> None:
        self._holder = subprocess.Popen(
            ["unshare", "--net", *options, *holder],
            stdin=PIPE,
            stdout=PIPE,
            env={"PATH": _PATH},
            start_new_session=True,  # Ctrl+C is for us
        )
        assert self._holder.stdin
        assert self._holder.stdout
        # Until it answers, it may still be in the machine's own namespace.
        os.write(self._holder.stdin.fileno(), b"\n")
        if not self._holder.stdout.readline():
            raise NetworkError("a namespace could not be made")
        holding = psutil.Process(self._holder.pid)
        self.pid = (holding.children() or [holding])[0].pid
        self._more = ["--pid", "--mount", "--uts", "--time"] if options else []
        self.ip("link set lo up")

    def inside(self, command: Command) -> Command:
        return self._on_its_network([*self._more, *command])

    def ip(self, *lines: str) -> None:
        _run(self._on_its_network(["ip", "-batch", "-"]), "\n".join(lines))

    def filter(self, table: str, chains: str) -> None:
        """Put these nftables chains in the place of a table's, in one step."""
        script = f"table {table}\ndelete table {table}\ntable {table} {{\n{chains}\n}}"
        _run(self._on_its_network(["nft", "-f", "-"]), script)

    def add_bridge(self) -> None:
        self.ip("link add name switch type bridge", "link set switch up")

    def close(self) -> None:
        self._holder.communicate()

    def _on_its_network(self, command: Command) -> Command:
        return ["nsenter", f"--target={self.pid}", "--net", *command]


class Host:
    """A machine with its own network, processes, mounts, name and uptime. The disk is shared."""

    def __init__(self, name: str, address: str, switch: Namespace, gateway: str | None) -> None:
        self.name = name
        self.address = address
        self._switch = switch
        self._gateway = gateway
        self._cable = f"port{address.rpartition('.')[2]}"
        self._namespace: Namespace | None = None
        self._programs: list[subprocess.Popen[bytes]] = []

    @property
    def namespace(self) -> Namespace:
        if not self._namespace:
            raise NetworkError(f"{self.name} is off")
        return self._namespace

    def boot(self) -> None:
        """With the same address, and no memory of any connection or firewall rule."""
        self._namespace = self._make_namespace()
        hardware = "02:00:" + ":".join(f"{int(part):02x}" for part in self.address.split("."))
        self._switch.ip(
            f"link add {self._cable} type veth"
            f" peer name eth0 address {hardware} netns {self.namespace.pid}",
            f"link set {self._cable} master switch up",
        )
        self.namespace.ip(
            f"address add {self.address}/24 dev eth0",
            "link set eth0 up",
            *([f"route add default via {self._gateway}"] if self._gateway else []),
        )

    def power_off(self) -> None:
        """The cable goes first, so that no peer hears a connection close."""
        namespace, self._namespace = self._namespace, None
        if namespace:
            with closing(namespace):
                self._switch.ip(f"link delete {self._cable}")
            while self._programs:
                self._programs.pop().wait()

    def start(self, command: Command, log: Path, env: Mapping[str, str] | None = None) -> None:
        """Run a program until it ends or the power goes. It has none of our environment."""
        with log.open("ab") as output:
            program = subprocess.Popen(
                self._here(command, env),
                stdin=DEVNULL,
                stdout=output,
                stderr=STDOUT,
                env={"PATH": _PATH},
                start_new_session=True,
            )
        self._programs.append(program)

    def run(self, command: Command, env: Mapping[str, str] | None = None) -> str:
        """Run a program to its end, and return its output. Raises NetworkError if it fails."""
        return _run(self._here(command, env))

    def kill(self, pid: int) -> None:
        """`pid` is as this host counts."""
        self.run(["sh", "-c", f"kill -KILL {pid:d}"])

    def commands(self) -> list[list[str]]:
        """The command line of each process that lives here."""
        here, found = network_of(self.namespace.pid), []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if network_of(process.pid) == here:
                    found.append(process.cmdline())
        return [command for command in found if command and command[0] != "nsenter"]

    def partition(self) -> None:
        """Nothing gets in or out, and nobody is told."""
        self._drop_frames("")

    def lose(self, percent: int) -> None:
        """Lose so many of the packets, in each direction."""
        self._drop_frames(f"numgen random mod 100 < {percent:d}")

    def heal(self) -> None:
        """End a partition or a loss."""
        self._switch.filter(f"bridge {self._cable}", "")

    def block(self, port: int, how: Literal["drop", "reject"] = "drop") -> None:
        """As a firewall does: calls from other hosts to this port go unanswered, or are refused."""
        self._firewall(f"tcp dport {port:d} {'drop' if how == 'drop' else 'reject with tcp reset'}")

    def block_all_but(self, *ports: int) -> None:
        """Drop every call from another host, except to these ports."""
        exceptions = "".join(f" tcp dport != {port:d}" for port in ports)
        self._firewall(f"tcp flags & (syn | ack) == syn{exceptions} drop")

    def unblock(self) -> None:
        self.namespace.filter("inet firewall", "")

    def _here(self, command: Command, env: Mapping[str, str] | None) -> Command:
        settings = [f"{name}={value}" for name, value in (env or {}).items()]
        return self.namespace.inside(["env", *settings, *command])

    def _make_namespace(self) -> Namespace:
        uptime = int(time.monotonic())
        clocks = [f"--monotonic=-{uptime}", f"--boottime=-{uptime}"]
        namespace = Namespace(_INIT, [*_OWN_MACHINE, *clocks])
        _run(namespace.inside(["hostname", self.name]))
        return namespace

    def _drop_frames(self, condition: str) -> None:
        chains = (
            _chain("prerouting", f"iifname {self._cable} {condition} drop"),
            _chain("postrouting", f"oifname {self._cable} {condition} drop"),
        )
        self._switch.filter(f"bridge {self._cable}", "\n".join(chains))

    def _firewall(self, rule: str) -> None:
        self.namespace.filter("inet firewall", _chain("input", f"iifname eth0 {rule}"))


class _Pc(Host):
    def _make_namespace(self) -> Namespace:
        return Namespace([sys.executable, "-I", "-S", "-c", _SWEEPER])


class Network:
    """While it is open, the thread that opened it is on `pc`, with all that it starts."""

    def __enter__(self) -> Self:
        with ExitStack() as undo:
            self._undo = undo
            self._count = 0
            self._switch = Namespace()
            undo.callback(self._switch.close)
            self._switch.add_bridge()
            self.pc = self._boot(_Pc("pc", self._next_address(), self._switch, None))
            undo.enter_context(_visiting(self.pc.namespace))
            self._undo = undo.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    def add(self, name: str) -> Host:
        return self._boot(Host(name, self._next_address(), self._switch, None))

    def add_behind_nat(self, name: str) -> Host:
        """It can call out, through a router of its own, and nobody can call it."""
        gateway = f"{SUBNET_BEHIND_NAT}.1"
        router = self.add(f"{name}-router").namespace
        router.add_bridge()
        router.ip(f"address add {gateway}/24 dev switch")
        router.filter("ip nat", _chain("postrouting", "oifname eth0 masquerade", kind="nat"))
        _run(router.inside(["sh", "-c", "echo 1 >/proc/sys/net/ipv4/ip_forward"]))
        return self._boot(Host(name, f"{SUBNET_BEHIND_NAT}.15", router, gateway))

    def _next_address(self) -> str:
        if self._count == 254:
            raise NetworkError("the subnet is full")
        self._count += 1
        return f"{SUBNET}.{self._count}"

    def _boot(self, host: Host) -> Host:
        self._undo.callback(host.power_off)
        host.boot()
        return host


@contextmanager
def _visiting(namespace: Namespace) -> Iterator[None]:
    with (
        open("/proc/thread-self/ns/net", "rb") as own,
        open(f"/proc/{namespace.pid}/ns/net", "rb") as other,
    ):
        _join(other.fileno())
        try:
            yield
        finally:
            _join(own.fileno())


def _join(namespace: int) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(namespace, _CLONE_NEWNET):  # in `os` from 3.12
        raise NetworkError(f"setns failed: {os.strerror(ctypes.get_errno())}")


def _chain(hook: str, rule: str, kind: str = "filter") -> str:
    return f"chain {hook} {{ type {kind} hook {hook} priority 0; {rule}; }}"


def _run(command: Command, script: str = "") -> str:
    result = subprocess.run(
        command, input=script, capture_output=True, text=True, env={"PATH": _PATH}
    )
    if result.returncode:
        words = " ".join(map(str, command))
        raise NetworkError(f"`{words}` ended with {result.returncode}: {result.stderr.strip()}")
    return result.stdout
