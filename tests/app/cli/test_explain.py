"""`rlfleet explain`, as a user runs it."""

import gzip
import json
import re
import subprocess

import pytest

from rlfleet.app.cli.main import main
from tests.app.cli.shell import COMMAND, document, environment, rlfleet
from tests.app.test_explaining import ignored, traceback
from tests.checkout import SHARED

SAMPLES = [
    pytest.param(index.parent / name, expected, id=name)
    for index in sorted(SHARED.glob("logs/*/expected.json"))
    for name, expected in json.loads(index.read_text(encoding="utf-8")).items()
] or [pytest.param(None, None, marks=pytest.mark.skip(reason="the sample logs are absent"))]
REFUSED = """\
Traceback (most recent call last):
  File "C:\\bot\\client.py", line 12, in <module>
    client.start_episode()
  File "C:\\venv\\Lib\\site-packages\\urllib3\\util\\connection.py", line 73, in create_connection
    sock.connect(sa)
ConnectionRefusedError: [WinError 10061] No connection could be made
"""


@pytest.fixture
def explained(tmp_path, capsys):
    def text_for(log):
        (tmp_path / "run.log").write_bytes(log.encode())
        assert main(["explain", str(tmp_path / "run.log")]) == 0
        return capsys.readouterr().out

    return text_for


def test_the_text_leads_with_the_cause_and_then_lists_the_rest(explained):
    lines = explained(ignored() + REFUSED * 3).splitlines()
    assert re.fullmatch(r"Cause: .+ \[connect-refused\]", lines[0])
    assert lines[1:5] == [
        "  Error:   ConnectionRefusedError: [WinError 10061] No connection could be made",
        "  Code:    C:\\bot\\client.py, line 12, in <module>",
        "             client.start_episode()",
        "  Raised:  C:\\venv\\Lib\\site-packages\\urllib3\\util\\connection.py, line 73,"
        " in create_connection",
    ]
    assert re.fullmatch(r"  In log:  line \d+; 3 times in lines 6 to 18", lines[5])
    assert any(line.startswith("  Advice:  ") for line in lines)
    assert lines[-3:-1] == ["Also in this log:", "  line 1"]
    assert lines[-1].startswith("    AttributeError: surface")


def test_a_mistake_in_the_users_code_is_not_helped_by_a_restart(explained):
    said = explained(traceback("NameError: name 'x' is not defined"))
    assert said.startswith("Cause: NameError: name 'x' is not defined\n  Code:    bot.py, line 3")
    assert "  Restart: will not help" in said


def test_a_log_without_a_cause_says_so(explained):
    assert explained("step 1\nmean_td_error: 0.1\n") == "No failure was found in 2 lines.\n"
    assert explained("") == "The log is empty.\n"
    assert explained(ignored()).startswith("No cause was found")


def test_a_logs_text_reaches_the_terminal_as_text(explained):
    said = explained(traceback("ValueError: [bold]a\x1b]0;title\x07\x9b2J\u202eb"))
    assert "[bold]a" in said
    assert said.replace("\n", "").isprintable()


def test_it_reads_standard_input_and_starts_no_controller(home_folder):
    ended = subprocess.run(
        [*COMMAND, "explain", "-", "--json"],
        input=REFUSED.encode("utf-16"),
        capture_output=True,
        env=environment(PYTHONPROFILEIMPORTTIME="1"),
        check=True,
        timeout=120,
    )
    found = json.loads(ended.stdout)
    assert found["failures"][found["cause"]]["kind"] == "connect-refused"
    assert not list(home_folder.iterdir())
    loaded = set(re.findall(r"\| +(\w+)", ended.stderr.decode()))
    assert "argparse" in loaded
    assert not loaded & {"PySide6", "aiohttp", "asyncio", "psutil", "pydantic", "requests", "rich"}


def test_what_is_no_log_is_refused_in_text_and_in_json(tmp_path):
    (tmp_path / "run.gz").write_bytes(gzip.compress(REFUSED.encode()))
    assert "is a gzip archive" in rlfleet("explain", tmp_path / "run.gz", status=1).stderr
    assert "There is no file" in document("explain", tmp_path / "absent.log", status=1)["error"]


@pytest.mark.parametrize(("log", "expected"), SAMPLES)
def test_each_sample_log_gives_its_expected_answer(log, expected, capsys):
    assert main(["explain", str(log), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    if "failures" in expected:
        assert len(found["failures"]) == len(expected["failures"])
        for failure, wanted in zip(found["failures"], expected["failures"], strict=True):
            assert_holds(failure, wanted)
    if expected.get("cause"):
        assert found["cause"] is not None
        assert_holds(found["failures"][found["cause"]], expected["cause"])
    elif "cause" in expected:
        assert found["cause"] is None
    assert main(["explain", str(log)]) == 0
    assert capsys.readouterr().out.startswith("No " if found["cause"] is None else "Cause: ")


def assert_holds(found, wanted):
    for key, value in wanted.items():
        if key == "root_message_has":
            assert value in found["root_message"]
        elif key == "file_endswith":
            assert found["file"].endswith(value)
        elif isinstance(value, dict):
            assert_holds(found[key], value)
        else:
            assert (key, found[key]) == (key, value)
