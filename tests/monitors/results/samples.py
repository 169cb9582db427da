"""Result files as their real writers make them, and a way to read them in any pieces."""

import json
import struct
from pathlib import Path

import pytest
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.proto.summary_pb2 import Summary
from tensorboardX.record_writer import masked_crc32c

from tests.checkout import SHARED


def shared(name) -> Path:
    path = SHARED / "metrics" / name
    if not path.exists():
        pytest.skip("the shared samples are not here")
    return path


def head(length):
    packed = struct.pack("<Q", length)
    return packed + struct.pack("<I", masked_crc32c(packed))


def record(data):
    return head(len(data)) + data + struct.pack("<I", masked_crc32c(data))


def event(step, *values):
    summary = Summary(value=values)
    return record(Event(wall_time=1.5, step=step, summary=summary).SerializeToString())


def scalars(step, values):
    return b"".join(
        event(step, Summary.Value(tag=tag, simple_value=value)) for tag, value in values.items()
    )


def read(kind, data, piece=None):
    """Each piece goes to a new reader that has only what the last one saved."""
    reader, rows = kind(), []
    for start in range(0, len(data), piece or len(data)):
        rows += reader.feed(data[start : start + (piece or len(data))])
        reader = kind.restored(json.loads(json.dumps(reader.saved())))
    rows += reader.finish()
    plain = [
        (step, {name: None if value != value else value for name, value in values.items()})
        for step, values in rows
    ]
    return plain, {flaw.removeprefix("left out "): n for flaw, n in reader.flaws.items()}
