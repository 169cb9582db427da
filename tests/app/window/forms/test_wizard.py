"""A newcomer gets from nothing to a running fleet, with clicks and keys alone."""

import sys

import pytest
import tomllib
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox

from rlfleet.app.window.forms.wizard import NewFleetWizard
from rlfleet.app.window.hosts.adding import AddHostDialog
from rlfleet.launchers import templates
from tests.app.window.forms.filling import (
    GAME,
    SERVER,
    begin,
    fill,
    go_to_the_checks,
    paste,
    type_in,
    wait_until_closed,
)
from tests.app.window.hosts.test_dialogs import fill_in
from tests.kits import agent_of

pytestmark = pytest.mark.shared_home


@pytest.fixture
def user(open_window, fleets):
    user = open_window(None)
    user.click(user.window.welcome.new)
    return user


def create(user, wizard, folder):
    go_to_the_checks(user, wizard)
    user.click(wizard.create_only)
    user.wait(lambda: user.window.pages)
    return tomllib.loads((folder / "fleet.toml").read_text(encoding="utf-8"))


def test_own_programs_are_pasted_checked_mended_and_started(user, fleets):
    fleet = fleets.write()
    fleet.path.unlink()
    wizard = begin(user, "command", fleet.folder)
    paste(wizard, SERVER, "$ export LEVEL=3\n$ {python} server.py {port} > log.txt")
    user.wait(lambda: "redirection" in wizard.book.page.rows[(*SERVER, "")].input.notes.text)
    assert wizard.book.shown_findings == []  # the clients' page is yet to be seen
    user.click(wizard.next)
    fill(wizard, (*GAME, "command"), "{python} clint.py")
    fill(wizard, (*GAME, "count"), "2")
    go_to_the_checks(user, wizard)
    assert not wizard.start.isEnabled()

    user.click(wizard.checks.next)
    row = wizard.book.page.rows[(*GAME, "command")]
    assert "clint.py" in row.remarks.text
    type_in(row.input.box, "{python} client.py")
    type_in(wizard.book.page.rows[(*GAME, ".")].input.box, "bot")
    go_to_the_checks(user, wizard)
    assert not fleet.path.exists()
    user.click(wizard.start)
    user.wait(lambda: user.window.pages)
    user.wait_for_state("Running")
    assert set(user.table()) == {"server", "bot-1@local", "bot-2@local"}
    assert tomllib.loads(fleet.path.read_text(encoding="utf-8")) == {
        "name": "my-fleet",
        "server": {"env": {"LEVEL": "3"}, "command": "{python} server.py {port}"},
        "clients": {"bot": {"command": "{python} client.py", "count": 2}},
    }


@pytest.mark.slow
def test_a_line_for_mlagents_learn_becomes_keys_and_a_venv_is_offered(user, tmp_path):
    venv = tmp_path.resolve() / ".venv"
    program = venv / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    program.parent.mkdir(parents=True)
    program.touch()
    (venv / "pyvenv.cfg").write_text(f"home = {program.parent}\nversion = 3.10.12\n")
    (venv / "lib/python3.10/site-packages/mlagents-1.1.0.dist-info").mkdir(parents=True)
    wizard = begin(user, "mlagents", tmp_path)
    paste(wizard, SERVER, "mlagents-learn ppo.yaml --run-id=first --force --seed 1")
    user.wait(
        lambda: "--force was left out" in wizard.book.page.rows[(*SERVER, "")].input.notes.text
    )

    python = wizard.book.row((*SERVER, "python")).input
    user.wait(python.list.count)
    user.press(python.list, Qt.Key.Key_Down)
    assert (
        python.about.text() == "Python 3.10.12, venv in the fleet's folder, with ML-Agents 1.1.0."
    )
    assert create(user, wizard, tmp_path)["server"] == {
        "kind": "mlagents",
        "config": "ppo.yaml",
        "run_id": "first",
        "args": ["--seed", "1"],
        "python": str(venv),
    }


@pytest.mark.slow
def test_the_keyboard_alone_is_enough(user, tmp_path):
    wizard = user.dialog(NewFleetWizard)
    wizard.activateWindow()
    user.wait(wizard.isActiveWindow)

    def press(*keys):
        for key in keys:
            user.press(wizard.focusWidget(), key)

    keys = Qt.Key
    press(keys.Key_Down, keys.Key_Down, keys.Key_Down, keys.Key_Tab, keys.Key_Tab, keys.Key_Tab)
    type_in(wizard.focusWidget(), str(tmp_path))
    press(keys.Key_Return)
    user.wait(wizard.book.isVisible)
    press(keys.Key_Tab, keys.Key_Tab, keys.Key_Tab)
    type_in(wizard.focusWidget(), "serve")
    press(keys.Key_Return)
    assert (wizard.book.key, wizard.desk.draft.get(SERVER)) == (GAME, {"command": "serve"})
    for _ in range(30):
        if not wizard.back.hasFocus():
            press(keys.Key_Tab)
    press(keys.Key_Return)
    assert wizard.book.key == SERVER


@pytest.mark.slow
def test_the_bundled_server_asks_for_its_spaces(user, tmp_path):
    wizard = begin(user, "policy", tmp_path / "new")
    user.click(wizard.next)
    assert wizard.book.page.rows[(*SERVER, "observation_space")].remarks.text == (
        "“Shape” must be filled in."
    )
    fill(wizard, (*GAME, "command"), "play")
    go_to_the_checks(user, wizard)
    assert not wizard.create_only.isEnabled()
    sees = wizard.book.row((*SERVER, "observation_space"))
    type_in(sees.input.boxes["shape"].box, "84x84x3")
    type_in(wizard.book.row((*SERVER, "action_space")).input.boxes["n"].box, "2")
    fill(wizard, (*SERVER, "algorithm", "lr"), "3e-4")
    assert create(user, wizard, tmp_path / "new")["server"] == {
        "kind": "policy",
        "observation_space": {"type": "box", "shape": [84, 84, 3]},
        "action_space": {"type": "discrete", "n": 2},
        "algorithm": {"lr": 0.0003},
    }


@pytest.mark.slow
def test_an_example_is_written_with_its_comments_and_never_over_a_file(user, tmp_path):
    (tmp_path / "client.py").write_text("mine")
    wizard = user.dialog(NewFleetWizard)
    wizard.first.kinds["command"].click()
    wizard.first.example.click()
    wizard.first.folder.setText(str(tmp_path))
    user.click(wizard.next)
    user.wait(lambda: "already has client.py" in wizard.first.folder_row.remarks.text)

    begin(user, "command", tmp_path / "first", example=True)
    fill(wizard, ("clients", "player", "count"), "3")
    wizard.book.turn_to(SERVER)
    user.click(wizard.back)
    begin(user, "command", tmp_path / "second", example=True)
    go_to_the_checks(user, wizard)
    assert wizard.start.isEnabled()
    user.press(wizard, Qt.Key.Key_Escape)
    user.answer("Cancel")
    wait_until_closed(user, QMessageBox)
    create(user, wizard, tmp_path / "second")
    files = templates.contents("command")
    text = files["fleet.toml"].replace(b"\r\n", b"\n").replace(b'"bandit"', b'"my-fleet"')
    files["fleet.toml"] = text.replace(b"count = 2", b"count = 3")
    assert {name: (tmp_path / "second" / name).read_bytes() for name in files} == files
    assert not (tmp_path / "first").exists()
    assert (tmp_path / "client.py").read_text() == "mine"


@pytest.mark.slow
@pytest.mark.own_home
def test_a_host_is_added_on_the_way_and_gets_its_client(user, fleets, tmp_path):
    fleet = fleets.write()
    fleet.path.unlink()
    wizard = begin(user, "command", fleet.folder)
    kind = wizard.book.row((*SERVER, "kind")).input
    kind.setCurrentIndex(kind.findText("No server"))
    fill(wizard, (*GAME, "command"), "{python} client.py")
    hosts = wizard.book.row((*GAME, "hosts")).input
    user.click(hosts.add)
    adding = user.dialog(AddHostDialog)
    user.wait(adding.make.isEnabled)
    fill_in(adding, tmp_path / "kit")
    user.click(adding.make)
    user.wait(adding.steps.isVisible)
    user.click(adding.leave)

    with agent_of(tmp_path / "kit"):
        user.wait(lambda: hosts.box.item(1).text() == "vm1: online")
        assert hosts.box.item(1).checkState() == Qt.CheckState.Checked
        hosts.box.item(0).setCheckState(Qt.CheckState.Unchecked)
        go_to_the_checks(user, wizard)
        user.click(wizard.start)
        user.wait(lambda: user.window.pages)
        user.wait_for_row("game-1@vm1", State="Running")
        assert list(user.table()) == ["game-1@vm1"]
        fleet.stop()
