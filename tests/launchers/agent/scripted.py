"""A real agent on a real link, whose controller is the test. It needs only Python 3.8."""

import asyncio
import json
import os
import shutil
import ssl
import subprocess
import sys
import textwrap
import threading
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import asdict

from rlfleet.launchers.agent.programs.redirector import without_redirector
from rlfleet.launchers.agent.statement import Launch, ProcessOrder, ProcessSpec, RunOrder, Statement
from rlfleet.launchers.agent.wire.enrolment import Enrolment, fingerprint
from rlfleet.launchers.agent.wire.link import Link, LinkError
from tests.waiting import wait_for

KINDS = [{"id": "dependency-version", "fault": "code", "signs": [{"type": "ModuleNotFoundError"}]}]


def make_certificate(folder):
    openssl = shutil.which("openssl")
    if not openssl:  # as on most Windows PCs; only Python 3.8 cannot do without
        from rlfleet.controller.hosts import identity

        return identity.load(folder)
    (folder / "openssl.cnf").write_text("[req]\ndistinguished_name = dn\n[dn]\n")
    request = "req -config openssl.cnf -x509 -nodes -subj /CN=test -keyout key.pem -out cert.pem"
    key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
    subprocess.run(
        [openssl, *f"{request} {key}".split()], cwd=folder, check=True, capture_output=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    return context, fingerprint(ssl.PEM_cert_to_DER_cert((folder / "cert.pem").read_text()))


class ScriptedHost:
    def __init__(self, folder):
        self.folder = folder
        self.agent = None
        self.hellos = []
        self.snapshot = {"runs": {}}
        self.spools = defaultdict(bytes)
        self._statement = Statement(0, [])
        self._link = None
        self._loop = asyncio.new_event_loop()
        tls, self.fingerprint = make_certificate(folder)
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._thread.start()
        self._server = self._await(asyncio.start_server(self._serve, "127.0.0.1", 0, ssl=tls))
        self.enrol(self.fingerprint)

    def enrol(self, pinned):
        port = self._server.sockets[0].getsockname()[1]
        Enrolment("vm", "secret", "127.0.0.1", port, pinned).save(self.folder)

    def start_agent(self, *program):
        command = [
            sys.executable,
            *(program or ["-m", "rlfleet.launchers.agent"]),
            str(self.folder),
        ]
        command, env = without_redirector(command, dict(os.environ))
        with (self.folder / "log.txt").open("ab") as log:
            self.agent = subprocess.Popen(
                command, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def kill_agent(self):
        self.agent.kill()
        self.agent.wait()

    def hang_up(self):
        self._loop.call_soon_threadsafe(self._link.abort)

    def log(self):
        return (self.folder / "log.txt").read_text(errors="replace")

    def launch(self, folder, command, **rules):
        """Order one client, in a run of its own that replaces the last."""
        spec = ProcessSpec("game", "client", "vm", Launch(command, str(folder)), **rules)
        client = Client(self, f"run-{self._statement.number}", spec)
        client.order()
        return client

    def launch_python(self, folder, source, **rules):
        (folder / "game.py").write_text(textwrap.dedent(source), encoding="utf-8")
        return self.launch(folder, [sys.executable, "game.py"], **rules)

    def state(self, runs):
        self._statement = Statement(self._statement.number + 1, runs)
        self._loop.call_soon_threadsafe(self._send_statement)

    def close(self):
        if self.agent:
            self.kill_agent()
        self._await(self._shut_down())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _await(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(30)

    async def _shut_down(self):
        self._server.close()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        if others:
            await asyncio.wait(others, timeout=10)

    def _send_statement(self):
        if self._link:
            statement = asdict(self._statement)
            for run in statement["runs"]:  # as from a later release
                run["novelty"] = run["processes"][0]["spec"]["novelty"] = True
            self._link.send("novelty")
            self._link.send("statement", **statement)

    async def _serve(self, reader, writer):
        link = Link(reader, writer)
        with suppress(LinkError):
            self.hellos.append((await link.receive())[0])
            link.send("welcome")
            link.send("catalogue", kinds=KINDS)
            self._link = link
            self._send_statement()
            while True:
                message, body = await link.receive()
                kind = message.pop("type")
                if kind == "snapshot":
                    self.snapshot = message
                    link.send("ping", time=time.time())
                elif kind == "chunk":
                    offset = message.pop("offset")
                    key = message["run"], message["spool"]
                    assert offset <= len(self.spools[key])
                    self.spools[key] = self.spools[key][:offset] + body
                    link.send("stored", stored=len(self.spools[key]), **message)
        link.abort()


class Client:
    def __init__(self, host, run, spec):
        self._host, self._run, self._spec = host, run, spec

    def order(self, **wanted):
        self._host.state([RunOrder(self._run, [ProcessOrder(self._spec, **wanted)])])

    def stop(self):
        self.order(wanted=False)
        self.wait_until(state="stopped")

    def view(self):
        return self._host.snapshot["runs"].get(self._run, {}).get("game", {})

    def wait_until(self, **wanted):
        """Until its view has these values, and all that it had said by then has arrived."""

        def matching():
            view = self.view()
            return view if all(view.get(key) == wanted[key] for key in wanted) else None

        view = wait_for(matching, f"the client to have {wanted}")
        for spool, end in view["spooled"].items():
            key = self._run, spool
            wait_for(lambda: len(self._host.spools[key]) >= end, "delivery")  # noqa: B023
        return view

    def lines(self, stream="out"):
        lines = self._host.spools[self._run, "output"].decode().split("\n")[:-1]
        return [line.split(" ", 3)[3] for line in lines if line.split(" ")[2] == stream]

    def wait_for_lines(self, count):
        wait_for(lambda: len(self.lines()) >= count, f"{count} lines of output")
        return self.lines()

    def events(self, kind):
        spool = "reports" if kind == "report" else "events"
        events = map(json.loads, self._host.spools[self._run, spool].splitlines())
        return [event for event in events if event["type"] == kind]

    def troubles(self):
        return [event["trouble"] for event in self.events("state") if event["trouble"]]
