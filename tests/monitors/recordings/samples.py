"""Small recordings, encoded here so that they share no mistake with the reader."""

import math
import struct

import pytest

from tests.checkout import SHARED

DEMOS = SHARED / "demos"
needs_shared = pytest.mark.skipif(not DEMOS.is_dir(), reason="needs ../shared/demos")


def varint(number):
    number &= 2**64 - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def _int(field, value):
    return varint(field << 3) + varint(value)


def _float(field, value):
    return varint(field << 3 | 5) + struct.pack("<f", value)


def _bytes(field, content):
    return varint(field << 3 | 2) + varint(len(content)) + content


def _ints(field, values):
    return _bytes(field, b"".join(map(varint, values))) if values else b""


def _floats(field, values):
    return _bytes(field, struct.pack(f"<{len(values)}f", *values)) if values else b""


def step(*discrete, continuous=(), old=(), sees=(0.5, 1), shape=(2,), png=None, reward=0, done=0):
    content = _int(2, 1) + _bytes(3, png) if png else _bytes(4, _floats(1, sees))
    info = _float(7, reward) + _int(8, done) + _bytes(13, _ints(1, shape) + content)
    action = _floats(1, old) + _floats(6, continuous) + _ints(7, discrete)
    record = _bytes(1, info) + _bytes(2, action)
    return varint(len(record)) + record


def demo(records, branches=(3,), continuous=0, *, old=False, steps=None, closed=True, **header):
    """An unclosed one counts no steps, unless told, and has no copy of the header at its end."""
    steps = len(records) * closed if steps is None else steps
    head = _int(1, header.get("version", 1)) + _bytes(2, header.get("name", "Sample").encode())
    head += _int(3, steps) if steps else b""
    if old:
        spec = _ints(3, [continuous] if continuous else branches) + _int(6, continuous > 0)
    else:
        spec = _bytes(9, _int(1, continuous) + _int(2, len(branches)) + _ints(3, branches))
    brain = _bytes(7, b"Maze") + spec
    opening = (varint(len(head)) + head).ljust(33, b"\0") + varint(len(brain)) + brain
    return opening + b"".join(records) + head * closed


def steps(changes=(), count=12, action=None, **alike):
    """Episodes of four records, each worth 1. `changes` replaces some records, by number."""
    made = {
        number: step(
            *([number % 3] if action is None else action),
            reward=0.25,
            done=number % 4 == 3,
            **alike,
        )
        for number in range(count)
    }
    return list({**made, **dict(changes)}.values())


def write(folder, *contents):
    """The path of one file, or of the folder if there are several."""
    folder.mkdir(exist_ok=True)
    for name, content in zip("abcdef", contents, strict=False):
        (folder / f"{name}.demo").write_bytes(content)
    return folder if len(contents) > 1 else folder / "a.demo"


def _old(changes=(), **options):
    return demo(steps(changes, action=[], old=[1]), old=True, **options)


def _hybrid(changes=()):
    return demo(steps(changes, action=[0, 1], continuous=[0.5, -1]), (3, 2), 2)


GOOD = demo(steps())
BAD = demo(steps({5: step(3)}))
UNCLOSED = demo(steps(), closed=False)
LAST = demo(steps({11: step(7, done=1)}))
_IMAGE = {"shape": (1, 1, 2)}

# The files of a `demo_path`, and the one kind of problem in them, with some of its words.
SOUND = {
    "good": [GOOD],
    "old": [_old()],
    "old continuous": [_old(continuous=1)],
    "old fractions": [_old({1: step(old=[2.9]), 2: step(old=[-0.5])})],
    "hybrid": [_hybrid({2: step(0, 0, continuous=[5, -5])})],
    "image": [demo(steps(**_IMAGE))],
    "huge but finite": [demo(steps({2: step(0, sees=[3e38, -3e38])}))],
    "last action": [LAST],
    "no last action": [_old({11: step()})],
    "junk past the count": [GOOD + bytes(100)],
    "folder": [GOOD, _old()],
}
WARNED = {
    "unclosed": ([UNCLOSED], "demo-unclosed", "says 0 steps, and 12 follow"),
    "all unclosed": ([UNCLOSED, UNCLOSED], "demo-unclosed", "reads them all the same"),
    "cut between records": ([demo(steps(), steps=20, closed=False)], "demo-miscounted", "missing"),
    "uncounted": ([demo(steps({9: step(3)}), steps=8)], "demo-miscounted", "the last 4"),
    "no bytes among others": ([GOOD, b""], "demo-empty", "empty"),
    "empty among others": ([GOOD, demo([], closed=False)], "demo-empty", "0 records"),
}
FATAL = {
    "high": (
        [BAD],
        "demo-mismatch",
        "record 5, episode 1, branch 0 has the action 3, but its size of 3 allows only 0 to 2",
    ),
    "negative": ([demo(steps({0: step(-1)}))], "demo-mismatch", "has the action -1"),
    "as an episode ends": ([demo(steps({3: step(3, done=1)}))], "demo-mismatch", "3, episode 0"),
    "second branch": (
        [_hybrid({8: step(2, 2, continuous=[0, 0])})],
        "demo-mismatch",
        "record 8, episode 2, branch 1 has the action 2, but its size of 2 allows only 0 to 1",
    ),
    "old high": ([_old({1: step(old=[3])})], "demo-mismatch", "has the action 3,"),
    "old NaN": ([_old({1: step(old=[math.nan])})], "demo-mismatch", "has the action NaN"),
    "no action": ([demo(steps({1: step()}))], "demo-mismatch", "discrete actions is 0"),
    "short action": ([_hybrid({1: step(0, 0, continuous=[0])})], "demo-mismatch", "actions is 1"),
    "NaN action": (
        [_hybrid({1: step(0, 0, continuous=[0, math.nan])})],
        "demo-mismatch",
        "continuous action 1 is NaN",
    ),
    "NaN seen last": (
        [demo(steps({11: step(0, sees=[0, math.nan])}))],
        "demo-mismatch",
        "record 11, episode 2, observation 0 holds NaN",
    ),
    "infinite image": (
        [demo(steps({1: step(0, sees=[-math.inf, 0], **_IMAGE)}, **_IMAGE))],
        "demo-mismatch",
        "holds -infinity",
    ),
    "turned image": (
        [demo(steps({1: step(0, shape=(2, 1, 1))}, **_IMAGE))],
        "demo-mismatch",
        "shape of 1x1x2",
    ),
    "short sight": ([demo(steps({1: step(0, sees=[1])}))], "demo-mismatch", "shape of 2"),
    "reward": ([demo(steps({1: step(0, reward=math.inf)}))], "demo-mismatch", "is infinity"),
    "last action in a folder": ([LAST, GOOD], "demo-mismatch", "It is the file's last"),
    "no last action in a folder": ([_old({11: step()}), _old()], "demo-mismatch", "file's last"),
    "other branches": (
        [demo(steps(), (4,)), GOOD, GOOD],
        "demo-mismatch",
        "a branch of size 4, but b.demo has a branch of size 3",
    ),
    "other sight": (
        [GOOD, demo(steps(sees=[1], shape=[1]))],
        "demo-mismatch",
        "observations of 1, but a.demo has observations of 2",
    ),
    "unclosed in a folder": ([UNCLOSED, GOOD], "demo-unclosed", "In a folder"),
    "overcounted": ([demo(steps(), steps=13)], "demo-miscounted", "crashes"),
    "cut": ([UNCLOSED[:-9]], "demo-damaged", "Record 11 (at byte"),
    "zeros after a power cut": ([UNCLOSED + bytes(64)], "demo-damaged", "Record 12"),
    "huge length": ([UNCLOSED + varint(2**62) + bytes(64)], "demo-damaged", "the limit is"),
    "endless length": ([UNCLOSED + b"\xff" * 64], "demo-damaged", "garbled"),
    "no records": ([demo([])], "demo-empty", "0 records"),
    "closed empty in a folder": ([GOOD, demo([])], "demo-empty", "0 records"),
    "one record": ([demo(steps(count=1))], "demo-empty", "1 record,"),
    "no bytes": ([b""], "demo-empty", "empty"),
    "only a header": ([GOOD[:33]], "demo-damaged", "its spec is cut off"),
    "text": ([b"version https://git-lfs\n" * 9], "demo-damaged", "not an ML-Agents recording"),
    "newer": ([demo(steps(), version=2)], "demo-damaged", "format version 2"),
}
