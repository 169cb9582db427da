"""A trainer config is checked by itself, with its recordings."""

import os
import shutil

import pytest

from rlfleet.launchers.mlagents.config_checks import check_alone
from tests.app.cli.shell import rlfleet
from tests.launchers.mlagents.conftest import CONFIG
from tests.monitors.recordings.samples import BAD

BOMB = "a0: &a0 {x: 1}\n" + "".join(
    f"a{n}: &a{n} {{<<: [{', '.join([f'*a{n - 1}'] * 9)}]}}\n" for n in range(1, 12)
)


@pytest.fixture
def checked(folder):
    def checked(text):
        (folder / "config.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return check_alone(folder / "config.yaml")

    return checked


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_it_reads_the_same_however_windows_saved_it(checked, folder, encoding):
    (folder / "expert.demo").rename(folder / "démo.demo")
    assert checked(CONFIG.replace("expert", "démo").replace("\n", "\r\n").encode(encoding)) == []


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        (CONFIG.replace("  Catch", "\tCatch"), 2, "no tab"),
        (CONFIG + "   max_steps: 1", 5, "indentation"),
        (CONFIG.replace("expert.demo", r'"C:\Users\me.demo"'), 4, "forward slashes"),
        (f"```yaml\n{CONFIG}```", 1, "Remove the ``` lines"),
        (CONFIG.replace("path: ", "path:\xa0") + "      steps: 1", 5, "Line 4 has a no-break"),
        (CONFIG + "env_setings: {}", 5, "Did you mean `env_settings`?"),
        ("behaviors:\n  Catch:\n", 2, "needs settings"),
        ("default:\n  trainer: ppo", None, "upgrade_config"),
        ("behaviors: !!python/name:os.getcwd", 1, "plain values"),
        ("behaviors: 2024-13-45", None, "cannot read one of its values"),
        ("", None, "no settings"),
        (b"\x89PNG\0\0", None, "not text"),
        ("#" * (1024 * 1024 + 1), None, "over 1 MiB"),
        (BOMB, None, "aliases"),
        ("a: &a [*a]", 1, "nested"),
        ("a: " + "[" * 100, 1, "nested"),
    ],
    ids=lambda value: str(value)[-16:].encode("ascii", "ignore").decode().replace("\0", ""),
)
def test_what_is_no_config_is_refused_with_its_line(checked, text, line, said):
    [problem] = checked(text)
    assert (problem.severity, problem.kind, problem.line) == ("error", "trainer-config", line)
    assert said in problem.message


def test_a_repeated_key_is_a_warning(checked):
    [problem] = checked(CONFIG + "    max_steps: 1\n    max_steps: 2\n")
    assert (problem.severity, problem.line) == ("warning", 6)
    assert "line 5" in problem.message


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("exprt.demo", "Did you mean expert.demo?"),
        (r"Demos\gone.demo", os.path.join("Demos", "gone.demo")),
        (r'"Demos\new.demo"', "begins an escape"),
        ("~/expert.demo", "in full"),
        ("", "needs a `demo_path`"),
    ],
)
def test_a_missing_recording_is_named_at_its_line(checked, path, said):
    [problem] = checked(CONFIG.replace("expert.demo", path))
    assert (problem.kind, problem.line) == ("demo-missing", 4)
    assert problem.key == "behaviors.Catch.behavioral_cloning.demo_path"
    assert said in problem.message


def test_backslashes_lead_to_a_recording_only_on_windows(checked, folder):
    shutil.copy(folder / "expert.demo", folder / "Build")
    problems = checked(CONFIG.replace("expert.demo", r"Build\expert.demo"))
    advice = ["Write Build/expert.demo" in problem.message for problem in problems]
    assert advice == ([] if os.name == "nt" else [True])


def test_defaults_and_gail_name_recordings_too(checked):
    problems = checked(
        "default_settings:\n"
        "  behavioral_cloning: {demo_path: a.demo}\n"
        "behaviors:\n"
        "  Inherits: {behavioral_cloning: {strength: 1}}\n"
        "  Without: {behavioral_cloning: null}\n"
        "  Gail: {reward_signals: {gail: {demo_path: b.demo}}}\n"
    )
    assert [(each.kind, each.line) for each in problems] == [("demo-missing", n) for n in (2, 6)]


@pytest.mark.parametrize(("uses_actions", "severity"), [(True, "error"), (False, "warning")])
def test_a_bad_action_matters_where_actions_are_used(checked, folder, uses_actions, severity):
    (folder / "bad.demo").write_bytes(BAD)
    gail = f"{{reward_signals: {{gail: {{demo_path: bad.demo, use_actions: {uses_actions}}}}}}}"
    [problem] = checked(f"behaviors:\n  A: {gail}\n  B: {gail}")
    assert (problem.kind, problem.severity) == ("demo-mismatch", severity)
    assert problem.file == str(folder / "bad.demo")


@pytest.mark.slow
def test_the_command_line_takes_a_config_from_another_folder(folder):
    assert "No problems found." in rlfleet("check", folder / "config.yaml").stdout
    (folder / "expert.demo").unlink()
    assert "config.yaml:4: error" in rlfleet("check", folder / "config.yaml", status=1).stdout
