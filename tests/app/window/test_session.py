"""A session fetches a run's records only when the run has stored something."""

import pytest

from tests.fleets import CLIENT_ALONE

pytestmark = [pytest.mark.slow, pytest.mark.shared_home]

QUIET = """
import os, time
from rlfleet.client import heartbeat

try:
    while not os.path.exists("speak"):
        heartbeat()
        time.sleep(0.1)
    print("at last")
    time.sleep(600)
except KeyboardInterrupt:
    pass
"""


def test_heartbeats_alone_fetch_no_records_and_a_line_still_comes(fleets, open_window):
    fleet = fleets.write(CLIENT_ALONE, client=QUIET).run()
    user = open_window(fleet.path)
    session, news = user.window.session, []
    session.revised.connect(lambda: news.append("revised"))
    session.recorded.connect(lambda: news.append("recorded"))
    user.wait_for_state("Running")
    user.wait(lambda: news[-3:] == ["revised"] * 3)
    (fleet.folder / "speak").touch()
    user.wait(lambda: "at last" in user.log())
