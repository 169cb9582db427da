"""What a real store gives alerts to tell."""

import pytest

from rlfleet.controller.alerts import wording
from rlfleet.controller.alerts.digest import Digest
from rlfleet.controller.alerts.reading import read
from rlfleet.controller.hosts.shortages import Lack
from rlfleet.controller.incidents.assembly import RecentIncidents
from rlfleet.controller.stored.store import Store
from rlfleet.launchers.plan import Plan

pytestmark = pytest.mark.portable


def test_a_shortage_is_told_once_while_it_lasts(tmp_path):
    run, digest = tmp_path / "0001", Digest()
    store = Store.create(run, tmp_path, Plan("night", True, []), fresh=True, auto_restart=True)
    store.shortages.note("vm1", [Lack("disk", False, "has 1 GiB left", "Delete runs.")], 1000)
    store.close()
    reading = read(run, RecentIncidents())

    taken = [digest.take(digest.untold(reading.facts, []), now) for now in range(1000, 9000, 30)]

    (news,) = filter(None, taken)
    assert wording.message("night", news, None, {}) == {
        "title": "night: a host is running short",
        "body": "vm1 has 1 GiB left. Delete runs.",
        "tone": "warning",
    }
