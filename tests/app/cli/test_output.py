"""What a command prints, as JSON and in columns."""

import json

import pytest

from rlfleet.app.cli.layout import table
from rlfleet.app.cli.output import CommandError, Output


def test_a_list_that_fails_halfway_is_still_one_document(capsys):
    def pages():
        yield from ([1, 2], [], [3])
        raise CommandError("The controller does not answer.")

    output = Output(json=True)
    with pytest.raises(CommandError) as failure:
        output.list_json("lines", pages())
    output.fail(failure.value)
    assert json.loads(capsys.readouterr().out) == {
        "lines": [1, 2, 3],
        "error": "The controller does not answer.",
        "problems": [],
    }


def test_columns_line_up_whatever_the_cells_hold():
    rows = [("報酬", "7"), ("\x1b[31ma\nb\x07", "1,000")]
    assert table(("NAME", "STEP"), rows, figures=["STEP"]) == [
        "NAME      STEP",
        "報酬         7",
        r"a b\x07  1,000",
    ]
