"""What the server answers: steps, health, and refusals, of which it logs a few."""

import contextlib
import sys
import time
from collections.abc import Callable
from typing import Any

from ...client.wire import STEP_PATH
from ..play import Refusal, Step
from ..settings import Settings
from . import http, protocol
from .access import Access
from .experience import Experience
from .http import Answer, Head, Request

_HEALTH_PATHS = ("/", "/health")
_LOG_BURST = 5  # lines
_LOG_INTERVAL = 60.0  # seconds for each line after those
_LOG_WIDTH = 500


class Routes:
    """`learner` gives its part of /health."""

    def __init__(
        self,
        settings: Settings,
        access: Access,
        experience: Experience,
        learner: Callable[[], dict[str, Any]],
    ) -> None:
        self._settings = settings
        self._access = access
        self._experience = experience
        self._learner = learner
        self._body_limit = protocol.body_limit(settings)
        self._log = RefusalLog()

    def body_length(self, head: Head) -> int:
        if head.method in ("GET", "HEAD"):
            if head.target.partition("?")[0] not in _HEALTH_PATHS:
                raise _unknown_path()
            return 0
        if head.method != "POST":
            raise Refusal(None, f"this server takes GET, HEAD and POST, not {head.method:.20}", 501)
        if head.target == "/" and not head.content_type:  # as RLlib's client asks
            raise Refusal(
                None,
                "this looks like RLlib's own PolicyClient, which sends pickles, and this server"
                " reads none. Change the import to: from rlfleet.client import PolicyClient",
                404,
            )
        if not self._access.admits(head.authorization):
            raise Refusal(
                None,
                "this server listens on the network, so a step needs its run's token, which the"
                " fleet's processes have in RLFLEET_SERVER_TOKEN. Call PolicyClient() with no"
                " address or with token=, or send the header Authorization: Bearer TOKEN",
                401,
            )
        if head.target != STEP_PATH:
            raise _unknown_path()
        # A web page can post other types to loopback without the browser asking us first.
        if head.content_type not in protocol.CONTENT_TYPES:
            raise Refusal(None, f"Content-Type must be {' or '.join(protocol.CONTENT_TYPES)}", 415)
        if head.length is None:
            raise Refusal(None, "Content-Length must give the size of the body", 411)
        if head.length > self._body_limit:
            spaces = {str(each.observation_space): 0 for each in self._settings.policies.values()}
            raise Refusal(
                "observation",
                f"the request has {head.length:,} bytes, but {self._body_limit:,} are enough for"
                f" an observation from {' or '.join(spaces)}",
                413,
            )
        return head.length

    def answer(self, requests: list[Request]) -> list[Answer]:
        answers: dict[int, Answer] = {}
        steps: dict[int, Step] = {}
        for place, request in enumerate(requests):
            if request.head.method != "POST":
                answers[place] = self._health()
            elif isinstance(parsed := request.parsed or self._parse(request), Refusal):
                answers[place] = self.refuse(parsed, request.peer)
            else:
                steps[place] = parsed
        outcomes = self._experience.take_steps([*steps.values()])
        for (place, step), outcome in zip(steps.items(), outcomes, strict=True):
            head, _, peer, _ = requests[place]
            if isinstance(outcome, Refusal):
                answers[place] = self.refuse(outcome, peer)
            else:
                body = protocol.answer(step, outcome, head.content_type, self._settings)
                answers[place] = Answer(200, head.content_type, body)
        return [answers[place] for place in range(len(requests))]

    def refuse(self, refusal: Refusal, peer: str) -> Answer:
        self._log.add(refusal, peer)
        error = {"field": refusal.field, "message": str(refusal)}
        return http.in_json(refusal.status, {"error": error})

    def _parse(self, request: Request) -> Step | Refusal:
        try:
            return protocol.parse_step(request.body, request.head.content_type, self._settings)
        except Refusal as refusal:
            return refusal.with_traceback(None)  # whose frames hold all that was parsed

    def _health(self) -> Answer:
        totals = self._experience.totals()
        health = {
            "protocol": protocol.VERSION,
            "steps": totals.steps,
            "open_episodes": totals.open_episodes,
            "skipped_steps": totals.skipped_steps,
            "refused_requests": self._log.count,
            "learner": self._learner(),
        }
        return http.in_json(200, health)


class RefusalLog:
    """A client may swallow its errors, so they are shown here too, but never enough to drown it."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.count = 0
        self._clock = clock
        self._told = 0
        self._clear_at = clock()  # when the lines so far are no longer held against new ones

    def add(self, refusal: Refusal, peer: str) -> None:
        self.count += 1
        now = self._clock()
        if self._clear_at - now > (_LOG_BURST - 1) * _LOG_INTERVAL:
            return
        self._clear_at = max(self._clear_at, now) + _LOG_INTERVAL
        untold, self._told = self.count - 1 - self._told, self.count
        # It may quote the client, who must not be able to begin a line of the log.
        reason = "".join(each if " " <= each <= "~" else "?" for each in str(refusal)[:_LOG_WIDTH])
        others = f" (and {untold:,} others since the last such line)" if untold else ""
        with contextlib.suppress(OSError):  # or on a full disk, a bad step would end the server
            print(f"Refused a request from {peer}{others}: {reason}", file=sys.stderr, flush=True)


def _unknown_path() -> Refusal:
    return Refusal(
        None,
        f"this server speaks version {protocol.VERSION} of RL Fleet's protocol: POST"
        f" {STEP_PATH} and GET /health. Use a PolicyClient from the same release of rlfleet",
        404,
    )
