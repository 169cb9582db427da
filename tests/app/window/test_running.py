"""Real clicks start, watch and stop a real fleet."""

import re

import psutil
import pytest

from tests.fleets import CLIENT_ALONE, SERVER
from tests.waiting import alive

pytestmark = pytest.mark.shared_home

GAME = "game-1@local"


def test_start_shows_the_fleet_and_a_killed_client_comes_back_until_stop(fleets, open_window):
    fleet = fleets.write()
    user = open_window(fleet.path)
    header, reward = user.sees.header, user.sees.board.plots["reward"]
    user.wait_for_state("Stopped")
    user.wait(lambda: "Start fleet" in reward.hint.text())
    assert reward.hint.isVisible()
    assert not header.stop.isEnabled()

    user.start()
    assert list(user.table()) == ["server", GAME, "game-2@local"]
    assert header.name.sign.text == "small"
    user.wait(lambda: re.fullmatch(r"Server healthy, [\d.]+ m?s", header.verdict.caption.text))
    user.wait(lambda: "-" not in user.table()[GAME].values())
    figures = "{Host} {State} {Heartbeat} {Restarts} {CPU} {Memory}".format(**user.table()[GAME])
    assert re.fullmatch(r"local Running (now|[\d.]+ s) 0 \d+% [\d.]+ MiB", figures)
    user.wait(lambda: reward.caption.text() == "30 at step 300")
    assert reward.view.isVisible()
    assert reward.drawing.raw[:, :3].tolist() == [[100, 200, 300], [10, 20, 30]]
    user.wait(lambda: user.sees.board.plots["bc_loss"].caption.text() == "0.3333 at step 300")
    user.wait(lambda: "serving" in user.log())

    fleet.kill("game-1")
    user.wait_for_row(GAME, State="Running", Restarts="1")
    incidents = user.sees.troubles.incidents
    user.wait(incidents.count)
    assert incidents.item(0).text().startswith(f"{GAME} restarted")
    user.click_item(incidents, incidents.model().index(0, 0))
    user.wait(lambda: "line 1" in user.log())
    assert "serving" not in user.log()
    user.click(user.sees.diagnosis.dismiss)

    user.select("game-2@local")
    user.click(user.sees.table.buttons["restart"])
    user.wait_for_row("game-2@local", State="Running", Restarts="1")
    assert user.table()["server"]["Restarts"] == "0"

    pids = [process["pid"] for process in fleet.status()["processes"]]
    user.click(header.stop)
    user.wait_for_state("Stopped")
    assert not any(map(alive, pids))
    assert reward.view.isVisible()
    assert user.window.close()


def test_the_toggle_is_passed_to_a_start_and_revives_a_failed_client(fleets, open_window):
    fleet = fleets.write(CLIENT_ALONE)
    user = open_window(fleet.path)
    toggle = user.sees.header.auto_restart
    user.wait_for_state("Stopped")
    user.click(toggle)
    user.start()
    assert (toggle.isChecked(), fleet.status()["auto_restart"]) == (False, False)

    fleet.tell("crash")
    user.wait_for_row(GAME, State="Failed")
    assert "KeyError: 'level'" in user.table()[GAME]["Detail"]
    user.click(toggle)
    user.wait_for_row(GAME, State="Running", Restarts="1")
    assert fleet.status()["auto_restart"]

    fleet.connection.set_auto_restart(fleet.path, False)
    user.wait(lambda: not toggle.isChecked())


def test_a_refused_start_says_where_the_mistake_is(fleets, open_window):
    fleet = fleets.write(CLIENT_ALONE.replace("alone", "<b>bold</b>") + "cuont = 2\n")
    user = open_window(fleet.path)
    user.click(user.sees.header.start)
    user.wait(user.notice)
    assert "did not start" in user.notice()
    assert re.search(r"fleet\.toml:6: error: clients\.game\.cuont: .*count", user.notice())
    assert user.sees.notice.edit.isVisible()
    assert not fleet.status()["active"]

    fleet.path.write_text(fleet.path.read_text().replace("cuont", "count"))
    user.start()
    assert (user.notice(), user.sees.header.name.sign.text) == ("", "<b>bold</b>")


def test_a_refused_restart_says_where_the_mistake_is_until_it_is_mended(fleets, open_window):
    fleet = fleets.write(CLIENT_ALONE).run()
    user = open_window(fleet.path)
    user.window.session.start_as_demo()
    user.wait_for_state("Running")
    assert user.notice() == ""

    fleet.path.write_text(CLIENT_ALONE + "cuont = 2\n")
    user.choose("Restart all processes")
    user.wait(user.notice)
    assert re.search(r"Nothing was restarted\n.*fleet\.toml:6: error: .*cuont", user.notice())
    assert user.sees.notice.edit.isVisible()

    fleet.path.write_text(CLIENT_ALONE)
    user.choose("Restart all processes")
    user.wait_for_row(GAME, State="Running", Restarts="1")
    assert user.notice() == ""


def test_closing_asks_and_reopening_attaches(fleets, open_window):
    fleet = fleets.write().run()
    pid = fleet.process("server")["pid"]
    user = open_window(fleet.path)
    user.wait_for_state("Running")
    assert not user.window.close()
    user.answer("Cancel")
    assert not user.window.close()
    user.answer("Leave it running")
    user.wait(user.window.isHidden)

    user = open_window(fleet.path)
    user.wait(lambda: user.sees.board.plots["reward"].caption.text() == "30 at step 300")
    user.wait(lambda: "serving" in user.log())
    assert fleet.process("server")["pid"] == pid
    user.window.close()
    user.answer("Stop it")
    user.wait(user.window.isHidden)
    assert not fleet.status()["active"]
    assert not alive(pid)


@pytest.mark.slow
@pytest.mark.own_home
def test_a_killed_controller_is_replaced_and_no_line_is_lost(fleets, open_window):
    fleet = fleets.write(CLIENT_ALONE).run()
    user = open_window(fleet.path)
    user.wait(lambda: "line 1" in user.log())
    psutil.Process(fleet.status()["controller_pid"]).kill()
    user.wait(lambda: "a new one has taken over" in user.notice())
    latest = fleet.output()[-1]
    user.wait(lambda: latest in user.log()[:-1])
    numbers = [int(line.split()[1]) for line in user.log() if line.startswith("line")]
    assert numbers == list(range(1, len(numbers) + 1))
    user.click(user.sees.notice.dismiss)
    assert user.notice() == ""


@pytest.mark.slow
@pytest.mark.own_home
def test_a_frozen_controller_is_shown_and_holds_up_neither_clicks_nor_closing(fleets, open_window):
    fleet = fleets.write(CLIENT_ALONE).run()
    user = open_window(fleet.path)
    user.wait_for_state("Running")
    controller = psutil.Process(fleet.status()["controller_pid"])
    controller.suspend()
    try:
        user.wait(lambda: "No contact with the controller" in user.notice())
        user.click(user.sees.header.stop)
        assert user.window.close()
    finally:
        controller.resume()
    user.wait(lambda: not fleet.status()["active"])


@pytest.mark.slow
def test_a_new_run_begins_with_new_curves_and_a_new_log(fleets, open_window):
    fleet = fleets.write(server=SERVER.replace("1 if is_first else 3", "1")).run()
    user = open_window(fleet.path)
    reward = user.sees.board.plots["reward"]
    user.wait(lambda: reward.caption.text() == "30 at step 300")
    user.choose("Restart all processes")
    user.wait(lambda: ("resume", 100) in [(f.kind, f.place) for f in reward.view.picture.flags])
    user.choose("Stop fleet")
    user.wait(lambda: "saved" in user.log())
    script = fleet.folder / "server.py"
    script.write_text(script.read_text().replace("10.0", "20.0").replace("serving", "again"))
    user.choose("Start afresh, without checkpoints")
    user.wait(lambda: reward.caption.text() == "60 at step 300" and "again" in user.log())
    assert reward.view.picture.flags == []
    assert "serving" not in user.log()
