"""Lays out tables and remarks as plain lines."""

import unicodedata
from collections.abc import Container, Iterable, Sequence

from .output import printable


def table(
    headings: Sequence[str], rows: Iterable[Sequence[str]], figures: Container[str] = ()
) -> list[str]:
    """Aligned columns. Those whose heading is in `figures` are set flush right."""
    cells = [headings, *([" ".join(printable(cell).split()) for cell in row] for row in rows)]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        padded = []
        for heading, cell, width in zip(headings, row, widths, strict=True):
            padding = " " * (width - _width(cell))
            padded.append(padding + cell if heading in figures else cell + padding)
        lines.append("  ".join(padded).rstrip())
    return lines


def remark(subject: str, text: str) -> str:
    """Further lines are indented, so that a host's text cannot pass for another's."""
    return f"{subject}: " + text.replace("\n", "\n  ")


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    spacing = [char for char in text if not unicodedata.combining(char)]
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in spacing)
