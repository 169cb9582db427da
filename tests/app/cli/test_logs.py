"""`rlfleet logs`, read once and followed."""

import signal

import pytest

from tests.app.cli.shell import document, ends_quietly, posix_only, read_until, rlfleet, running
from tests.fleets import CLIENT_ALONE
from tests.waiting import wait_for

pytestmark = pytest.mark.shared_home

LINES = 12_000
ODD = "[bold]été 報酬[/] \x1b[31mred\x1b[2J \x1b]0;title\x07 \x9b"
TALKER = f"""
    import time
    for number in range({LINES}):
        print("line", number)
    print({ODD!a})
    try:
        time.sleep(3600)
    except KeyboardInterrupt:
        pass
"""


def texts(said):
    return [line.partition(" | ")[2] for line in said.splitlines() if " | " in line]


def test_a_long_log_arrives_whole_and_harmless(fleets):
    fleet = fleets.write(CLIENT_ALONE, client=TALKER).run()
    fleet.wait_for_output("game", "title")
    assert fleets.connection.logs(fleet.path)["more"]
    numbered = [f"line {number}" for number in range(LINES)]

    shown = r"[bold]été 報酬[/] red \x1b]0;title\x07 \x9b"
    assert texts(rlfleet("logs", fleet.folder).stdout) == [*numbered, shown]
    assert document("logs", fleet.folder, "game")["lines"] == fleet.lines()
    assert document("logs", fleet.folder, "--tail", 0) == {"lines": []}
    legacy = rlfleet("logs", fleet.folder, "--tail", 2, PYTHONIOENCODING="cp437").stdout
    assert texts(legacy) == [numbered[-1], shown.replace("報酬", r"\u5831\u916c")]

    with running("logs", fleet.folder, "--follow") as head:
        read_until(head, "line 1")
        head.stdout.close()
        assert (head.wait(60), head.stderr.read()) == (0, "")


def test_following_misses_no_line_and_ends_with_the_run(fleets):
    fleet = fleets.write(CLIENT_ALONE).run()
    with running("logs", fleet.folder, "--follow") as follower:
        said = read_until(follower, "line 1")
        fleet.tell("crash")
        said += read_until(follower, "the game is gone")
        fleet.wait_until("game-1", state="running", restarts=1)
        fleet.stop()
        said += follower.stdout.readlines()
        assert ends_quietly(follower)
    assert texts("".join(said)) == fleet.output()


@posix_only
def test_ctrl_c_ends_following_quietly_and_leaves_the_fleet_running(fleets):
    fleet = fleets.write(CLIENT_ALONE).run()
    with running("logs", fleet.folder, "-f") as follower:
        read_until(follower, "line 1")
        follower.send_signal(signal.SIGINT)
        assert ends_quietly(follower)
    assert fleet.status()["state"] == "running"


@pytest.mark.slow
def test_logs_end_even_if_the_fleet_prints_faster_than_they_are_read(fleets):
    flood = "for number in range(50_000_000): print(number)"
    fleet = fleets.write(CLIENT_ALONE, client=flood).run()
    wait_for(lambda: fleets.connection.logs(fleet.path)["more"], "more than a page")
    assert len(texts(rlfleet("logs", fleet.folder).stdout)) > 5000
    assert fleet.process("game-1")["restarts"] == 0


GAME = """
    import os, sys, time
    path = sys.argv[1]
    if os.path.exists(path):
        os.replace(path, path + ".prev")
    attempt = os.environ["RLFLEET_ATTEMPT"]
    with open(path, "w", encoding="utf-8") as log:
        print("début", attempt, file=log, flush=True)
        if attempt == "1":
            log.write("last words")
            sys.exit(1)
        time.sleep(3600)
"""


def test_a_followed_file_joins_the_log_of_each_attempt_under_its_name(fleets):
    text = CLIENT_ALONE.replace('"client.py"', '"client.py", "My Player-{index}.log"')
    follow = "env.GAME = 'My Player'\nfollow = ['%GAME%-{index}.log']\n"
    fleet = fleets.write(text + follow, client=GAME)
    (fleet.folder / "My Player-1.log").write_text("of an earlier run\n")
    fleet.start()
    fleet.wait_for_output("game", "début 2")

    lines = [line for line in fleet.lines() if line["stream"] != "fleet"]
    said = [(1, "début 1"), (1, "last words"), (2, "début 2")]
    assert [(line["attempt"], line["text"]) for line in lines] == said
    assert {(line["stream"], line["file"]) for line in lines} == {("file", "My Player-1.log")}
    shown = texts(rlfleet("logs", fleet.folder).stdout)
    assert shown == [f"[My Player-1.log] {text}" for _, text in said]
