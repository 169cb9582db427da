"""What Windows says of a session is judged everywhere, and read where there is a Windows."""

import ctypes
import getpass
import sys

import pytest

from rlfleet.launchers.agent.system import desktop
from rlfleet.launchers.agent.system.desktop import Session

windows = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")

ACTIVE, SHADOWED, DISCONNECTED = (bytes(ctypes.c_int32(state)) for state in (0, 3, 4))
LOCK, UNLOCK, UNKNOWN = 0, 1, -1
WTS_USER_NAME = 5


class Level1(ctypes.Structure):
    """WTSINFOEX_LEVEL1_W as wtsapi32.h declares it, laid out by the compiler's rules."""

    _fields_ = (
        ("SessionId", ctypes.c_uint32),
        ("SessionState", ctypes.c_int32),
        ("SessionFlags", ctypes.c_int32),
        ("Names", ctypes.c_uint16 * (33 + 21 + 18)),
        ("Times", ctypes.c_int64 * 5),
        ("Counters", ctypes.c_uint32 * 6),
    )


class InfoEx(ctypes.Structure):
    _fields_ = (("Level", ctypes.c_uint32), ("Data", Level1))


def info(flags, level=1):
    return bytes(InfoEx(level, Level1(SessionId=2, SessionState=0, SessionFlags=flags)))


@pytest.mark.parametrize(
    ("session", "said"),
    [
        (Session(2, ACTIVE, info(LOCK)), "is locked"),
        (Session(2, ACTIVE, info(UNLOCK), windows=(6, 1)), "is locked"),
        (Session(2, DISCONNECTED, info(LOCK)), "is disconnected"),
        (Session(2, DISCONNECTED), "is disconnected"),
        (Session(0, DISCONNECTED, info(UNKNOWN)), "as a service or over SSH"),
    ],
)
def test_a_session_without_a_desktop_says_why(session, said):
    assert said in session.obstacle


@pytest.mark.parametrize(
    "session",
    [
        Session(2, ACTIVE, info(UNLOCK)),
        Session(2, SHADOWED, info(UNLOCK)),
        Session(2, ACTIVE, info(LOCK), windows=(6, 1)),
        Session(2, ACTIVE, info(UNKNOWN)),
        Session(2, ACTIVE, info(UNKNOWN), windows=(6, 1)),
        Session(2, ACTIVE, info(LOCK, level=2)),
        Session(2, ACTIVE, info(LOCK)[:16]),
        Session(),
    ],
)
def test_an_open_session_or_an_unclear_answer_is_no_obstacle(session):
    assert session.obstacle is None


@pytest.mark.skipif(sys.platform == "win32", reason="of other systems")
def test_other_systems_have_no_obstacle():
    assert desktop.obstacle() is None


@windows
def test_windows_answers_questions_on_this_session():
    session = desktop.read_session()

    assert session.number is not None
    # Wine answers neither question, but does know the user.
    assert len(session.connect_state) in (0, 4)
    assert len(session.info) in (0, ctypes.sizeof(InfoEx))
    user = desktop._query(session.number, WTS_USER_NAME).decode("utf-16-le")
    assert user.lower() == getpass.getuser().lower() + "\0"


@windows
def test_a_missing_library_is_no_answer(monkeypatch):
    load = desktop._library
    monkeypatch.setattr(desktop, "_library", lambda name: load(name.replace("wts", "no-such-")))

    session = desktop.read_session()

    assert desktop._query(session.number, WTS_USER_NAME) == b""
