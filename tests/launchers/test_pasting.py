"""A pasted command becomes a fleet file's keys."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rlfleet.launchers.pasting import PasteError, read

TRAIN = "python train.py --seed 1"

CASES = {
    "plain": (f"  {TRAIN}\r\n", {}),
    "cmd's prompt": (rf"C:\my bot>{TRAIN}", {"cwd": r"C:\my bot"}),
    "conda's prompt": (rf"(rl) C:\bot>{TRAIN}", {"cwd": r"C:\bot", "python": "rl"}),
    "PowerShell's prompt": (rf"(rl) PS D:\bot> {TRAIN}", {"cwd": r"D:\bot", "python": "rl"}),
    "bash's prompt": (f"me@pc:~/bot$ {TRAIN}", {}),
    "a tutorial's prompt": (f"$ {TRAIN}  # takes a while", {}),
    "its output too": (f"C:\\bot>{TRAIN}\nstep 1\nstep 2\nC:\\bot>", {"cwd": r"C:\bot"}),
    "a fence": (f"```sh\n{TRAIN}\n```", {}),
    "backticks": (f"`{TRAIN}`", {}),
    "carets": ("python train.py ^\r\n   --seed 1", {}),
    "backslashes": ("python train.py \\\n   --seed 1", {}),
    "a batch file": (
        '@echo off\nrem Trains\ncd /d "D:\\my bot"\ncall conda activate rl\nset LEVEL=3 4\n'
        f'set "NAME=a b"\n{TRAIN}\npause',
        {"cwd": r"D:\my bot", "python": "rl", "env": {"LEVEL": "3 4", "NAME": "a b"}},
    ),
    "PowerShell's steps": (
        rf'$env:LEVEL = "3"; & ".\venv\Scripts\Activate.ps1"; {TRAIN}',
        {"env": {"LEVEL": "3"}, "python": r".\venv"},
    ),
    "bash's steps": (
        f"export A='x y' && source env/bin/activate && cd src/bot && B=2 nohup {TRAIN} &",
        {"env": {"A": "x y", "B": "2"}, "python": "../../env", "cwd": "src/bot"},
    ),
    "a venv that the prompt then shows": (
        f"C:\\bot>.venv\\Scripts\\activate\n(.venv) C:\\bot>cd src\n(.venv) C:\\bot\\src>{TRAIN}",
        {"python": r"C:\bot\.venv", "cwd": r"C:\bot\src"},
    ),
    "conda run": (f"conda run --no-capture-output -n rl {TRAIN}", {"python": "rl"}),
}


@pytest.mark.parametrize(("text", "keys"), CASES.values(), ids=list(CASES))
def test_what_surrounds_a_command_becomes_keys(text, keys):
    pasted = read(text)
    assert pasted.keys == {"command": TRAIN, **keys}
    assert pasted.notes == []


@pytest.mark.parametrize(
    "command",
    [
        'python bot.py --say "a && b; c > d # e"',
        r'"C:\Program Files\Game\game.exe" -batchmode',
        "python bot.py --url http://localhost/?a=1&b=2 --need numpy>=2",
        r"python C:\Users\O'Neil\bot.py --port {port}",
        "echo.exe hello",
        "activate_bot.bat",
    ],
)
def test_a_command_that_only_looks_like_shell_stays_as_typed(command):
    assert read(command).keys == {"command": command}


@pytest.mark.parametrize(
    ("text", "command", "note"),
    [
        (f'{TRAIN} > "my log.txt" 2>&1', TRAIN, "redirection"),
        (f"{TRAIN} 2>&1 | tee log", TRAIN, "redirection"),
        (r"C:\bot\run.exe > log.txt", r"C:\bot\run.exe", "redirection"),
        ("python bot.py \u2013name \u201ca b\u201d", 'python bot.py --name "a b"', "Typographic"),
        (r"python %BOTS%\bot.py", r"python %BOTS%\bot.py", "%BOTS% is not filled in"),
    ],
)
def test_what_was_changed_or_will_not_work_is_noted(text, command, note):
    pasted = read(text)
    assert pasted.keys == {"command": command}
    assert [each for each in pasted.notes if note in each] == pasted.notes != []


def test_mlagents_learn_is_taken_apart_and_loses_only_force():
    pasted = read(
        r"(unity) C:\game>mlagents-learn config\ppo.yaml --run-id=first --force --env "
        r'"Build\My Game" --num-envs=4 --base-port 5010 --no-graphics --time-scale 20 --resume'
        " --env-args --run-id theirs"
    )
    assert pasted.keys == {
        "kind": "mlagents",
        "python": "unity",
        "cwd": r"C:\game",
        "config": r"config\ppo.yaml",
        "run_id": "first",
        "player": r"Build\My Game",
        "num_envs": 4,
        "port": 5010,
        "args": [
            *("--no-graphics", "--time-scale", "20", "--resume"),
            *("--env-args", "--run-id", "theirs"),
        ],
    }
    assert "--force was left out" in pasted.notes[0]


@pytest.mark.parametrize(
    ("text", "python"),
    [
        (r"C:\envs\ml\Scripts\mlagents-learn.exe", r"C:\envs\ml"),
        (r"C:\py\python.exe -m mlagents.trainers.learn", r"C:\py\python.exe"),
    ],
)
def test_the_path_of_mlagents_learn_names_its_interpreter(text, python):
    assert read(text).keys == {"kind": "mlagents", "python": python}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "no command"),
        ("conda activate rl", "no command"),
        ("python a.py\npython b.py", 'more than one command: "python a.py", and then "python b'),
        ("python a.py | findstr reward", "needs a shell"),
        ('python "a.py', "never closed"),
        ("mlagents-learn --num-envs=<N>x", "--num-envs needs a whole number"),
        ("mlagents-learn --run-id", "--run-id needs a value"),
        ("x" * 40_000, "too long"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_not_one_command_is_refused_with_the_cause(text, complaint):
    with pytest.raises(PasteError, match=complaint):
        read(text)


WORDS = ["cd", "set", "mlagents-learn", "--env", "activate", "C:\\", *"\"'&;>$=.\\/ \n(a)#"]


@settings(max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(WORDS), max_size=12).map("".join))
def test_any_text_gives_a_command_or_a_refusal(text):
    try:
        keys = read(text).keys
    except PasteError:
        return
    assert ("command" in keys) != ("kind" in keys)


@pytest.mark.parametrize("start", ["py -3.10", r"C:\Windows\py.exe -3.10", "python -u"])
def test_the_trainers_module_is_known_after_the_interpreters_options(start):
    pasted = read(f"{start} -m mlagents.trainers.learn walker.yaml --run-id=a")

    assert pasted.keys == {"kind": "mlagents", "config": "walker.yaml", "run_id": "a"}
    assert pasted.notes[0].startswith(f"{start.split()[1]} was left out")
