"""Real clicks add, watch and remove a host, whose real agent calls on loopback."""

import shutil

import pytest
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QLabel, QMessageBox, QPushButton

from rlfleet.app.window.hosts.adding import AddHostDialog
from rlfleet.app.window.hosts.listing import TITLES, HostListDialog
from rlfleet.app.window.widgets.advice import Advice
from tests.app.hosts import LOOPBACK, ON_VM1
from tests.kits import agent_of


def add_host(user):
    user.choose("Add host…")
    dialog = user.dialog(AddHostDialog)
    user.wait(dialog.make.isEnabled)
    return dialog


def fill_in(dialog, folder, address=LOOPBACK):
    dialog.form.address.setCurrentIndex(dialog.form.address.count() - 1)
    dialog.form.typed.setText(address)
    dialog.form.folder.setText(str(folder))


def rows(dialog):
    table = dialog.table
    return [
        {title: table.item(row, column).text() for column, title in enumerate(TITLES)}
        for row in range(table.rowCount())
    ]


@pytest.mark.slow
def test_with_no_fleet_a_host_is_added_and_turns_green(open_window, connection, tmp_path):
    user = open_window(tmp_path.resolve() / "gone.toml")
    dialog = add_host(user)
    form, steps = dialog.form, dialog.steps
    assert (form.name.text(), form.chosen) == ("vm1", None)
    form.address.setCurrentIndex(1)
    assert form.chosen == connection.addresses()[0]["address"]
    form.name.setText("games")
    assert form.folder.text().endswith("games-kit")

    fill_in(dialog, tmp_path / "kit", f"http://{LOOPBACK}")
    user.click(dialog.make)
    user.wait(lambda: "is a URL" in dialog.refusal.text())
    fill_in(dialog, tmp_path / "kit")
    user.click(dialog.make)
    user.wait(lambda: steps.state.sign.text == "Waiting for games to call")
    assert 'hosts = ["games"]' in steps.steps.text
    assert steps.advice.isVisible()
    assert not dialog.refusal.isVisible()

    with agent_of(tmp_path / "kit"):
        user.wait(lambda: steps.state.sign[:2] == ("good", "games is online"))
        assert not steps.advice.isVisible()


@pytest.mark.slow
def test_replacing_a_kit_and_removing_a_host_are_asked_first(open_window, connection, tmp_path):
    for name in ("vm1", "vm2"):
        connection.make_kit(name, tmp_path / name, LOOPBACK)
    user = open_window(tmp_path.resolve() / "gone.toml")
    dialog = add_host(user)
    assert dialog.form.name.text() == "vm3"
    dialog.form.name.setText("vm1")
    fill_in(dialog, tmp_path / "again")
    user.click(dialog.make)
    assert "already has a kit" in user.dialog(QMessageBox).text()
    user.answer("Cancel")
    assert not dialog.session.overview.busy
    user.click(dialog.make)
    user.answer("Replace its kit")
    user.wait(lambda: "earlier kit of vm1" in dialog.steps.notes.text())
    user.click(dialog.leave)

    user.choose("Show hosts…")
    hosts = user.dialog(HostListDialog)
    user.wait(lambda: len(rows(hosts)) == 2)
    assert {"State": "Not connected yet", "Last seen": "never"}.items() <= rows(hosts)[0].items()
    user.click_item(hosts.table, hosts.table.model().index(1, 0))
    user.click(hosts.remove)
    user.answer("Cancel")
    assert not hosts.session.overview.busy
    user.click(hosts.remove)
    user.answer("Remove")
    user.wait(lambda: [row["Host"] for row in rows(hosts)] == ["vm1"])
    assert [host["name"] for host in connection.hosts()["hosts"]] == ["vm1"]


@pytest.mark.slow
def test_the_fleet_shows_an_offline_host_and_then_its_clone(
    fleets, open_window, connection, tmp_path
):
    fleet = fleets.write(ON_VM1)
    connection.make_kit("vm1", tmp_path / "kit", LOOPBACK)
    shutil.copytree(tmp_path / "kit", tmp_path / "clone")
    user = open_window(fleet.path)
    bar = user.sees.hosts
    user.click(user.sees.header.start)
    user.wait(lambda: bar.isVisible() and bar.title.sign.text == "vm1 is offline")
    user.wait(lambda: "vm1" in user.sees.log.remark.toPlainText())
    assert user.sees.log.remark.isVisible()

    with agent_of(tmp_path / "kit"):
        user.wait_for_row("game-1@vm1", State="Running")
        assert not bar.isVisible()
        assert not user.sees.log.remark.isVisible()
        with agent_of(tmp_path / "clone"):
            user.wait(lambda: bar.isVisible() and bar.title.sign.text == "vm1 has a warning")
            user.click(bar.hosts)
            hosts = user.dialog(HostListDialog)
            user.wait(lambda: "clone" in hosts.card.remark.toPlainText())
            assert rows(hosts)[0]["State"] == "Online, with warnings"
        fleet.stop()


def test_each_command_of_an_advice_is_copied_alone_and_nothing_is_markup(qtbot):
    advice = Advice()
    qtbot.addWidget(advice)
    advice.display('Run <b>this</b>:\n  netsh a="b c"\nOr:\n  sudo ufw')
    copied = []
    for copy in advice.findChildren(QPushButton):
        copy.click()
        copied.append(QGuiApplication.clipboard().text())
    assert copied == ['netsh a="b c"', "sudo ufw"]
    assert {label.textFormat().name for label in advice.findChildren(QLabel)} == {"PlainText"}
