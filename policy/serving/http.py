"""As much of HTTP/1.1 as steps and health need, without I/O."""

import functools
import json
import re
from http import HTTPStatus
from typing import NamedTuple

from ...client.wire import JSON
from ..play import Refusal, Step

CONTINUE = b"HTTP/1.1 100 Continue\r\n\r\n"
HEAD_END = re.compile(rb"\n\r?\n")

_MOST_HEADERS = 100
_REQUEST_LINE = re.compile(r"([!-~]+) +([!-~]+) +HTTP/([0-9])\.([0-9]) *")
_HEADER_NAME = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
_STATUS_LINES = {
    status.value: f"HTTP/1.1 {status.value} {status.phrase}\r\n".encode() for status in HTTPStatus
}


class Head(NamedTuple):
    """A request but for its body."""

    method: str
    target: str
    content_type: str
    length: int | None  # None unless Content-Length alone gives it
    has_body: bool
    authorization: str
    keeps_alive: bool
    expects_continue: bool


class Request(NamedTuple):
    head: Head
    body: bytes
    peer: str
    parsed: Step | Refusal | None = None  # a long body is, before it is answered


class Answer(NamedTuple):
    status: int
    content_type: str
    body: bytes


@functools.lru_cache(maxsize=128)  # clients send the same few again and again
def parse_head(data: bytes) -> Head:
    first, *lines = (line.removesuffix("\r") for line in data.decode("latin-1").strip().split("\n"))
    if not (request := _REQUEST_LINE.fullmatch(first)):
        raise Refusal(None, "Bad request line: this is not HTTP/1.1")
    method, target, major, minor = request.groups()
    if major != "1":
        raise Refusal(None, f"this server speaks HTTP/1.1, not HTTP/{major}.{minor}", 505)
    if len(lines) > _MOST_HEADERS:
        raise Refusal(None, f"the request has more than {_MOST_HEADERS} headers", 431)
    headers: dict[str, str] = {}
    for line in lines:
        name, colon, value = line.partition(":")
        if not (colon and _HEADER_NAME.fullmatch(name)):
            raise Refusal(None, "Bad header: each must be one line of the form Name: value")
        name, value = name.lower(), value.strip()
        if headers.setdefault(name, value) != value and name == "content-length":
            raise Refusal(None, "Content-Length is given twice, with two values")
    length, chunked = headers.get("content-length", ""), "transfer-encoding" in headers
    is_number = length.isascii() and length.isdigit() and len(length) < 20
    connection = headers.get("connection", "").lower()
    return Head(
        method=method,
        target=target,
        content_type=headers.get("content-type", "").partition(";")[0].strip().lower(),
        length=int(length) if is_number and not chunked else None,
        has_body=chunked or length not in ("", "0"),
        authorization=headers.get("authorization", ""),
        keeps_alive="close" not in connection and (minor != "0" or "keep-alive" in connection),
        expects_continue=minor != "0" and headers.get("expect", "").lower() == "100-continue",
    )


def overlong(start: bytes, limit: int) -> Refusal:
    """For a head that has not ended within its limit."""
    if b"\n" in start[:limit]:
        return Refusal(None, f"the request's headers have more than {limit:,} bytes", 431)
    return Refusal(None, f"this is not HTTP: its first line has more than {limit:,} bytes", 414)


def in_json(status: int, content: object) -> Answer:
    return Answer(status, JSON, json.dumps(content, separators=(",", ":")).encode())


def render(answer: Answer, head: Head | None, closing: bool) -> bytes:
    return b"%bContent-Type: %b\r\nContent-Length: %d\r\n%b%b\r\n%b" % (
        _STATUS_LINES[answer.status],
        answer.content_type.encode(),
        len(answer.body),
        b"WWW-Authenticate: Bearer\r\n" if answer.status == 401 else b"",
        b"Connection: close\r\n" if closing else b"",
        b"" if head and head.method == "HEAD" else answer.body,
    )
