"""Chooses the files of the packages that RL Fleet depends on, out of those that are installed."""

import re
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from . import project, qt
from .project import BuildError

_UNUSED = re.compile(
    r"^(\.\.|bin)/|(^|/)(__pycache__|tests)/|\.(pyi|pxd|pyx|pxi|c|h|cpp|lib|pth|whl)$"
)
_REMEDY = "docs/contributing.md#the-windows-build says how to install what the build needs."


def pinned(name: str) -> metadata.Distribution:
    """Raises BuildError unless the very version that is tested is installed."""
    try:
        distribution = metadata.distribution(name)
    except metadata.PackageNotFoundError:
        raise BuildError(f"{name} is not installed. {_REMEDY}") from None
    pin = project.pins().get(canonicalize_name(name))
    if distribution.version != pin:
        raise BuildError(f"{name} is {distribution.version}, but its pin is {pin}. {_REMEDY}")
    return distribution


def distributions(requirements: Iterable[Requirement]) -> list[metadata.Distribution]:
    """With all that they bring with them on this system."""
    found: dict[str, metadata.Distribution] = {}
    seen: set[tuple[str, str]] = set()
    unread = list(requirements)
    while unread:
        requirement = unread.pop()
        name = canonicalize_name(requirement.name)
        for extra in {"", *requirement.extras}:
            if (name, extra) not in seen:
                seen.add((name, extra))
                found[name] = pinned(name)
                further = map(Requirement, found[name].requires or [])
                unread += (
                    r for r in further if not r.marker or r.marker.evaluate({"extra": extra})
                )
    return [found[name] for name in sorted(found)]


def files(shipped: Iterable[metadata.Distribution]) -> dict[str, Path]:
    """By their places in the runtime's folder."""
    chosen = qt.without_unused_parts(dict(pair for each in shipped for pair in _files_of(each)))
    return {f"{project.SITE}/{place}": file for place, file in chosen.items()}


def _files_of(distribution: metadata.Distribution) -> Iterator[tuple[str, Path]]:
    if not (listed := distribution.files):
        raise BuildError(f"{distribution.name} has no list of its files. Install it with pip.")
    for file in listed:
        if not _UNUSED.search(file.as_posix()):
            yield file.as_posix(), Path(file.locate())
