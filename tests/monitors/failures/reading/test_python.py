"""Reading Python's tracebacks."""

import pytest

from tests.monitors.failures.interpreters import pythons, stderr_of
from tests.monitors.failures.parsing import HEADER, PLAIN, only, parse, places, texts

CHAIN = """
    def load():
        try:
            {}["level"]
        except KeyError as error:
            raise ValueError("no level") from error
    try:
        load()
    except ValueError:
        1 / 0
"""


def whole(text):
    """The one failure, which is all of the text."""
    failure = only(text.splitlines())
    assert texts(failure) == [line.rstrip() for line in text.rstrip().splitlines()]
    return failure


@pythons()
def test_a_chain_is_one_failure(python, tmp_path):
    failure = whole(stderr_of(CHAIN, tmp_path, python))
    types = [each.type for each in failure.exceptions]
    assert types == ["KeyError", "ValueError", "ZeroDivisionError"]
    assert str(failure.raised) == "ZeroDivisionError: division by zero"
    assert str(failure.root) == "KeyError: 'level'"
    frame = failure.root.frames[-1]
    assert (frame.line, frame.function, frame.source) == (3, "load", '{}["level"]')
    assert failure.is_uncaught


@pythons()
def test_a_chain_may_begin_with_an_exception_that_was_never_raised(python, tmp_path):
    failure = whole(stderr_of("raise KeyError(1) from OSError('first')", tmp_path, python))
    assert (str(failure.root), failure.root.frames) == ("OSError: first", [])


@pythons()
def test_a_script_that_does_not_compile_is_a_failure(python, tmp_path):
    failure = whole(stderr_of("x = 1\nprint(x x)\n", tmp_path, python))
    assert (failure.root.type, places(failure.root)[-1][1:]) == ("SyntaxError", (2, None))
    assert failure.is_uncaught


@pythons()
def test_a_threads_failure_begins_with_its_name(python, tmp_path):
    source = "import threading; threading.Thread(target=lambda: 1 / 0).start()"
    failure = whole(stderr_of(source, tmp_path, python))
    assert (failure.origin, failure.is_uncaught) == ("thread", False)
    assert failure.lead.startswith("Exception in thread Thread-1")


@pythons()
def test_an_ignored_exception_is_marked_as_such(python, tmp_path):
    source = """
        class Window:
            def __del__(self):
                self.surface
        Window()
    """
    failure = whole(stderr_of(source, tmp_path, python))
    assert (failure.origin, failure.root.type) == ("ignored", "AttributeError")


def test_an_ignored_exception_may_have_no_frames():
    lines = ["Exception ignored in: <_io.TextIOWrapper>", "BrokenPipeError: [Errno 32] Broken pipe"]
    assert (only(lines).origin, texts(only(lines))) == ("ignored", lines)


@pythons()
def test_a_logging_error_includes_its_call_stack(python, tmp_path):
    failure = whole(stderr_of("import logging; logging.error('died', 1)", tmp_path, python))
    assert (failure.origin, failure.raised.type) == ("logging", "TypeError")
    assert not any(file.endswith("bot.py") for file, _, _ in places(failure.raised))


@pythons()
def test_the_root_of_a_pools_failure_is_in_the_child(python, tmp_path):
    source = """
        from concurrent.futures import ProcessPoolExecutor
        def play():
            return 1 / 0
        if __name__ == "__main__":
            ProcessPoolExecutor(1).submit(play).result()
    """
    failure = parse(stderr_of(source, tmp_path, python).splitlines())[0]
    assert failure.exceptions[0].wraps
    assert (failure.root.frames[-1].function, failure.root.nested) == ("play", True)
    assert failure.is_uncaught


@pythons(since=11)
def test_nested_groups_in_a_chain_are_one_failure(python, tmp_path):
    source = """
        def caught(error):
            try:
                raise error
            except Exception as raised:
                return raised
        inner = ExceptionGroup("inner", [caught(KeyError("a")), TypeError("never\\nraised")])
        try:
            raise ExceptionGroup("outer", [inner, caught(OSError("last"))])
        except Exception:
            raise ExceptionGroup("again", [ValueError(n) for n in range(20)])
    """
    failure = whole(stderr_of(source, tmp_path, python))
    assert str(failure.raised) == "ExceptionGroup: again (20 sub-exceptions)"
    assert str(failure.root) == "KeyError: 'a'"
    assert failure.exceptions[3].message == "never\nraised"


@pythons(since=13)
@pytest.mark.parametrize("source", [CHAIN, "print(x x)"], ids=["chain", "syntax"])
def test_pythons_own_colours_change_nothing(python, source, tmp_path):
    coloured = stderr_of(source, tmp_path, python, PYTHON_COLORS="1")
    assert "\x1b[" in coloured
    assert only(coloured.splitlines()) == whole(stderr_of(source, tmp_path, python))


def test_each_line_knows_its_frame_or_its_exception():
    failure = only([*PLAIN[:3], "    ^^^^^^", "OSError: check:", "\tthe cable"])
    (frame,), error = failure.root.frames, failure.root
    assert [line.frame for line in failure.lines] == [None, frame, frame, frame, None, None]
    assert [line.raised for line in failure.lines] == [None, None, None, None, error, error]


@pytest.mark.parametrize(
    "message",
    [
        "make sure that:\nthe game runs",
        "bad values ([1.0, 2.0,\n3.0]) given",
        "too slow\n\t it must be running",
        "CUDA error: assert\nErrors of a kernel may be reported at some later call.",
    ],
)
def test_a_message_takes_the_lines_that_clearly_belong(message):
    failure = only([*PLAIN[:3], *f"OSError: {message}".split("\n"), "step 2", "  indented"])
    assert failure.root.message == message


def test_a_message_takes_the_lines_that_its_source_spells_out(tmp_path):
    lines = stderr_of('raise ValueError("one\\ntwo")', tmp_path).splitlines()
    assert only([*lines, "three"]).root.message == "one\ntwo"


def test_a_chain_shows_where_a_message_ended():
    message = ["ValueError: first", "second line", "", "fourth line"]
    link = ["", "The above exception was the direct cause of the following exception:", ""]
    lines = [*PLAIN[:3], *message, *link, *PLAIN]
    assert only(lines).root.message == "first\nsecond line\n\nfourth line"
    assert texts(only(lines)) == lines


@pytest.mark.parametrize("other", ["INFO: saved", "Step: 5", "Done", " 7%|#  | 37/500", "step 5"])
@pytest.mark.parametrize("place", [1, 2, 3])
def test_other_output_among_the_frames_is_left_out(other, place):
    assert texts(only([*PLAIN[:place], other, *PLAIN[place:]])) == PLAIN


@pytest.mark.parametrize("name", ["GameOver", "_queue.Empty", "socket.timeout: timed out"])
def test_an_exception_may_have_any_name(name):
    assert str(only([*PLAIN[:3], name]).root) == name


def test_the_tracebacks_of_two_threads_are_told_apart():
    first, second = parse(
        [
            "Exception in thread a:",
            *PLAIN[:3],
            "Exception in thread b:",
            HEADER,
            '  File "net.py", line 8, in send',
            "OSError: lost",
            '  File "bot.py", line 5, in play',
            "KeyError: 'level'",
        ]
    )
    assert (first.lead, first.root.type) == ("Exception in thread a:", "KeyError")
    assert (second.lead, second.root.type) == ("Exception in thread b:", "OSError")
    assert [len(each.root.frames) for each in (first, second)] == [2, 1]


def test_a_traceback_that_was_cut_short_does_not_spoil_the_next():
    assert texts(only([*PLAIN[:3], *PLAIN])) == PLAIN


def test_a_traceback_may_lack_its_header():
    assert only(PLAIN[1:]).exceptions == only(PLAIN).exceptions


def test_a_printed_stack_is_no_failure():
    assert parse(["Stack (most recent call last):", *PLAIN[1:3], "going on", "KeyError: 1"]) == []


def test_pytorchs_original_traceback_is_the_root():
    failure = only(
        [
            *PLAIN[:3],
            "KeyError: Caught KeyError in DataLoader worker process 0.",
            f"Original {HEADER}",
            '  File "data.py", line 9, in __getitem__',
            "KeyError: 7",
        ]
    )
    assert (str(failure.root), failure.raised.wraps) == ("KeyError: 7", True)


def test_the_root_of_rays_nesting_is_the_innermost_workers_error():
    failure = only("""
        Traceback (most recent call last):
          File "train.py", line 4, in <module>
        ray.exceptions.RayActorError: The actor died, ray::PPO.__init__() (pid=1, ip=127.0.0.1)
          File "trainer.py", line 7, in _init
        NotImplementedError

        During handling of the above exception, another exception occurred:

        ray::PPO.__init__() (pid=1, ip=127.0.0.1)
          File "trainer.py", line 9, in setup
        ray.exceptions.RayTaskError(KeyError): ray::Worker.apply() (pid=2, ip=127.0.0.1)
                   ^^^^^^^^^
          File "env.py", line 2, in reset
        KeyError: 'level'
    """)
    assert places(failure.root) == [("env.py", 2, "reset")]
    assert failure.raised is failure.exceptions[0]
    assert [each.nested for each in failure.exceptions] == [False, True, True, True]


def test_rays_report_may_stand_in_the_middle_of_a_sentence():
    failure = only("""
        ERROR actor_manager.py -- Ray error (The actor died, ray::Worker.__init__() (pid=2)
          File "env.py", line 2, in reset
        KeyError: 'level'), taking actor 1 out of service.
    """)
    assert str(failure.raised) == "KeyError: 'level'"
    assert failure.lead.endswith("The actor died,")


def test_ray_may_leave_out_every_frame():
    wrapper = "ray.exceptions.RayTaskError(KeyError): ray::score() (pid=2)"
    failure = only([*PLAIN[:3], wrapper, "      ~~^^^", "KeyError: 7"])
    assert (str(failure.root), failure.root.frames) == ("KeyError: 7", [])


def test_a_chain_with_no_header_is_not_taken_for_the_rest_of_the_last_failure():
    link = ["", "The above exception was the direct cause of the following exception:", ""]
    failures = parse([*PLAIN, "OSError: never raised", *link, *PLAIN])
    assert [each.root.type for each in failures] == ["KeyError", "OSError"]


def test_children_that_die_in_step_each_keep_their_frames():
    failures = parse([line for line in ["Process Process-1:", *PLAIN] for _ in range(2)])
    assert [each.exceptions for each in failures] == [only(PLAIN).exceptions] * 2


def test_a_header_with_no_frames_does_not_claim_a_later_line():
    assert parse([f"looking for {HEADER}", "none found", "ValueError: only logged"]) == []


def test_a_message_may_end_like_a_frame():
    assert only([*PLAIN[:3], 'OSError: see File "map.dat", line 3']).root.type == "OSError"
