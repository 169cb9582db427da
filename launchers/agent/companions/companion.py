"""An attempt of a companion, which lasts as long as its game does, wherever that runs."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Callable

from ..attempt import Attempt
from ..programs.program_names import is_generic
from ..statement import Launch, ReadyTest
from ..supervision import Trouble
from ..system import screen
from ..threads import off_loop
from ..trees.tree import Tree
from . import games
from .games import Game

if TYPE_CHECKING:
    from ....monitors.failures.catalogue import Catalogue
    from ..machine import Machine
    from ..process import Process


_LOOK_INTERVAL = 0.25
_SLOW_INTERVAL = 2.0  # for what takes a census
_SETTLING = 2.0  # a Steam game that is run directly exits, and has Steam start it anew
_HANDOVER = 10.0  # for a game to show up although its launcher ended with an error
_LAST_WORD = 1.0  # for a launcher to pass on its game's exit code
_KILL_TIME = 10.0


class CompanionAttempt(Attempt):
    """The game is in its tree, or was started outside it on its behalf, or is adopted."""

    def __init__(
        self, number: int, machine: Machine, catalogue: Catalogue, process: Process
    ) -> None:
        super().__init__(number, process.spec, machine, process.record, catalogue, process)
        assert process.spec.ready
        self._test = process.spec.ready
        self._supervision = process.supervision
        self._games = machine.games
        self._environment: dict[str, str] = {}
        self._game: Game | ReadyTest | None = None  # the test, if the game's pid is not told
        self._family: list[Game] = []  # of a game outside the tree
        self._earlier: set[Game] = set()  # who ran before the launch
        self._in_time: set[Game] | None = None  # who ran when the time to get ready was up
        self._is_launching = False
        self._loss: Trouble | None = None

    @property
    def pid(self) -> int | None:
        return self._game.pid if isinstance(self._game, Game) else super().pid

    @property
    def outsiders(self) -> list[int]:
        return [member.pid for member in self._family]

    @property
    def _is_adopted(self) -> bool:
        return self._supervision.standing.is_adopted

    @property
    def _has_crashed(self) -> bool:
        """Silence proves nothing of an adopted game, which was never told where to report."""
        hang = self._supervision.hang_being_ended
        return hang is not None and hang.trigger == "probe"

    @property
    def has_its_game(self) -> bool:
        """As of this moment, since a client may notice the game's death before we do."""
        return self._game.is_alive if isinstance(self._game, Game) else self._game is not None

    async def run(
        self,
        localise: Callable[[Launch], Launch],
        environment: dict[str, str],
        on_launch: Callable[[], None],
    ) -> Trouble | None:
        self._environment = {**environment, **localise(self._spec.launch).env}
        if self._test.window and (why := screen.why_blind(self._environment)):
            self._note(f"Attempt {self._number} could not start: {why}")
            return Trouble("exit", f"could not start: {why}", "code", fingerprint=why)
        try:
            if not await self._take_turn():
                return None
            if game := await self._look(tree_pids=[]):
                self._take(game, is_adopted=True)
                await self._keep()
                return self._loss
            self._earlier = await off_loop(games.everyone)
            trouble = await super().run(localise, environment, on_launch)
            return self.inquest.explained(self._loss) if self._loss else trouble
        finally:
            self._end_turn()
            if self._game:
                self._games.release(self._game)

    async def _see_through(self, tree: Tree) -> None:
        self._note(f"Waiting for {self._test}")
        if await self._find(tree):
            if self._is_adopted and self.pids():
                self._note("What `command` started is not needed, so it is killed")
                await tree.kill()  # or a crash of that second copy would count as the game's
            has_a_launcher = not tree.exit_code.done()
            await self._keep()
            if self._loss and has_a_launcher:
                await asyncio.wait([tree.exit_code], timeout=_LAST_WORD)
                if tree.exit_code.done() and tree.exit_code.result():
                    self._loss = None  # the exit code says more
        elif self._stop_asked.done():
            await self._end_what_loads()
        if self.pids():
            await self.evidence.taken()
            await self._ask_to_stop(tree)

    async def _take_turn(self) -> bool:
        turn = self._games.launching(self._test)
        if turn.locked():
            self._note("Waiting for another companion with the same ready test to get ready")
        while turn.locked():
            if not await self._pause(_LOOK_INTERVAL):
                return False
        self._is_launching = await turn.acquire()
        return True

    def _end_turn(self) -> None:
        if self._is_launching:
            self._is_launching = False
            self._games.launching(self._test).release()

    async def _find(self, tree: Tree) -> bool:
        """False if there is no game to wait for any more."""
        settling = 0.0 if self._test.window or self._test.port else _SETTLING
        waited = orphaned = 0.0  # in pauses, since the clock runs on while the PC sleeps
        seen, seen_since = None, 0.0
        while True:
            pids = self.pids()
            game = await self._look(pids)
            if game != seen:
                seen, seen_since = game, waited
            if game and (self._stop_asked.done() or waited - seen_since >= settling):
                is_ours = await self._is_our_doing(game)
                if not is_ours and self._stop_asked.done():
                    return False
                if game not in self._games.claimed:
                    self._take(game, is_adopted=not is_ours)
                    return True
            pause = min(_LOOK_INTERVAL + waited / 10, _SLOW_INTERVAL)
            has_failed = not (game or pids) and tree.exit_code.done() and tree.exit_code.result()
            orphaned = orphaned + pause if has_failed else 0.0
            if self._stop_asked.done() or orphaned > _HANDOVER:
                return False
            if waited > self._test.timeout and not game and self._in_time is None:
                self._in_time = await off_loop(games.everyone)
                self._owner.hung(await self._never_ready())
            await self._pause(pause)
            waited += pause

    async def _look(self, tree_pids: list[int]) -> Game | ReadyTest | None:
        passers = await self._passers(self._test)
        own = (game for game in passers.games if game.pid in tree_pids)
        free = filter(self._games.is_free, [*passers.games, *[self._test] * passers.nameless])
        return next(own, None) or next(free, None)

    async def _passers(self, test: ReadyTest) -> games.Passers:
        try:
            return await off_loop(games.passing, test, self._environment)
        except OSError:  # it tells nothing new
            return games.Passers([], nameless=self._game == test)

    async def _namesakes(self) -> list[Game]:
        """Who runs the game's program, ready or not, the oldest first."""
        name = self._test.process
        return (await self._passers(ReadyTest(name))).games if name and not is_generic(name) else []

    async def _is_our_doing(self, game: Game | ReadyTest) -> bool:
        """In doubt it is not, since what is ours gets ended."""
        pids = self.pids()
        if not isinstance(game, Game) or game.pid in pids:
            return True
        if game in self._earlier or (self._in_time is not None and game not in self._in_time):
            return False
        return not any(each.pid in pids for each in await self._namesakes())

    async def _end_what_loads(self) -> None:
        """Or Steam would not start a game anew that is stuck on its way up."""
        game = next(filter(self._games.is_free, await self._namesakes()), None)
        if game and await self._is_our_doing(game) and not self._games.has_a_rival(self._test):
            self._note(f"Ending the game, pid {game.pid}, which is not ready yet")
            self._family = [game]
            await self._end_family()

    async def _never_ready(self) -> Trouble:
        summary = f"was not ready in {self._test.timeout:g} s: there is no sign of {self._test}"
        advice = "Check the companion's ready test, or raise its `ready_timeout`."
        if taken := (await self._passers(self._test)).games:
            summary += f", but for pid {taken[0].pid}, which belongs to another process of a fleet"
            advice = "Can the game run twice on one host? If not, give its clients one companion."
        return Trouble("probe", summary, advice=advice, lasted=self._test.timeout)

    def _take(self, game: Game | ReadyTest, is_adopted: bool) -> None:
        self._game, self._supervision.standing.is_adopted = game, is_adopted
        self._games.claimed.add(game)
        where = f", pid {game.pid}" if isinstance(game, Game) else ""
        if isinstance(game, Game) and game.pid not in self.pids():
            self._family = [game]
            if not is_adopted:
                self._games.answer_for(game)
                where += ", which its launcher had another program start"
        self._note(f"Adopted the game that ran already{where}" if is_adopted else f"Ready{where}")
        self._end_turn()
        self._supervision.ready()

    async def _keep(self) -> None:
        """Until the game has ended or is to, and then end what is ours outside the tree."""
        game, counted_at = self._game, 0.0
        while self.has_its_game and await self._pause(_LOOK_INTERVAL):
            if time.monotonic() - counted_at < _SLOW_INTERVAL:
                continue
            counted_at = time.monotonic()
            if isinstance(game, Game) and self._family:
                self._family = await off_loop(game.family) or self._family
            elif game == self._test and not (await self._passers(self._test)).nameless:
                break
        if not self._stop_asked.done():
            self._loss = Trouble("exit", "ended" if isinstance(game, Game) else f"lost {game}")
            self._note("The game has ended")
            if not self._is_adopted:
                await self._end_family()
        elif not self._is_adopted or self._has_crashed:
            await self._end_family()
        else:
            self._note("The game is left running, since it was adopted")

    async def _end_family(self) -> None:
        if not self._family:
            return
        family = {*self._family, *await off_loop(self._family[0].family)}
        for end, patience in ((Game.interrupt, self._spec.stop_timeout), (Game.kill, _KILL_TIME)):
            for member in family:
                end(member)
            with suppress(asyncio.TimeoutError):
                await asyncio.wait_for(_all_gone(family), patience)
                return
        self._note("The game cannot be ended. Does it run as an administrator?")

    async def _pause(self, seconds: float) -> bool:
        """False once it is asked to stop."""
        await asyncio.wait([self._stop_asked], timeout=seconds)
        return not self._stop_asked.done()


async def _all_gone(family: set[Game]) -> None:
    while any(member.is_alive for member in family):
        await asyncio.sleep(_LOOK_INTERVAL / 5)
