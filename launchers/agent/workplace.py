"""A fleet's folders on this host, and what a launch means in them."""

from __future__ import annotations

import asyncio
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Callable

from .files import read_json, write_json
from .placeholders import filled, used_in
from .statement import Launch, RunOrder
from .wire.contact import Contact
from .wire.link import LinkError

if TYPE_CHECKING:
    from .copies.mirror import Mirror

VERSION = 1
_RETRY_PAUSE = 5.0


class Workplace:
    def __init__(self, agent_folder: Path, fleet: str, contact: Contact) -> None:
        self._copy = agent_folder / "fleets" / fleet
        self._mirror: Mirror | None = None
        self._results = agent_folder / "results"
        self._set_aside = agent_folder / "set-aside" / f"{fleet}.json"
        self._contact = contact
        self._turn = asyncio.Lock()

    async def copy(
        self, order: RunOrder, run_folder: Path, ordered: bool, on_blocked: Callable[[str], None]
    ) -> str:
        """Return, with a note of what changed, once the copy is fit for an attempt.

        Only Start and Restart take in edits. Any other attempt runs what its run has copied, so
        neither an outage nor a half-made edit can keep a client down at night.
        """
        from .copies.mirror import Mirror, MirrorError  # the PC's own agent stays smaller without

        self._mirror = self._mirror or Mirror(self._copy)
        mark = run_folder / "copy.json"

        def is_fit() -> bool:
            copied = read_json(mark, VERSION)
            return copied is not None and (not ordered or copied["edition"] >= order.edition)

        while not is_fit():
            if not self._contact.is_made:
                on_blocked("waiting for the controller, to copy the fleet's folder")
            try:
                async with self._turn:
                    if is_fit():
                        break
                    note = await self._mirror.refresh(await self._contact.link(), order.run)
                    with suppress(OSError):
                        write_json(mark, VERSION, {"edition": order.edition})
                    return note
            except LinkError:
                await asyncio.sleep(0)
            except MirrorError as error:
                on_blocked(f"the fleet's folder cannot be copied. {error}")
                await asyncio.sleep(_RETRY_PAUSE)
        return ""

    def localise(self, launch: Launch, order: RunOrder, server: tuple[str, int | None]) -> Launch:
        """Fill in what only this host knows. `server` is as it is reached from here."""
        launch = replace(launch, fresh=bool(order.fresh), set_aside=str(self._set_aside))
        if not launch.unfilled:
            return launch
        address, port = server
        folders = {
            "run_dir": self._results / order.run_dir,
            "checkpoint_dir": self._results / order.checkpoint_dir,
        }
        values = {"server_host": address, **{name: str(path) for name, path in folders.items()}}
        if port:
            host = f"[{address}]" if ":" in address else address
            values.update(port=str(port), server_url=f"http://{host}:{port}")
        texts = (*launch.command, *launch.before_restart, *launch.env.values(), launch.cwd)
        for name in folders.keys() & {name for text in texts for name in used_in(text)}:
            with suppress(OSError):
                folders[name].mkdir(parents=True, exist_ok=True)
        launch = filled(launch, values)
        cwd = os.path.expanduser(launch.cwd)
        return replace(launch, cwd=str(self._copy / cwd) if launch.in_copy else cwd)
