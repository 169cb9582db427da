"""Runs a small fleet on this PC and on a kit, and keeps what is stored, for later releases to open.

Run it on Linux, once for a release that changes a stored format, and commit what it makes in
`tests/stored_data/released/`. Never edit or replace a folder that is there. The key and the token
in it belong to a home that is deleted at once, and so protect nothing.
"""

import getpass
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from rlfleet.controller.connection import Connection
from rlfleet.controller.home import Home
from rlfleet.launchers.agent.kit.libraries import VENDOR
from rlfleet.launchers.kits.bundle import current_bundle, pack

CHECKOUT = Path(__file__).resolve().parents[1]
KEPT = CHECKOUT / "tests" / "stored_data" / "released"
PLACE = Path("/sample")  # where the kept files say that they were

FLEET = """\
name = "kept"

[server]
command = ["{python}", "server.py", "{port}", "{checkpoint_dir}"]
health = "http"

[clients.game]
command = ["{python}", "game.py"]
hosts = ["vm1"]
"""
SERVER = """\
import http.server, pathlib, sys
from rlfleet.client import report

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def log_message(self, *arguments):
        pass

for step in (100, 200, 300):
    report(step=step, reward=step / 10, bc_loss=100 / step)
pathlib.Path(sys.argv[2], "model.bin").write_bytes(b"\\r\\n\\n")
try:
    http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
except KeyboardInterrupt:
    print("saved")
"""
GAME = """\
import os, time
from rlfleet.client import heartbeat, report

attempt = int(os.environ["RLFLEET_ATTEMPT"])
report(step=attempt, score=attempt / 2)
if attempt == 1:
    raise RuntimeError("the game is gone")
try:
    print("partie gagnée, 勝った")
    while True:
        heartbeat()
        time.sleep(0.1)
except KeyboardInterrupt:
    pass
"""
_WORTH_KEEPING = (
    "fleet/fleet.toml",
    "kit/enrolment.json",
    "home/controller/hosts.json",
    "home/controller/identity.pem",
    "home/controller/orders.json",
    "home/runs/**/*",
    "orders-in-mid-run.json",
)


def main() -> None:
    target = KEPT / (sys.argv[1] if sys.argv[1:] else version("rlfleet"))
    if target.exists():
        sys.exit(f"{target} is kept already. Give the new folder's name.")
    with tempfile.TemporaryDirectory() as name:
        place = Path(name).resolve()
        _live_through_a_run(place)
        _keep(place, place / "kept")
        (place / "kept" / "kit" / "agent.pyz").write_bytes(_agent_without_psutil())
        shutil.copytree(place / "kept", target)
    print(f"Wrote {target}")


def _live_through_a_run(place: Path) -> None:
    fleet, program = place / "fleet", [sys.executable, str(place / "kit" / "agent.pyz")]
    fleet.mkdir()
    for name, text in {"fleet.toml": FLEET, "server.py": SERVER, "game.py": GAME}.items():
        (fleet / name).write_text(text, encoding="utf-8")
    connection = Connection(Home(place / "home"), environ={"PATH": "/usr/bin"})
    try:
        connection.make_kit("vm1", place / "kit", "127.0.0.1")
        with subprocess.Popen(program, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL):
            try:
                _wait_for(lambda: connection.hosts()["hosts"][0]["state"] == "online")
                connection.start(fleet)
                _wait_for(lambda: "gagnée" in str(connection.logs(fleet)["lines"]))
                _wait_for(lambda: connection.incidents(fleet))
                (fleet / "fleet.toml").write_text(FLEET + "stop_timeout = 20\n", encoding="utf-8")
                connection.apply(fleet)
                orders = connection.home.controller().folder / "orders.json"
                shutil.copy(orders, place / "orders-in-mid-run.json")
                connection.stop(fleet)
                connection.runs(fleet)
            finally:
                subprocess.run([*program, "--stop"], stdout=subprocess.DEVNULL)
    finally:
        connection.quit()


def _agent_without_psutil() -> bytes:
    files = current_bundle().files.items()
    return pack({name: content for name, content in files if not name.startswith(VENDOR)}).content


def _wait_for(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("The run did not go as planned.")
        time.sleep(0.1)


def _keep(place: Path, target: Path) -> None:
    """With neutral words for all that tells of this machine."""
    runs_here, runs_there = (
        Home(root / "home").runs_of(root / "fleet" / "fleet.toml").name for root in (place, PLACE)
    )
    neutral = {
        str(place): str(PLACE),
        runs_here: runs_there,
        sys.executable: f"{PLACE}/python/bin/python",
        sys.prefix: f"{PLACE}/python",
        sys.base_prefix: f"{PLACE}/python",
        f'"machine": "{socket.gethostname()}"': '"machine": "sample"',
        Path("/proc/sys/kernel/random/boot_id").read_text().strip(): "sample",
    }

    def neutralised(text: str) -> str:
        for own, plain in neutral.items():
            text = text.replace(own, plain)
        return text

    for file in (file for wanted in _WORTH_KEEPING for file in place.glob(wanted)):
        if file.is_dir():
            continue
        copy = target / neutralised(str(file.relative_to(place)))
        copy.parent.mkdir(parents=True, exist_ok=True)
        if file.suffix == ".sqlite":
            shutil.copy(file, copy)
            _rewrite_texts(copy, neutralised)
        else:
            copy.write_bytes(neutralised(file.read_bytes().decode()).encode())
        for telling in (*neutral, str(CHECKOUT), f"/{getpass.getuser()}/"):
            if telling.encode() in copy.read_bytes():
                sys.exit(f"{copy.name} still says {telling}")


def _rewrite_texts(store: Path, rewritten: Callable[[str], str]) -> None:
    with closing(sqlite3.connect(store, isolation_level=None)) as db:
        db.create_function("rewritten", 1, rewritten)
        columns = db.execute(
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
            " WHERE t.type = 'table'"
        )
        for table, column in columns.fetchall():
            db.execute(
                f'UPDATE {table} SET "{column}" = rewritten("{column}")'
                f" WHERE typeof(\"{column}\") = 'text'"
            )
        db.execute("VACUUM")  # or the old texts would stay in its free pages


if __name__ == "__main__":
    main()
