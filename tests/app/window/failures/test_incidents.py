"""An incident's evidence, from a real hang to the window and the terminal."""

import re

import pytest
from PySide6.QtGui import QGuiApplication

from rlfleet.app.window.overview import Overview
from tests.app.cli.shell import rlfleet
from tests.app.hosts import host
from tests.app.window.test_overview import status
from tests.fleets import WITH_SERVER


@pytest.mark.slow
def test_a_hang_shows_where_it_stood_with_its_stacks_lines_probes_and_host(fleets, open_window):
    fleet = fleets.write(WITH_SERVER + "heartbeat_timeout = 3\n").run()
    user = open_window(fleet.path)
    incidents, panel = user.sees.troubles.incidents, user.sees.diagnosis.failure
    fleet.wait_for_output("game-1", "line 3")
    fleet.tell("hang")
    user.wait(incidents.count)
    user.click_item(incidents, incidents.model().index(0, 0))
    user.wait(lambda: "lasted" in panel.facts.text() and "Stacks of" in panel.text.toPlainText())
    assert "one process" in panel.facts.text()
    assert not panel.open.isVisible()

    user.click(panel.copy)
    copied = QGuiApplication.clipboard().text()
    printed = rlfleet("incidents", fleet.folder, "--evidence").stdout
    for said in (copied, printed):
        assert "It stood at " in said
        assert re.search(r"^ *line \d+$", said, re.MULTILINE)
        for words in ("client.py", " answered, in ", "in TIME_WAIT", "commit charge"):
            assert words in said
    assert "TIME_WAIT" not in rlfleet("incidents", fleet.folder).stdout

    user.click(user.sees.diagnosis.show_in_log)
    assert user.window.session.shown == incidents.selected["processes"][0]


def test_this_pcs_own_shortage_is_shown_though_it_is_in_no_list_of_hosts():
    hosts = [host("local", warnings=["It is short of disk space."])]
    notice = Overview(status(hosts=hosts)).host_notice
    assert (notice.tone, notice.text) == ("warning", "local: It is short of disk space.")
    assert not notice.about_hosts
