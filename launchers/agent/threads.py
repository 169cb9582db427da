"""Does blocking work on a thread, since a slow disk or a share must not hold up the loop."""

from __future__ import annotations

import asyncio
import threading
from concurrent.futures import Future
from typing import Callable, TypeVar

T = TypeVar("T")


def off_loop(work: Callable[..., T], *arguments: object) -> asyncio.Future[T]:
    """In the loop's pool."""
    return asyncio.get_running_loop().run_in_executor(None, work, *arguments)


def in_background(work: Callable[..., T], *arguments: object) -> Future[T]:
    """On a thread that can be abandoned, for work that may never end and would use up a pool."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()  # so that a waiter's cancellation loses no result

    def run() -> None:
        try:
            future.set_result(work(*arguments))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
