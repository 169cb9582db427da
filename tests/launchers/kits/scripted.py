"""Real kits on a bare Python, whose controller is the test."""

import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace

import psutil

from rlfleet.launchers.agent.wire.enrolment import Enrolment
from rlfleet.launchers.agent.wire.link import Link, LinkError
from rlfleet.launchers.kits.bundle import current_bundle, pack, serve_bundle
from rlfleet.launchers.kits.writing import write_kit
from tests.launchers.agent.scripted import ScriptedHost
from tests.needs import find_python
from tests.waiting import alive, wait_for

AGENT = "rlfleet/launchers/agent"


def bare_python():
    """The oldest that a kit is for, if there is one here, with no site-packages."""
    return [find_python("3.8") or sys._base_executable, "-I", "-S"]


def variant(name, ending):
    """This build, with something added to one of its files."""
    files = dict(current_bundle().files)
    files[name] = files.get(name, b"") + ending.encode()
    return pack(files)


class Controller(ScriptedHost):
    """It names the build of `bundle`, and sends `sends` in its place if that is set."""

    def __init__(self, folder):
        self.bundle = current_bundle()
        self.sends = None
        self.fetches = 0
        self.refusal = None
        self.snapshot_builds = []
        super().__init__(folder)
        self.enrolment = Enrolment.load(folder)

    def wait_for_hello(self, **wanted):
        def latest():
            hello = self.hellos[-1] if self.hellos else {}
            return hello if hello.items() >= wanted.items() else None

        return wait_for(latest, f"a hello with {wanted}")

    async def _serve(self, reader, writer):
        link = Link(reader, writer)
        with suppress(LinkError):
            hello, _ = await link.receive(4096)
            self.hellos.append(hello)
            if self.refusal:
                link.send("refused", cause=self.refusal, reason="no")
                link.close()
                return
            link.send("welcome", build=self.bundle.build)
            self._link = link
            self._send_statement()
            if self.bundle is current_bundle():
                serve_bundle(link)
            else:
                link.answer("bundle", self._send_bundle)
            link.on("snapshot", lambda message, _: self._see(hello, message))
            link.on("chunk", lambda message, body: self._store(link, message, body))
            await link.listen()
        link.abort()

    async def _send_bundle(self, _):
        self.fetches += 1
        return {}, self.sends or self.bundle.content

    def _see(self, hello, snapshot):
        self.snapshot = snapshot
        self.snapshot_builds.append(hello["build"])

    def _store(self, link, message, body):
        offset, key = message.pop("offset"), (message["run"], message["spool"])
        self.spools[key] = self.spools[key][:offset] + body
        link.send("stored", stored=len(self.spools[key]), **message)


class Kit:
    def __init__(self, folder, enrolment):
        self.folder = folder
        self.program = folder / "agent.pyz"
        self.enrolment = enrolment
        self.environment = dict(os.environ)
        self.parents = []
        self._console = folder.with_name(f"{folder.name}.console")
        self.write()

    def write(self, **changes):
        write_kit(self.folder, replace(self.enrolment, **changes))

    def start(self, python=None):
        with self._console.open("ab") as console:
            parent = subprocess.Popen(
                [*(python or bare_python()), self.program, "--foreground"],
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
            )
        self.parents.append(parent)
        return parent

    def run(self, *arguments, python=None):
        return subprocess.run(
            [*(python or bare_python()), self.program, *arguments],
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=90,
        )

    def console(self):
        return self._console.read_text(errors="replace")

    def log(self):
        return read(self.folder / "data" / "log.txt")

    def status(self):
        return read(self.folder / "status.txt")

    def wait_for_status(self, words):
        wait_for(lambda: words in self.status(), f"the status to say {words!r}")
        return self.status()

    def close(self):
        for parent in self.parents:
            parent.kill()
            parent.wait()
        if self._processes():
            self.run("--stop")
        wait_for(lambda: not self._processes(), "the kit's processes to end")

    def _processes(self):
        ours = {str(self.folder), str(self.program)}
        everybody = psutil.process_iter(["cmdline"])
        return [p for p in everybody if ours & set(p.info["cmdline"] or []) and alive(p.pid)]


def read(file):
    try:
        return file.read_text("utf-8-sig")
    except (FileNotFoundError, PermissionError):
        return ""
