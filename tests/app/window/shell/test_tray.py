"""The tray shows the fleet's state, and a notification leads to its incident."""

import time

import pytest
from PySide6.QtGui import QImage

from rlfleet.app.window.shell import news, tray
from tests.app.window.shell.test_layout import places
from tests.fleets import CLIENT_ALONE
from tests.waiting import wait_for

pytestmark = pytest.mark.shared_home


def test_from_the_tray_a_crash_is_told_and_a_click_brings_up_its_diagnosis(
    fleets, open_window, monkeypatch
):
    monkeypatch.setattr(news, "_GATHERING", 0)
    monkeypatch.setattr(tray.Tray, "isVisible", lambda _: True)  # no test machine has a tray
    fleet = fleets.write(CLIENT_ALONE).run(auto_restart=False)
    user = open_window(fleet.path)
    window, icon = user.window, user.window.tray
    user.wait(lambda: icon.toolTip() == "RL Fleet\nalone: Running")
    user.wait_for_state("Running")
    window.close()
    user.answer("Watch from the tray")
    user.wait(window.isHidden)

    fleet.tell("crash")
    user.wait(lambda: icon.told and icon.sign.tone != "good")
    assert icon.told.title.startswith("game-1@local")
    icon.messageClicked.emit()
    assert window.isVisible()
    user.wait(lambda: {"Diagnosis", "Plots", "Log", "Timeline"} <= set(places(user)))
    assert user.sees.troubles.selection.time == icon.told.incident["time"]
    user.click(user.sees.diagnosis.dismiss)
    user.wait(lambda: "Processes" in places(user) and "Diagnosis" not in places(user))

    monkeypatch.setattr(news, "_GAP", 0)
    monkeypatch.setattr(news, "_ROUTINE_GAP", 0)
    first = icon.told
    user.choose("Notifications")
    window.hide()
    fleet.stop()
    fleet.run().tell("crash")
    user.wait(
        lambda: (
            window.session.incidents[:1] not in ([], [first.incident])
            and window.session.run_folder.name == "0002"
        )
    )
    assert icon.told is first

    [stop] = [each for each in icon.contextMenu().actions() if each.iconText() == "Stop fleet"]
    stop.trigger()
    user.wait(lambda: icon.toolTip() == "RL Fleet\nalone: Stopped")


def test_each_state_has_a_shape_of_its_own(open_window):
    def shape(tone):
        grey = (
            tray.icon_of(tone).pixmap(16).toImage().convertToFormat(QImage.Format.Format_Grayscale8)
        )
        return tuple(value > 200 for value in bytes(grey.constBits()))

    assert len({shape(tone) for tone in ("good", "busy", "warning", "bad", "idle")}) == 5


@pytest.mark.slow
@pytest.mark.parametrize("shift", [-3600, 3600])
def test_what_is_news_does_not_depend_on_this_pcs_clock(fleets, open_window, monkeypatch, shift):
    monkeypatch.setattr(news, "_GATHERING", 0)
    fleet = fleets.write(CLIENT_ALONE).run()
    fleet.kill("game-1")
    wait_for(fleet.incidents, "the incident")
    right = time.time
    monkeypatch.setattr(time, "time", lambda: right() + shift)
    user = open_window(fleet.path)
    user.window.show_page("History")
    user.wait(lambda: user.window.session.incidents)
    assert user.window.tray.told is None
    fleet.stop()
    # Under another name, since two deaths of one process in one second are one piece of news.
    fleet.path.write_text(CLIENT_ALONE.replace("game", "bot"))
    fleet.run().tell("crash")
    user.wait(lambda: user.window.tray.told)
    assert "KeyError" in user.window.tray.told.text
