"""What is masked in a text that leaves the PC, and what is left to read."""

import base64
import random

import pytest

from rlfleet.monitors.secrets import MASK, Secrets

LETTERS = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"  # tokens are put together here, for scanners' sake


def masked(*texts, settings=None):
    secrets = Secrets()
    secrets.learn_settings(settings)
    for text in texts:
        secrets.learn(text)
    return secrets.mask(texts[-1]).replace(MASK, "*")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("DB_PASSWORD=hunter2 LEVEL=3", "DB_PASSWORD=* LEVEL=3"),
        ("PGPASSWORD=x psql", "PGPASSWORD=* psql"),
        ('env = { STEAM_PASS = "two words", A = "b" }', 'env = { STEAM_PASS = "*", A = "b" }'),
        (r'token = "a\"b" # ours', 'token = "*" # ours'),
        ('secret = """one\ntwo"""\nport = 1', 'secret = """*"""\nport = 1'),
        ("{'apiKey': 'abc', 'lr': 0.1}", "{'apiKey': '*', 'lr': 0.1}"),
        (r'"{\"password\": \"a b\"}"', r'"{\"password\": \"*\"}"'),
        ('os.environ["WANDB_API_KEY"] = "abc"', 'os.environ["WANDB_API_KEY"] = "*"'),
        ("login(user='me', password=b'abc')", "login(user='me', password=b'*')"),
        ("bot.py --password hunter2 --fast", "bot.py --password * --fast"),
        ('command = "bot.py --password hunter2"', 'command = "bot.py --password *"'),
        ("bot.exe -token=abc /password:def", "bot.exe -token=* /password:*"),
        ('"bot.py --password \\"a b\\" -v"', '"bot.py --password \\"*\\" -v"'),
        ('["--api-key",  # ours\n "abc", "-v"]', '["--api-key",  # ours\n "*", "-v"]'),
        ("Authorization: Basic dXNlcjpwYXNz", "Authorization: Basic *"),
        ("NEPTUNE_KEY=0123456789", "NEPTUNE_KEY=*"),
        ("redis://:p@ss@db:6379/0", "redis://:*@db:6379/0"),
        ("https://me:abc@example.org/a@b", "https://me:*@example.org/a@b"),
        ("https://0123456789abcdef@example.org", "https://*@example.org"),
        ("GET /v1?access_token=abc&page=2", "GET /v1?access_token=*&page=2"),
        (f"using ghp_{LETTERS}.", "using *."),
        (f"hf_{LETTERS} sk-proj-{LETTERS} AKIA{LETTERS[:16].upper()}", "* * *"),
        (f"eyJ{LETTERS}.{LETTERS}.{LETTERS}", "*"),
        (f"/bot123456789:AA{LETTERS}/send", "/bot*/send"),
        (f"discord.com/api/webhooks/12/{LETTERS}", "discord.com/api/webhooks/*"),
        (
            "-----BEGIN RSA PRIVATE KEY-----\nabc\ndef\n-----END",
            "-----BEGIN RSA PRIVATE KEY-----*-----END",
        ),
        (r'File "C:\Users\Ann Lee\bot.py"', r'File "C:\Users\*\bot.py"'),
        (r"'c:\\users\\ann\\x' /home/ann is full", r"'c:\\users\\*\\x' /home/* is full"),
    ],
)
def test_a_secret_is_masked_and_its_surroundings_stay(text, shown):
    assert masked(text) == shown


@pytest.mark.parametrize(
    "text",
    [
        "KeyError: 'advantages'",
        "tokenize.TokenError: EOF in multi-line statement",
        "max_tokens=512 tokenizer=gpt2 passes=3",
        'JUMP_KEY = "space"',
        "if token == expected:",
        "--use-token --fast",
        "--token-file secrets.txt",
        "token=None, use_password = true",
        "PWD=/srv/bot",
        "http://localhost:9900/a@b ssh://git@example.org",
        "PPO_CartPole-v1_a1b2c_00000_0_24 MultiAgentEnvironmentRunnerGroup",
        "actor 4f4ef6205ce35f90cf2d8a1501000000",
    ],
)
def test_what_only_resembles_a_secret_is_left(text):
    assert masked(text) == text


def test_a_value_that_was_named_once_is_masked_wherever_else_it_stands():
    named = "--password 'p@ss w/rd' --token correct-horse-battery-staple"
    elsewhere = "bad login p@ss w/rd, /p%40ss%20w%2Frd, cut: correct-horse-ba..."
    assert masked(named, elsewhere) == "bad login *, /*, cut: *..."


def test_a_value_that_reads_like_a_name_or_like_code_is_still_a_secret():
    assert masked("TOKEN=topsecret", "topsecret f(x)1", settings={"PASSWORD": "f(x)1"}) == "* *"


def test_a_short_value_is_not_masked_inside_words():
    assert masked("PASSWORD=rain", "training in the rain") == "training in the *"


def test_code_and_paths_under_a_secret_name_are_not_looked_for_elsewhere():
    named = "password=password token = fetch_the_token() CREDENTIALS=/opt/project/bot/key.json"
    elsewhere = "wrong password in fetch_the_token, /opt/project/bot/main.py"
    assert masked(named, elsewhere) == elsewhere


def test_settings_give_their_secrets_by_name_and_by_option():
    settings = {"env": {"BOT_PASSWORD": 918273, "LEVEL": "cave"}, "run": ["--token", "a\\b c"]}
    assert masked(r"918273 cave a\b c 'a\\b c'", settings=settings) == "* cave * '*'"


@pytest.mark.parametrize("size", [24, 32])
def test_nearly_every_token_of_our_own_making_is_known_by_its_looks(size):
    draw = random.Random(size)
    tokens = [base64.urlsafe_b64encode(draw.randbytes(size)).decode() for _ in range(300)]
    assert sum(masked(token.rstrip("=")) == "*" for token in tokens) >= 294


@pytest.mark.slow
@pytest.mark.parametrize(
    "unit",
    [
        "a",
        "aA",
        " ",
        "token=",
        "token='''\"",
        "--token ",
        "a://b:",
        "eyJ",
        "eyJaaaaaaaa.",
        "/home/ ",
    ],
)
def test_a_long_and_repetitive_text_comes_to_an_end(unit):
    """In quadratic time, this would outlast the suite's time-out."""
    text = "password=aaaaaaaaaaaaab " + unit * (300_000 // len(unit))
    assert masked(text).startswith("password=* ")
