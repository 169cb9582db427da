"""Reading the exceptions of C#."""

import pytest

from tests.monitors.failures.parsing import only, parse, places, texts

NULL = "NullReferenceException: Object reference not set"


@pytest.mark.parametrize(
    ("frame", "file", "line"),
    [
        (
            r"  at Kart.Drive (System.Int32 n) [0x0002b] in D:\A b\Kart.cs:64 ",
            r"D:\A b\Kart.cs",
            64,
        ),
        ("Kart.Drive (System.Single[] a) (at Assets/Kart.cs:64)", "Assets/Kart.cs", 64),
        ("  at Kart.Drive () [0x00000] in <00000000000000000000000000000000>:0 ", "", 0),
        ("Kart.Drive () (at <5b1d07c2e8f3>:0)", "", 0),
        ("  at Kart.Drive ()", "", 0),
        (r"   at Kart.Drive(Int32 n) in C:\Kart.cs:line 64", r"C:\Kart.cs", 64),
    ],
)
@pytest.mark.parametrize("prefix", ["", "12:00:01 E Unity: "])
def test_every_runtimes_frames_are_read(frame, file, line, prefix):
    lines = [NULL, frame, "  at Academy.Step () [0x00071] in <5b1d>:0", "", "Lap 2"]
    failure = only([prefix + each for each in lines])
    assert (failure.origin, str(failure.root), len(failure.lines)) == ("unity", NULL, 3)
    assert places(failure.root) == [("", 0, "Academy.Step"), (file, line, "Kart.Drive")]


def test_a_rethrown_exception_has_the_first_as_its_root():
    failure = only("""
        ArgumentNullException: Value cannot be null.
        Parameter name: track
        Kart.Load (System.String track) (at Assets/Kart.cs:5)
        Rethrow as UnityAgentsException: no track
        Kart.Start () (at Assets/Kart.cs:9)
        UnityEngine.Debug:LogException(Exception)
    """)
    assert failure.root.message == "Value cannot be null.\nParameter name: track"
    assert str(failure.raised) == "UnityAgentsException: no track"
    assert places(failure.raised) == [("Assets/Kart.cs", 9, "Kart.Start")]


@pytest.mark.parametrize("arrow", [" ---> ", "\n ---> "])
def test_an_inner_exception_is_the_root(arrow):
    lines = [
        *f"System.AggregateException: failed{arrow}System.IO.IOException: full".split("\n"),
        "  at Disk.Write () [0x00001] in Disk.cs:3",
        "   --- End of inner exception stack trace ---",
        "  at Kart.Save () [0x00001] in Kart.cs:8",
    ]
    failure = only(lines)
    assert [str(each) for each in (failure.raised, failure.root)] == [
        "System.AggregateException: failed",
        "System.IO.IOException: full",
    ]
    assert places(failure.root) == [("Disk.cs", 3, "Disk.Write")]
    assert places(failure.raised) == [("Kart.cs", 8, "Kart.Save")]


def test_each_repeat_is_a_failure():
    lines = [NULL, "Kart.Drive () (at Kart.cs:6)", "", "(Filename: Kart.cs Line: 6)"]
    assert [texts(each) for each in parse([*lines, "", *lines[:2], *lines])] == [
        lines,
        lines[:2],
        lines,
    ]


def test_the_stack_of_a_logged_message_is_no_failure():
    logged = [
        "Retrying after a TimeoutException: no answer",
        "UnityEngine.Debug:Log (object)",
        "Kart:Drive () (at Assets/Kart.cs:6)",
        "Kart.Start () (at Assets/Kart.cs:9)",
    ]
    assert parse(logged) == []
