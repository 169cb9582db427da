"""The history leads to a past run's dashboard, and back."""

import pytest

from rlfleet.app.window.shell.past_strip import PastStrip
from tests.fleets import CLIENT_ALONE
from tests.past_runs import POLICY_FLEET, Past

pytestmark = pytest.mark.shared_home


def test_a_past_run_is_marked_takes_no_orders_and_leads_back(fleets, open_window):
    fleet = fleets.write(CLIENT_ALONE).run()
    fleet.wait_for_output("game-1", "line 1")
    fleet.stop()
    script = fleet.folder / "client.py"
    script.write_text(script.read_text().replace('"line"', '"again"'))
    user = open_window(fleet.run().path)
    window, pages = user.window, user.window.pages
    user.wait(lambda: "again 1" in user.log())

    user.click_tab(window.tabs, 2)
    assert pages.history.isVisible()
    pages.history.run_opened.emit(1)
    user.wait(lambda: "line 1" in [row.text for row in pages.past.log.view.log.rows])
    strip = pages.past.findChild(PastStrip)
    assert (strip.title.text(), window.windowTitle()) == (
        "Past run 1",
        "alone, past run 1 - RL Fleet",
    )
    assert "running" in strip.remark.text()
    assert not user.action("Stop fleet").isEnabled()
    assert window.tray.sign.text == "Running"
    user.click(strip.history)
    assert pages.history.isVisible()
    assert user.action("Stop fleet").isEnabled()

    pages.history.run_opened.emit(1)
    user.click(pages.past.findChild(PastStrip).latest)
    assert user.sees.isVisible()
    assert (window.windowTitle(), window.tabs.currentIndex()) == ("alone - RL Fleet", 1)
    user.choose("History")
    pages.history.run_opened.emit(2)
    assert user.sees.isVisible()


def test_a_past_run_that_is_deleted_while_it_is_shown_says_so(fleets, open_window):
    past = Past(fleets.write(POLICY_FLEET).path, fleets.connection.home)
    past.add([1.0])
    past.add([2.0])
    user = open_window(past.fleet_file)
    user.window.pages.show_run(1)
    shown = user.window.pages.past
    user.wait(lambda: shown.header.figures["Best reward"].sign.text == "1")
    fleets.connection.delete_run(past.fleet_file, 1, force=True)
    user.wait(shown.notice.isVisible)
    assert shown.notice.title.sign.text == "This run has been deleted"
    assert shown.header.verdict.sign.text == "Deleted"
