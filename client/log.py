"""Writes a line of RL Fleet's own into the log of the user's process."""

import sys


def tell_the_log(news: str) -> None:
    try:  # noqa: SIM105 - contextlib would only slow the import
        print(f"rlfleet: {news}", file=sys.stderr, flush=True)
    except (OSError, ValueError):  # the disk is full, or the program has closed the stream
        pass
