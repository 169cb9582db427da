"""The reference page says what the model does."""

import re

from rlfleet.launchers.fleet_file.reading import load
from rlfleet.launchers.fleet_file.reference import refreshed
from rlfleet.launchers.membership import process_names
from tests.checkout import CHECKOUT

PAGE = (CHECKOUT / "docs" / "fleet-file.md").read_text(encoding="utf-8")


def test_the_page_is_current():
    remedy = "run: python -m rlfleet.launchers.fleet_file.reference docs/fleet-file.md"
    assert refreshed(PAGE) == PAGE, remedy


def test_every_key_has_a_type_and_a_meaning():
    rows = re.findall(r"^\| `\w+` \|(.*)\|.*\|(.*)\|$", refreshed(PAGE), re.MULTILINE)
    assert rows
    assert all(kind.strip() and meaning.strip() for kind, meaning in rows)


def test_the_example_with_other_hosts_is_a_fleet(tmp_path):
    path = tmp_path / "fleet.toml"
    path.write_text(re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1], encoding="utf-8")
    assert [host for _, _, host in process_names(load(path))] == ["local", "vm1", "vm2"]


def test_the_example_is_a_fleet_with_the_processes_that_the_page_names(tmp_path):
    path = tmp_path / "fleet.toml"
    path.write_text(re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)[0], encoding="utf-8")
    names = [name for name, _, _ in process_names(load(path))]
    assert (names[0], names[1], names[-1]) == ("server", "game-1@local", "game-4@local")
