"""Who an agent is, and how it finds and knows its controller."""

from __future__ import annotations

import hashlib
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..fields import build
from ..files import read_json, write_json
from ..system.private_folders import make_private_folder

FILE_NAME = "enrolment.json"

_VERSION = 1


@dataclass(frozen=True)
class Enrolment:
    host: str
    token: str
    address: str
    port: int
    fingerprint: str  # SHA-256 of the controller's certificate
    controller_folder: str | None = None  # only on the controller's own host, to restart it
    other_addresses: list[str] = field(default_factory=list)  # of the same PC, tried as well
    firewall_advice: str = ""  # only the PC knows its subnets and its programs

    def save(self, folder: Path, in_place: bool = False) -> None:
        make_private_folder(folder)
        write_json(folder / FILE_NAME, _VERSION, asdict(self), in_place=in_place)

    @classmethod
    def load(cls, folder: Path) -> Enrolment | None:
        data = read_json(folder / FILE_NAME, _VERSION)
        return build(cls, data) if data else None


def fingerprint(secret_or_certificate: bytes) -> str:
    return hashlib.sha256(secret_or_certificate).hexdigest()
