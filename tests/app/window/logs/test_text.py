"""A line is shown as a terminal would leave it, in colours that can be read."""

import pytest
from PySide6.QtGui import QColor

from rlfleet.app.window.logs.colours import LEAST_CONTRAST, contrast, readable
from rlfleet.app.window.logs.text import Level, Look, clock, level_of, plain, spans
from rlfleet.app.window.widgets import theme


@pytest.mark.parametrize(
    ("written", "seen"),
    [
        ("\x1b[1;31mred\x1b[0m\x1b[K", "red"),
        ("\x1b]0;title\x07text\x1b(B", "text"),
        (" 10%\r 50%\r100%\r", "100%"),
        ("a\tb <b>é</b>", "a\tb <b>é</b>"),
        ("a\0b\u2029c\ufdd0d\udc80\u202e", "a\ufffdb\ufffdc\ufffdd\ufffd\ufffd"),
    ],
)
def test_a_line_is_shown_as_a_terminal_would_leave_it(written, seen):
    assert plain(written) == seen


def test_a_programs_colours_fall_on_the_words_that_it_gave_them():
    text = "a \x1b[1;31mred\x1b[22m\x1b[K thin\x1b[0m b \x1b[48;5;1;38;5;46mgreen\x1b[38;2;1;2;3m!"
    assert [(plain(text)[start:end], look) for start, end, look in spans(text, 100)] == [
        ("red", Look(1, bold=True)),
        (" thin", Look(1)),
        ("green", Look((0, 255, 0))),
        ("!", Look((1, 2, 3))),
    ]
    assert spans(text, 4) == [(2, 4, Look(1, bold=True))]


@pytest.mark.parametrize("codes", ["38", "38;2;999", "38;5", ";;;", "9" * 5000, "38:2::1:2:3"])
def test_a_broken_colour_code_costs_only_the_colour(codes):
    text = f"\x1b[{codes}mtext"
    assert plain(text) == "text"
    assert all((start, end) == (0, 4) for start, end, _ in spans(text, 100))


@pytest.mark.parametrize("colours", [theme.LIGHT, theme.DARK])
def test_every_colour_can_be_read_in_both_themes(colours):
    for colour in [*range(16), (0, 0, 0), (255, 255, 255), (255, 255, 0), (0, 0, 128)]:
        assert contrast(readable(colour, colours), QColor(colours.card)) >= LEAST_CONTRAST


@pytest.mark.parametrize(
    ("text", "level"),
    [
        ("2026-01-02 03:04:05,678\tWARNING trainer.py:12 -- slow", Level.WARNING),
        ("\x1b[31mERROR\x1b[0m:root:gone", Level.ERROR),
        ("[INFO] the ERROR count is 0", Level.INFO),
        ("game.py:3: DeprecationWarning: old", Level.WARNING),
        ("E0102 03:04:05.678 12 worker.cc:7] lost", Level.ERROR),
        ("[2026-01-02 03:04:05,678 W 3 3] network_util.cc:330: no address", Level.WARNING),
        ("[debug] step", Level.DEBUG),
        ("td_error: 0.25", Level.INFO),
    ],
)
def test_a_line_has_the_first_level_that_it_names(text, level):
    assert level_of(text) == level


def test_a_damaged_time_is_left_blank():
    assert clock("2026-13-45T") == ""
