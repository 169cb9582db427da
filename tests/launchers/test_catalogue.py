"""Reading the built-in kinds of failure, and the user's own."""

import json
import os
import re

import pytest

from rlfleet.launchers.catalogue import built_in, users_own
from rlfleet.launchers.checks.fleet_checks import check
from rlfleet.launchers.problems import FleetError
from rlfleet.monitors.failures.catalogue import Catalogue
from tests.checkout import CHECKOUT, SHARED
from tests.monitors.failures.diagnosing import diagnoses, traceback
from tools.failure_kinds import PAGE, refreshed

REFERENCE = SHARED / "failures.md"


def write(folder, text, encoding="utf-8"):
    folder.mkdir(exist_ok=True)
    (folder / "failures.toml").write_text(text, encoding=encoding)
    return folder


def test_the_built_in_kinds_keep_the_rules_for_users_files(tmp_path):
    entries = [
        entry
        for file in sorted((CHECKOUT / "resources" / "failures").glob("*.toml"))
        for entry in users_own(write(tmp_path, file.read_text(encoding="utf-8")))
    ]
    assert [entry["id"] for entry in entries] == [entry["id"] for entry in built_in()]
    assert all(entry["title"] and entry["advice"] and entry["fault"] for entry in entries)
    assert json.loads(json.dumps(built_in())) == built_in()


@pytest.mark.skipif(not REFERENCE.is_file(), reason="the list of failures is absent")
def test_every_listed_kind_is_there_and_says_whether_a_restart_helps():
    answers = {"yes": True, "no": False, "depends": None}
    listed = re.findall(r"(?m)^## (\S+) \((\w+)\)", REFERENCE.read_text(encoding="utf-8"))
    ours = {entry["id"]: entry.get("restart_helps") for entry in built_in()}
    assert {name: answers[answer] for name, answer in listed}.items() <= ours.items()


def test_the_page_lists_the_kinds_as_they_are():
    page = PAGE.read_text(encoding="utf-8")
    assert "`disk-full`" in page
    assert page == refreshed(page), "run `python -m tools.failure_kinds`"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_pages_example_works(tmp_path, encoding):
    page = PAGE.read_text(encoding="utf-8")
    example = re.search(r"(?s)```toml\n(.*?)```", page)[1]
    own = json.loads(json.dumps(users_own(write(tmp_path, example, encoding))))
    catalogue = Catalogue([*built_in(), *own])
    (found,) = diagnoses(traceback("sim.LicenceError: It expired on Friday"), catalogue)
    assert (found.kind, found.fault) == ("licence-expired", "code")
    assert catalogue.match_end(77, [])[0].id == "licence-expired"
    assert catalogue.kinds["nan-in-policy"].fault == "unknown"


def test_the_fleets_file_changes_the_homes(tmp_path):
    home = write(tmp_path / "home", '[kinds.a]\nadvice = "Old"\nsigns = { type = "A" }')
    fleet = write(tmp_path / "fleet", '[kinds.a]\nadvice = "New"')
    (found,) = diagnoses(traceback("A: no"), Catalogue(users_own(home, tmp_path, fleet)))
    assert (found.kind, found.advice) == ("a", "New")


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ('[kinds.a]\nsign = [{ type = "A" }]', 2, "Did you mean `signs`?"),
        ('[kinds.a]\nsigns = [\n{ type = "A" },\n{ mesage = "b" }]', 4, "Did you mean `message`?"),
        ('[kinds.a]\nmessage = "froze"', 2, "belongs in a sign"),
        ('[game-froze]\ntitle = "a"', 1, "[kinds.game-froze]"),
        ('[[kinds]]\ntitle = "a"', 1, "single brackets"),
        ('[kinds.a]\nsigns = ["froze"]', 2, "A sign is a table"),
        ("[kinds.a]\nsigns = [{}]", 2, "empty"),
        ('[kinds.a]\nsigns = [{ message = "*" }]', 2, "match everything"),
        ('[kinds.a]\nsigns = [{ message = "level .* froze" }]', 2, "regular expression"),
        ('[kinds.a]\nsigns = [{ type = "KeyError: 1" }]', 2, "only a name"),
        ('[kinds.a]\nsigns = [{ errno = "5" }]', 2, "Leave the quotes off"),
        ('[kinds.a]\nsigns = [{ type = "A", exit_code = 3 }]', 2, "two signs"),
        ("[kinds.a]\nsigns = [{ exit_code = 0 }]", 2, "clean end"),
        ('[kinds.dll-load]\nrestart_helps = "no"', 2, "true or false"),
        ('[kinds.dll-load]\nfault = "mine"', 2, "machine"),
        ('[kinds.dll-load]\nrestart_helps = true\nfault = "code"', 3, "Change one"),
        ('[kinds.dll-lode]\nadvice = "Ask Bo."', 1, "`dll-load`"),
        ("[kinds.dll-load]\nadvice = Ask Bo", 2, "quotes"),
        ("version = 2", 1, "version = 1"),
        pytest.param("#" * 70_000, None, "64 KiB", id="too large"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, text, line, said):
    with pytest.raises(FleetError) as refusal:
        users_own(write(tmp_path, text))
    (problem,) = refusal.value.problems
    assert (problem.file, problem.line) == (str(tmp_path / "failures.toml"), line)
    assert said in problem.message


def test_check_reports_mistakes_beside_the_fleet_file(tmp_path):
    (tmp_path / "fleet.toml").write_text('[clients.bot]\ncommand = ["{python}", "-c", "pass"]\n')
    assert check(tmp_path, os.environ).ok
    findings = check(write(tmp_path, "[kinds.a]\n"), os.environ)
    assert not findings.ok
    assert [each.key for each in findings.problems if each.severity == "error"] == ["kinds.a"]
