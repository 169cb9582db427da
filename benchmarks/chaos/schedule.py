"""Draws the faults of a run from its seed."""

import random
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

PC, WINDOWS = "pc", "windows"
LINUX = ("vm1", "vm2")
VMS = (*LINUX, WINDOWS)
EVERYWHERE = (PC, *VMS)

BRIEF, LONG = 2, 12  # seconds: well within every time-out, and well past the link's 8 s
SPELL = 4  # seconds of a full disk or of packet loss
JUMPS = (-86400, -3600, -90, 90, 3600, 86400)

Deed = Literal["kill", "freeze", "partition", "packet loss", "full disk", "clock jump", "flood"]


@dataclass(frozen=True)
class Fault:
    deed: Deed
    role: str  # of the process that it strikes, if it strikes one
    host: str
    seconds: int | None = 0  # for which it is kept up; None until RL Fleet ends the process
    jump: int = 0
    siege: "Fault | None" = None  # a full disk or a partition, in the midst of which it comes

    @property
    def kind(self) -> str:
        if self.siege:
            return f"{self.deed} {self.role} during a {self.siege.deed}"
        lasting = "for good" if self.seconds is None else f"for {self.seconds} s"
        return " ".join(filter(None, (self.deed, self.role, "" if self.seconds == 0 else lasting)))

    @property
    def ends_a_daemon(self) -> bool:
        is_fatal = self.deed == "kill" or self.seconds is None
        return is_fatal and self.role in ("agent", "controller", "window")

    @property
    def costs_lines(self) -> bool:
        return self.deed == "full disk" or (self.deed, self.role) == ("kill", "agent")

    @property
    def parts(self) -> list["Fault"]:
        return [self.siege, replace(self, siege=None)] if self.siege else [self]

    def __str__(self) -> str:
        if self.siege:
            return f"{self.parts[1]} during a {self.siege.deed} on {self.siege.host}"
        return f"{self.kind} on {self.host}" + (f" by {self.jump:+} s" if self.jump else "")


class Blow(NamedTuple):
    """A fault, and perhaps a second one that is kept up until the fleet is over the first."""

    main: Fault
    side: Fault | None

    @property
    def faults(self) -> list[Fault]:
        return [fault for fault in self if fault]


class _Kind(NamedTuple):
    weight: int
    deed: Deed
    role: str
    hosts: tuple[str, ...]
    seconds: int | None = 0
    siege: Deed | None = None


# A run takes each once, in this order, before it draws any by weight.
_KINDS = (
    _Kind(18, "kill", "client", VMS),
    _Kind(4, "kill", "server", (PC,)),
    _Kind(8, "kill", "agent", VMS),
    _Kind(7, "kill", "controller", (PC,)),
    _Kind(5, "freeze", "client", VMS, None),
    _Kind(2, "freeze", "server", (PC,), None),
    _Kind(7, "freeze", "agent", EVERYWHERE, LONG),
    _Kind(3, "freeze", "controller", (PC,), LONG),
    _Kind(6, "partition", "", EVERYWHERE, LONG),
    _Kind(11, "packet loss", "", EVERYWHERE, SPELL),
    _Kind(9, "full disk", "", EVERYWHERE, SPELL),
    _Kind(7, "clock jump", "", (PC,)),
    _Kind(7, "kill", "window", (PC,)),
    _Kind(9, "freeze", "window", (PC,)),
    _Kind(17, "flood", "", VMS),
    _Kind(7, "clock jump", "", (WINDOWS,)),
    _Kind(3, "kill", "client", LINUX, siege="full disk"),
    _Kind(2, "kill", "client", (WINDOWS,), siege="full disk"),
    _Kind(10, "clock jump", "", LINUX),
    _Kind(4, "kill", "agent", EVERYWHERE, siege="full disk"),
    _Kind(2, "kill", "controller", (PC,), siege="full disk"),
    _Kind(2, "kill", "server", (PC,), siege="full disk"),
    _Kind(4, "kill", "client", VMS, siege="partition"),
    _Kind(3, "kill", "agent", EVERYWHERE, siege="partition"),
    _Kind(2, "kill", "controller", (PC,), siege="partition"),
    _Kind(2, "kill", "server", (PC,), siege="partition"),
    _Kind(2, "kill", "server's child", (PC,)),
    _Kind(2, "kill", "agent", (PC,)),
    _Kind(8, "freeze", "client", VMS, BRIEF),
    _Kind(5, "freeze", "server", (PC,), BRIEF),
    _Kind(6, "freeze", "agent", EVERYWHERE, BRIEF),
    _Kind(4, "freeze", "controller", (PC,), BRIEF),
    _Kind(1, "freeze", "controller", (PC,), None),
    _Kind(8, "partition", "", EVERYWHERE, BRIEF),
)
FULL_RUN = 200
SHORT_RUN = 17  # one of each deed and of each role that can be struck, and one siege


def draw(seed: int, count: int) -> list[Blow]:
    chance = random.Random(seed)
    weights = [kind.weight for kind in _KINDS]
    kinds = [*_KINDS[:count], *chance.choices(_KINDS, weights, k=max(0, count - len(_KINDS)))]
    faults = [_one_of(kind, chance) for kind in kinds]
    chance.shuffle(faults)
    mains = [Blow(fault, None) for fault in faults if not _is_a_side(fault)]
    # Only a window that works replaces a frozen controller.
    free = [n for n, (main, _) in enumerate(mains) if main.kind != "freeze controller for good"]
    chance.shuffle(free)
    for fault in filter(_is_a_side, faults):
        if free:
            place = free.pop()
            mains[place] = Blow(mains[place].main, fault)
        else:
            mains.append(Blow(fault, None))
    return _with_a_spared_middle(mains, chance)


def _one_of(kind: _Kind, chance: random.Random) -> Fault:
    jump = chance.choice(JUMPS) if kind.deed == "clock jump" else 0
    host = chance.choice(kind.hosts)
    siege = _siege(kind.siege, host, chance) if kind.siege else None
    return Fault(kind.deed, kind.role, host, kind.seconds, jump, siege)


def _siege(deed: Deed, struck: str, chance: random.Random) -> Fault:
    """On a host that the struck one's recovery, or the news of it, depends on."""
    hosts = EVERYWHERE if (deed, struck) == ("partition", PC) else (struck, struck, PC)
    return Fault(deed, "", chance.choice(hosts), LONG if deed == "partition" else SPELL)


def _is_a_side(fault: Fault) -> bool:
    is_a_vms_clock = fault.deed == "clock jump" and fault.host != PC
    return fault.role == "window" or fault.deed == "flood" or is_a_vms_clock


def _with_a_spared_middle(blows: list[Blow], chance: random.Random) -> list[Blow]:
    """A leak would never show in daemons that are killed every few minutes."""
    mild = [blow for blow in blows if not any(fault.ends_a_daemon for fault in blow.faults)]
    fatal = [blow for blow in blows if any(fault.ends_a_daemon for fault in blow.faults)]
    middle, rest = mild[: len(blows) // 2], mild[len(blows) // 2 :] + fatal
    chance.shuffle(rest)
    return rest[: len(rest) // 2] + middle + rest[len(rest) // 2 :]
