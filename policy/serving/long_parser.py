"""The program that parses long bodies for the serving process, and ends when its pipes close."""

import contextlib
import gc
from io import FileIO

import numpy as np

from ...client import wire
from ..leaving import ignore_stops
from ..play import Refusal, Step, Turn
from ..settings import Settings
from . import link, protocol
from .http import Request
from .link import Message


def question(request: Request) -> Message:
    return _carrying(request.body, "body", content_type=request.head.content_type)


def outcome_of(answer: Message) -> Step | Refusal:
    if answer.kind == "refusal":
        return Refusal(**answer.fields)
    turns, _ = wire.from_compact(_carried(answer))
    return Step(**answer.fields, turns={agent: Turn(*turn) for agent, turn in turns["turns"]})


def main() -> None:
    ignore_stops()
    questions, answers = FileIO(0, "r"), FileIO(1, "w")
    with contextlib.suppress(EOFError, OSError, MemoryError):  # the serving process tells of them
        answers.write(link.GREETING)
        settings = Settings.parse(link.read(questions).fields["text"])
        while True:
            link.write(answers, _answer(link.read(questions), settings))


def _answer(asked: Message, settings: Settings) -> Message:
    gc.disable()  # it would go through a body's millions of lists again and again
    try:
        step = protocol.parse_step(_carried(asked), asked.fields["content_type"], settings)
        fields = step._asdict()
        # In pairs, since an agent may have any name, and one is a word of the compact form.
        turns = wire.to_compact({"turns": [*fields.pop("turns").items()]})
        return _carrying(turns, "step", **fields)
    except Refusal as refusal:
        fields = {"field": refusal.field, "message": str(refusal), "status": refusal.status}
        return Message("refusal", fields)
    finally:
        gc.enable()


def _carrying(data: bytes, kind: str, **fields: object) -> Message:
    return Message(kind, fields, {"data": np.frombuffer(data, np.uint8)})


def _carried(message: Message) -> bytes:
    return message.arrays["data"].tobytes()


if __name__ == "__main__":
    main()
