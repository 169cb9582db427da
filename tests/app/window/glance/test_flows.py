"""Somebody reads the line on top, steers single processes and mends a held one, in a real fleet."""

import json
import re
import threading
from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QContextMenuEvent, QGuiApplication
from PySide6.QtWidgets import QApplication, QMessageBox

from rlfleet.app.cli.main import main
from rlfleet.app.window import desktop
from rlfleet.app.window.failures import editors
from rlfleet.app.window.forms.counts import CountDialog
from rlfleet.app.window.glance.process_list import MORE
from rlfleet.app.window.glance.stack_dialog import StackDialog
from rlfleet.controller.connection import Connection
from tests.app.hosts import LOOPBACK
from tests.fleets import CLIENT, CLIENT_ALONE
from tests.kits import agent_of
from tests.waiting import alive

pytestmark = pytest.mark.shared_home

GAME, OTHER = "game-1@local", "game-2@local"

STEPPING = """
import time
from rlfleet.client import report
try:
    for tick in range(100_000):
        report(step=round(1000 * time.monotonic()), reward=min(tick, 5))
        time.sleep(0.1)
except KeyboardInterrupt:
    pass
"""


def top_line(user):
    header = user.sees.header
    figures = {title: each.sign.text for title, each in header.figures.items()}
    return {"": header.verdict.sign.text, "Why": header.verdict.caption.text, **figures}


def reads(user, verdict, **wanted):
    wanted = {"": verdict, **{key.replace("_", " "): text for key, text in wanted.items()}}
    user.wait(lambda: wanted.items() <= top_line(user).items())


@pytest.mark.qt_log_ignore("^This plugin does not support")  # what menus ask of the platform
def test_each_process_is_steered_by_button_menu_and_key(fleets, open_window, monkeypatch):
    fleet = fleets.write().run()
    user = open_window(fleet.path)
    table, opened = user.sees.table, []
    reads(user, "Healthy", Best_reward="30", Restarts="0", Time_lost="0 s")
    assert table.view.hosts["local"].text(0) == "This PC  ·  3 running"

    user.select(GAME)
    pid = fleet.process("game-1")["pid"]
    user.click(table.buttons["stack"])
    stack = user.dialog(StackDialog)
    user.click(stack.copy)
    assert "client.py" in QGuiApplication.clipboard().text()
    user.click(table.buttons["stop"])
    assert user.table()[GAME]["State"] == "Stopping"
    user.wait_for_row(GAME, State="Stopped")
    assert not alive(pid)
    assert user.table()[OTHER]["State"] == "Running"
    user.click(stack.again)
    user.wait(lambda: "is not running, so it has no stack" in stack.remark.text())
    stack.close()

    user.window.activateWindow()
    table.view.setFocus()
    user.wait(lambda: table.view.hasFocus() and table.entries["start"].isEnabled())
    user.press(table.view, Qt.Key.Key_S)
    user.wait_for_row(GAME, State="Running", Restarts="1")

    monkeypatch.setattr(desktop, "show", opened.append)
    user.click_item(table.view, table.view.indexFromItem(table.view.processes[OTHER], MORE))
    assert (table.menu.isVisible(), user.window.session.shown) == (True, OTHER)
    user.press(table.menu, Qt.Key.Key_O)
    user.wait(lambda: opened == [fleet.folder])

    user.click(table.buttons["count"])
    user.dialog(CountDialog).reject()

    pid = fleet.process("server")["pid"]
    user.select("server")
    place = table.view.rect().center()
    key = QContextMenuEvent(QContextMenuEvent.Reason.Keyboard, place, table.view.mapToGlobal(place))
    QApplication.sendEvent(table.view, key)
    user.press(table.menu, Qt.Key.Key_P)
    user.answer("Cancel")
    assert alive(pid)
    user.click(table.buttons["stop"])
    user.answer("Stop")
    reads(user, "Paused", Why="server stopped by hand", Restarts="0", Time_lost="0 s")


def test_a_held_process_has_a_banner_that_leads_to_its_mending(fleets, open_window, monkeypatch):
    fleet = fleets.write(CLIENT_ALONE + "count = 2\n", client="print(scoer)")
    fleet.start()
    user = open_window(fleet.path)
    bar, shown = user.sees.held, []
    user.wait(lambda: bar.title.sign.text == f"{GAME} and {OTHER} are held")
    assert "3 times in a row it ended with code 1: NameError" in bar.text.toPlainText()
    reads(user, "Not healthy", Why="2 processes failed", Restarts="4")

    user.click(bar.steps["diagnosis"])
    user.wait(user.sees.diagnosis.isVisible)
    monkeypatch.setattr(editors, "_edit", lambda *place: shown.append(place) or True)
    user.click(bar.steps["source"])
    assert shown == [(fleet.folder / "client.py", 1)]
    (fleet.folder / "client.py").write_text(CLIENT)
    user.click(bar.steps["start"])
    reads(user, "Healthy", Why="2 running", Restarts="6")
    assert not bar.isVisible()


@pytest.mark.slow
def test_the_line_on_top_follows_a_night_and_scripts_get_the_same(fleets, open_window, capsys):
    fleet = fleets.write(CLIENT_ALONE, client=STEPPING)
    user = open_window(fleet.path)
    reads(user, "Not started", Restarts="-")
    user.click(user.sees.header.auto_restart)
    user.start()
    reads(user, "Healthy", Best_reward="5")
    user.wait(lambda: re.fullmatch(r"9\d\d|1,0\d\d", top_line(user)["Steps a second"]))

    fleet.kill("game-1")
    reads(user, "Not healthy", Why=f"{GAME} failed", Steps_a_second="0")
    user.wait(lambda: top_line(user)["Time lost"] != "0 s")
    assert "Auto-restart is off" in user.sees.held.text.toPlainText()
    user.click(user.sees.held.steps["auto-restart"])
    reads(user, "Healthy", Restarts="1")
    user.click(user.sees.header.stop)
    reads(user, "Went well")
    night = top_line(user)

    main(["status", str(fleet.path)])
    assert re.search(
        rf"^Went well: {night['Steps a second']} steps/s, best reward 5, 1 restart,"
        rf" {night['Time lost']} lost in \d+ s$",
        capsys.readouterr().out,
        re.MULTILINE,
    )
    main(["status", str(fleet.path), "--json"])
    assert json.loads(capsys.readouterr().out)["glance"] == fleet.connection.glance(fleet.path)

    user.start()
    reads(user, "Healthy", Restarts="0")
    user.window.pages.show_run(1)
    past = user.window.pages.past
    user.wait(lambda: past.header.verdict.sign.text == "Went well")
    assert past.header.figures["Time lost"].sign.text == night["Time lost"]
    assert not past.header.start.isVisible()
    assert [deed for deed, each in past.table.buttons.items() if each.isVisible()] == ["folder"]


@pytest.mark.slow
def test_a_hidden_window_still_hears_of_incidents_and_catches_up_later(fleets, open_window):
    fleet = fleets.write(CLIENT_ALONE).run()
    user = open_window(fleet.path)
    session, revisions = user.window.session, []
    reads(user, "Healthy")
    user.window.hide()
    session.revised.connect(lambda: revisions.append(True))
    fleet.kill("game-1")
    user.wait(lambda: session.incidents and session.overview.processes[0]["restarts"])
    assert (revisions, user.table()[GAME]["Restarts"]) == ([], "0")

    user.window.show()
    assert (revisions, user.table()[GAME]["Restarts"]) == ([True], "1")
    reads(user, "Healthy", Restarts="1")


@pytest.mark.slow
def test_the_files_edits_are_applied_or_refused_with_the_reason(fleets, open_window):
    fleet = fleets.write(CLIENT_ALONE).run()
    user = open_window(fleet.path)
    fleet.path.write_text(CLIENT_ALONE + "cuont = 2\n")
    user.choose("Apply the file's edits")
    user.wait(lambda: re.search(r"were not applied\n.*fleet\.toml:6: .*cuont", user.notice()))
    fleet.path.write_text(CLIENT_ALONE + "count = 2\n")
    user.choose("Apply the file's edits")
    user.wait_for_row(OTHER, State="Running")
    user.wait(lambda: f"Started {OTHER}" in user.notice())
    assert user.table()[GAME]["Restarts"] == "0"


@pytest.mark.slow
@pytest.mark.own_home
def test_a_process_on_another_host_is_steered_until_that_falls_silent(
    fleets, open_window, connection, tmp_path
):
    fleet = fleets.write(CLIENT_ALONE + 'hosts = ["local", "vm1"]\n')
    connection.make_kit("vm1", kit := tmp_path / "the kit é", LOOPBACK)
    user, remote = open_window(fleet.path), "game-2@vm1"
    table = user.sees.table
    with agent_of(kit) as agent:
        user.start()
        user.wait_for_row(remote, State="Running", Host="vm1", Process="game-2")
        assert table.view.hosts["vm1"].text(0) == "vm1  ·  1 running"
        user.select(remote)
        user.click(table.buttons["folder"])
        assert "opens only there" in user.dialog(QMessageBox).text()
        user.answer("Copy the path")
        folder = Path(QGuiApplication.clipboard().text())
        assert (folder.is_relative_to(kit), (folder / "client.py").exists()) == (True, True)
        user.click(table.buttons["stack"])
        stack = user.dialog(StackDialog)
        user.wait(lambda: "client.py" in stack.text.toPlainText())
        stack.close()
        user.click(table.buttons["restart"])
        user.wait_for_row(remote, State="Running", Restarts="1")
        user.click(table.buttons["stop"])
        user.wait_for_row(remote, State="Stopped")
        user.click(table.buttons["start"])
        user.wait_for_row(remote, State="Running", Restarts="2")
        reads(user, "Healthy", Restarts="0", Time_lost="0 s")

        agent.kill()
        user.wait_for_row(remote, State="Unreachable")
        reads(user, "Needs a look")
        assert table.view.hosts["vm1"].row.tone == "warning"
        for deed in ("stack", "folder"):
            assert "vm1 is out of reach" in table.buttons[deed].toolTip()
        with agent_of(kit):
            reads(user, "Healthy")
            fleet.stop()


def test_states_are_shown_while_the_incidents_take_long(fleets, open_window, monkeypatch):
    fleet, asked, done = fleets.write(CLIENT_ALONE), threading.Event(), threading.Event()
    turn = Connection.incident_page

    def slowly(*arguments):
        asked.set()
        done.wait()
        return turn(*arguments)

    monkeypatch.setattr(Connection, "incident_page", slowly)
    try:
        user = open_window(fleet.path)
        user.wait(asked.is_set)
        fleet.start()
        user.wait_for_row(GAME, State="Running")
        assert user.sees.troubles.hint.text() == "Reading the run…"
    finally:
        done.set()
    user.wait(lambda: user.sees.troubles.hint.text() == "No process has died or hung.")
