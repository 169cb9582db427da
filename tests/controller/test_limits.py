"""Each limit of the design, at it and one past it, in real processes whose memory is capped.

The figures are spelled out here, and not imported, since it is the manual's that must hold.
"""

import asyncio
import json
import select
import socket
import ssl
import struct
import subprocess
import sys
from contextlib import ExitStack, suppress
from dataclasses import replace

import psutil
import pytest

from rlfleet.controller.connection import ControllerError
from rlfleet.controller.hosts.roster import Entry, Roster
from rlfleet.controller.settings import Address, SettingsFile
from rlfleet.launchers.agent.system import locks
from rlfleet.launchers.agent.wire.enrolment import fingerprint
from rlfleet.launchers.agent.wire.link import Declined, LinkError
from tests.controller.callers import Caller, enrol, states, until
from tests.controller.test_guards import post
from tests.fleets import CLIENT_ALONE
from tests.memory_cap import CAPPED, KIB, MIB, cap
from tests.waiting import alive, wait_for

pytestmark = CAPPED

FLOOD = 400  # MiB, so that nobody can hold it
ONCE = CLIENT_ALONE + "repeat = false\n"


@pytest.fixture
def capped(connection):
    """Starts the controller, under the cap. The agent and the programs inherit it."""

    def pid():
        connection.hosts()
        return json.loads(connection.home.api_file.read_bytes())["pid"]

    def start():
        started.append(pid())
        cap(started[0])

    started = []
    yield start
    assert started == [pid()], "a new controller has taken its place"


def run_once(fleets, source, fleet_file=ONCE):
    fleet = fleets.write(fleet_file, client=source)
    fleet.start(auto_restart=False)
    wait_for(lambda: fleet.status()["state"] == "finished", "the fleet to finish", 150)
    assert not fleet.incidents()
    return fleet


def size_of_logs(folders):
    total = 0
    for file in (file for folder in folders for file in folder.rglob("*.log")):
        with suppress(FileNotFoundError):  # the oldest goes as the last lines come
            total += file.stat().st_size
    return total


def problem_of(fleet):
    with pytest.raises(ControllerError) as refusal:
        fleet.start()
    return refusal.value.problems[0].message


def test_a_fleet_file_a_log_line_and_a_log_are_refused_or_cut_only_past_their_size(fleets, capped):
    capped()
    lines = f"""
        import sys
        try:
            bytearray({FLOOD} << 20)
        except MemoryError:
            print("capped")
        print("x" * {64 * KIB})
        print("y" * {64 * KIB + 1})
        for _ in range({FLOOD}):
            sys.stdout.write("z" * {MIB})
        print("\\nthe end")
    """
    fleet = run_once(fleets, lines, ONCE.ljust(MIB))
    cut = " [the rest of this line was cut]"
    first, at, past, *endless, last = fleet.output()
    assert (first, at, past) == ("capped", "x" * 64 * KIB, "y" * 64 * KIB + cut)
    assert (endless[0], last) == ("z" * 64 * KIB + cut, "the end")
    fleet.path.write_text(ONCE.ljust(MIB + 1))
    assert "1 MiB" in problem_of(fleet)

    def log_of(count):
        numbered = f"for n in range({count}): print(f'{{n:<{32 * KIB - 32}}}')"  # 32 KiB as stored
        fleet = run_once(fleets, numbered, "log_limit_mb = 8\n" + ONCE)
        return fleet, size_of_logs([fleets.connection.home.runs_of(fleet.path)])

    fleet, _ = log_of(7 * 32)  # a tenth of the limit goes at a time, so only this much is sure
    assert [int(line) for line in fleet.output()] == list(range(7 * 32))
    for count in (8 * 32, FLOOD * 32):  # our own notes take the first past it
        fleet, size = log_of(count)
        assert size <= 8 * MIB
        assert int(fleet.output()[-1]) == count - 1
        assert "bytes of log are missing" in fleet.lines()[0]["text"]


def test_with_the_controller_away_a_spool_keeps_200_mib_and_the_log_counts_the_rest(fleets):
    flood = f"""
        import os, time
        while not os.path.exists("go"):
            time.sleep(0.05)
        for n in range({FLOOD * 32}):
            print(f"{{n:<{32 * KIB - 32}}}")
        open("done", "w").close()
    """
    fleet = fleets.write(ONCE, client=flood).run()
    status, home = fleet.status(), fleets.connection.home
    agent = psutil.Process(status["hosts"][0]["agent_pid"])
    cap(agent.pid)
    agent.suspend()  # or a new controller might get the lock first
    psutil.Process(status["controller_pid"]).kill()
    lock = locks.acquire(home.controller().lock_file, patience=60)
    agent.resume()
    try:
        (fleet.folder / "go").touch()
        wait_for((fleet.folder / "done").exists, "the flood to end", 150)
        spooled = size_of_logs(home.agent().folder.glob("runs/*/*/output"))
    finally:
        locks.release(lock)
    cap(fleet.status()["controller_pid"])
    wait_for(lambda: fleet.status()["state"] == "finished", "the fleet to finish", 150)

    kept = size_of_logs([home.runs_of(fleet.path)])
    assert all(175 * MIB <= size <= 200 * MIB for size in (spooled, kept))
    opening = fleets.connection.logs(fleet.path, None)["lines"]
    (gap,) = (line["text"] for line in opening if "bytes of log are missing" in line["text"])
    missing = int(gap.split()[0].replace(",", ""))
    assert 0 <= missing + kept - FLOOD * MIB < 4 * KIB  # our own notes


@pytest.mark.timeout(400)
def test_a_thousand_processes_run_and_one_more_is_refused(fleets, capped):
    capped()
    groups = "".join(
        f"[clients.{name}]\ncommand = ['sleep', '600']\ncount = 500\n" for name in "ab"
    )
    assert "1,000" in problem_of(fleets.write(groups + "[clients.c]\ncommand = ['sleep', '600']"))
    fleet = fleets.write(groups)
    fleet.start()
    processes = wait_for(
        lambda: (it := fleet.status()["processes"]) and all(p["pid"] for p in it) and it,
        "each to run",
        150,
    )
    assert (len({p["pid"] for p in processes}), {p["attempt"] for p in processes}) == (1000, {1})
    fleet.stop()
    wait_for(lambda: not fleet.status()["active"], "the run to end", 150)
    assert not any(alive(process["pid"]) for process in processes)


def test_a_traceback_keeps_two_thousand_lines():
    source = """if True:
        from rlfleet.monitors.failures.parser import Parser
        for lines in (2000, 2001):
            frames = (b'  File "bot.py", line %d, in step' % n for n in range(lines - 2))
            text = b"\\n".join([b"Traceback (most recent call last):", *frames, b"KeyError: 7"])
            parser = Parser()
            (failure,) = [*parser.feed(text), *parser.close()]
            print(len(failure.lines), failure.cut)
    """
    said = subprocess.check_output([sys.executable, "-c", source], preexec_fn=lambda: cap(None))
    assert said.split() == [b"2000", b"0", b"2000", b"1"]


def test_an_endless_traceback_is_cut_and_distinct_failures_are_listed_to_the_limit(fleets, capped):
    capped()
    endless = """
        import sys
        frames = (f'  File "bot.py", line {number}, in step\\n' for number in range(20_000))
        sys.stderr.writelines(["Traceback (most recent call last):\\n", *frames, "KeyError: 7\\n"])
    """
    (failure,) = fleets.connection.failures(run_once(fleets, endless).path)
    assert "the middle is cut" in failure["text"]
    assert failure["text"].endswith("line 19999, in step\nKeyError: 7")

    def distinct(count, error="Odd{}Error", clients=1):
        """How many are listed, and how many logs say that there were more."""
        source = f"""
            import os
            for number in range({count}):
                digits = os.environ["RLFLEET_PROCESS"][5] + str(number)
                name = "".join(chr(ord("a") + int(digit)) for digit in digits)
                print("Traceback (most recent call last):")
                print('  File "bot.py", line 1, in step\\n' + {error!r}.format(name) + "\\nand on")
        """
        fleet = run_once(fleets, source, f"{ONCE}count = {clients}")
        notes = sum("distinct failures" in line["text"] for line in fleet.lines())
        return len(fleets.connection.failures(fleet.path)), notes

    of_a_kind = "ModuleNotFoundError: No module named '{}'"
    assert distinct(200, clients=6) == (1000, 0)
    assert distinct(201) == (200, 1)
    assert distinct(401, of_a_kind) == (400, 1)


def test_the_last_host_and_address_for_alerts_are_taken_and_no_more(connection, capped, tmp_path):
    folder = connection.home.controller().folder
    folder.mkdir()
    roster = Roster(connection.home)
    roster.entries = {f"vm{n}": Entry([fingerprint(b"token %d" % n)]) for n in range(2, 250)}
    roster.change("vm1", Entry([fingerprint(b"token 1")]))
    addresses = [Address(n, f"json://127.0.0.1:1/{n}", "JSON", 0) for n in range(1, 20)]
    SettingsFile(folder).change(addresses=addresses, last_number=19)
    capped()

    assert len(connection.add_alert_address("json://127.0.0.1:1/20")["addresses"]) == 20
    with pytest.raises(ControllerError, match="at most 20"):
        connection.add_alert_address("json://127.0.0.1:1/21")

    last = enrol(connection, tmp_path / "250", "vm250")
    with pytest.raises(ControllerError, match="250 hosts"):
        enrol(connection, tmp_path / "251", "vm251")

    async def call_all():
        kits = [replace(last, host=f"vm{n}", token=f"token {n}") for n in range(1, 250)]
        callers = [await Caller.call(kit) for kit in (*kits, last)]
        await until(lambda: list(states(connection).values()) == ["online"] * 250)
        assert all(caller.link.is_open for caller in callers)

    asyncio.run(call_all())


def test_frames_requests_and_strangers_are_turned_away_only_past_the_limit(
    connection, capped, tmp_path
):
    capped()
    kit = enrol(connection, tmp_path / "kit", "vm1")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE

    def connect():
        return socket.create_connection(("127.0.0.1", kit.port), timeout=30)

    def is_welcome(size):
        hello = {"type": "hello", "protocol": 1, "host": "vm1", "token": kit.token, "pid": 1}
        with tls.wrap_socket(connect()) as caller, suppress(ConnectionError):
            caller.sendall(struct.pack(">II", size, 0) + json.dumps(hello).encode().ljust(size))
            return b"welcome" in caller.recv(4096)
        return False

    assert [is_welcome(4 * KIB + 1), is_welcome(4 * KIB)] == [False, True]

    async def send_frames():
        link, head = (await Caller.call(kit)).link, len(json.dumps({"type": "novelty"}))
        for past, outcome in ((0, Declined), (1, LinkError)):
            link.send("novelty", bytes(16 * MIB - head + past))
            with pytest.raises(outcome):
                await link.ask("novelty")

    asyncio.run(send_frames())

    for past, status in ((0, 200), (1, 413)):
        assert post(connection.home, "/v1/alerts", "{}".ljust(16 * MIB + past))[0] == status

    with ExitStack() as stack:
        crowd = [stack.enter_context(connect()) for _ in range(127)]
        stack.enter_context(tls.wrap_socket(connect()))  # so all before it are accepted too
        assert select.select(crowd, [], [], 0)[0] == []
        stack.enter_context(tls.wrap_socket(connect()))
        assert select.select(crowd, [], [], 30)[0] == crowd[:1]


def answer_to(port, *pieces):
    """Its first bytes, or none if the other side hangs up."""
    with socket.create_connection(("127.0.0.1", port), 30) as caller, suppress(ConnectionError):
        for piece in pieces:
            caller.sendall(piece)
        return caller.recv(12)
    return b""


def report(name, size):
    return json.dumps({"step": 1, "values": {name: 1}}).encode().ljust(size) + b"\n"


def test_the_report_port_and_the_api_hear_4_kib_from_a_stranger_and_no_more(fleets, capped):
    capped()
    source = """
        import os, time
        print(os.environ["RLFLEET_REPORT_ADDRESS"])
        time.sleep(600)
    """
    fleet = fleets.write(ONCE, client=source).run()
    port, token = wait_for(fleet.output, "the address")[0].split(":")
    before = fleet.status()["hosts"][0]["agent_pid"]
    hello = json.dumps({"protocol": 1, "token": token}).encode()
    assert answer_to(port, hello.ljust(4 * KIB) + b"\n") == b"\n"
    assert answer_to(port, hello.ljust(4 * KIB + 1) + b"\n") == b""
    assert answer_to(port, hello, *[b" " * MIB] * FLOOD, b"\n") == b""
    with socket.create_connection(("127.0.0.1", port), 30) as reporter:
        reporter.sendall(hello + b"\n" + report("at", 512 * KIB) + report("after", 0))
        assert reporter.recv(1) == b"\n"
        wait_for(lambda: len(fleet.series()) == 2, "both reports")
        with suppress(ConnectionError):  # it is left out, or its sender is dropped
            reporter.sendall(report("past", 512 * KIB + 1))
    assert answer_to(port, hello + b"\n", *[b" " * MIB] * FLOOD) == b""
    assert answer_to(port, hello + b"\n" + report("last", 0)) == b"\n"
    wait_for(lambda: "last/game-1@local" in fleet.series(), "the last report")
    assert {name.split("/")[0] for name in fleet.series()} == {"at", "after", "last"}
    assert fleet.status()["hosts"][0]["agent_pid"] == before

    api = json.loads(fleets.connection.home.api_file.read_bytes())
    start = b"POST /v1/alerts HTTP/1.1\r\nHost: pc\r\n"
    start += b"".join(b"Padding-%d: %b\r\n" % (number, b"x" * KIB) for number in range(3))
    end = b"\r\nAuthorization: Bearer %b\r\n\r\n" % api["token"].encode()
    for past, status in ((0, b"200"), (1, b"431")):
        head = (start + b"Rest: ").ljust(4 * KIB + past - len(end), b"x") + end
        assert answer_to(api["port"], head) == b"HTTP/1.1 " + status
    assert answer_to(api["port"], start, *[b"x" * MIB] * FLOOD) == b"HTTP/1.1 431"
