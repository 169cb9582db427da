"""What the tables of a fleet file have in common: strictness, value types and shared keys."""

import re
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from ..plan import LOCAL
from . import command_line

Key = tuple[str | int, ...]  # the way to a value, such as ("clients", "game", "command", 0)

NAMED = ("clients", "hosts", "policies")  # the tables whose keys are names of the user's choice
COMMAND_HELP = "The program and its arguments, as a list or as one string."
HEALTH_WORDS = ("http", "tcp", "none")
A_YEAR = 365 * 24 * 3600  # timers overflow on far larger numbers
_MAX_NAME = 64
_MAX_FOLLOWED = 20
_DEVICE_NAME = re.compile(r"(con|prn|aux|nul|(com|lpt)[0-9¹²³])(\..*)?", re.IGNORECASE)


class Table(BaseModel):
    """A table of the fleet file. A validator's ValueError is shown to the user as it is."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


def folder_name(name: str) -> str:
    """Groups and hosts name processes, and so log folders, which Windows is strict about."""
    if not re.fullmatch(r"\w([\w. -]*[\w-])?", name) or len(name) > _MAX_NAME:
        raise ValueError(
            f'"{name[:_MAX_NAME]}" cannot name a folder of logs. Use up to {_MAX_NAME} letters,'
            " digits, - and _, with dots or spaces only between them."
        )
    if _DEVICE_NAME.fullmatch(name):
        raise ValueError(f'Windows keeps the name "{name}" for a device. Choose another.')
    return name


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("This has a NUL character in it, which no program can be given.")
    return text


def _whole_number_as_text(value: Any) -> Any:
    # Not other numbers, whose spelling would be lost: 3.10 is not 3.1.
    return str(value) if type(value) is int else value


def _as_words(complaint: str) -> BeforeValidator:
    def split(value: Any) -> Any:
        if not isinstance(value, str | list):
            raise ValueError(complaint)
        return command_line.split(value) if isinstance(value, str) else value

    return BeforeValidator(split)


def _with_program(words: list[str]) -> list[str]:
    if not words or not words[0].strip():
        raise ValueError('The command is empty. Name a program, as in "python train.py".')
    return words


def _variable_name(name: str) -> str:
    if not name or "=" in name or "\0" in name:
        raise ValueError("The name of an environment variable cannot be empty or have = in it.")
    return name


def _health(value: str) -> str:
    if value.lower() in HEALTH_WORDS:
        return value.lower()
    sample = value.replace("{server_url}", "http://host:1").replace("{port}", "1")
    try:
        parts = urlsplit(sample)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return value
    except ValueError:
        pass
    raise ValueError(
        f'"{value[:60]}" is not "http", "tcp", "none", or a URL such as "{{server_url}}/health".'
    )


Name = Annotated[str, AfterValidator(folder_name)]
Text = Annotated[str, Field(min_length=1), AfterValidator(_without_nul)]
Word = Annotated[str, BeforeValidator(_whole_number_as_text), AfterValidator(_without_nul)]
Command = Annotated[
    list[Word],
    _as_words('A command is a string or a list, such as "python train.py".'),
    AfterValidator(_with_program),
]
Arguments = Annotated[
    list[Word], _as_words('Arguments are a string or a list, such as "--seed 1".')
]
Variables = dict[Annotated[str, AfterValidator(_variable_name)], Word]
Seconds = Annotated[float, Field(gt=0, le=A_YEAR)]


class ProcessTable(Table):
    """The keys that the server and every client group take."""

    python: Text | None = Field(
        default=None,
        description="An interpreter, a venv, or a conda environment (its folder or its name) to"
        " activate for the process.",
    )
    cwd: Text | None = Field(
        default=None,
        title="Working folder",
        description="The folder to run in. If absent, the fleet file's folder, from which a"
        " relative path also counts. On another host, that is a copy of the folder.",
    )
    env: Variables = Field(
        default={},
        title="Variables",
        description="Environment variables to set, on top of your own.",
    )
    heartbeat_timeout: Seconds | None = Field(
        default=None,
        description="Seconds without a heartbeat after which the process is hung. If absent, one"
        " that never sent a heartbeat is not judged, and another gets ten minutes or ten times its"
        " longest healthy gap, whichever is longer.",
    )
    stop_timeout: float = Field(
        default=10,
        ge=0,
        le=A_YEAR,
        description="Seconds between asking the process to stop (Ctrl+C) and killing it.",
    )
    follow: list[Text] = Field(
        default=[],
        max_length=_MAX_FOLLOWED,
        title="Followed files",
        description="Files whose new lines join the process's log, such as Unity's `Player.log`."
        " See [Followed files](#followed-files).",
    )
    hook: bool = Field(
        default=True,
        description="Whether [the hook](own-scripts.md#the-hook) is put into the process,"
        " if that is Python.",
    )


class ServerTable(ProcessTable):
    """The keys of `[server]` that every kind takes. A kind adds its own in a subclass."""

    kind: str = Field(default="command", description="What sort of server this is.")
    host: Name = Field(default=LOCAL, description="The host to run on. `local` is this PC.")
    tunnel: bool = Field(
        default=False,
        description="Whether clients on other hosts reach the server through their agents' links."
        " The server then stays on loopback, and needs no firewall rule.",
    )
    port: int | None = Field(
        default=None,
        ge=1,
        le=65535,
        description="The port that the server listens on. If absent, a free one is picked,"
        " provided that the server is told it through a placeholder.",
    )
    results: Text | None = Field(
        default=None,
        title="Results folder",
        description="A folder in which the server writes Tune's results or TensorBoard's event"
        " files, which are then [its curves](own-scripts/curves.md). A relative path"
        " counts from `cwd`.",
    )
    health: Annotated[str, AfterValidator(_health)] | None = Field(
        default=None,
        title="Health probe",
        description='How to ask whether the server is healthy: `"tcp"`, `"http"`, `"none"` or a'
        ' URL. If absent, the kind\'s own way; for a command, `"tcp"` where the port is known.',
    )
    health_interval: Seconds = Field(default=2, description="Seconds between health probes.")
    health_timeout: Seconds = Field(default=5, description="Seconds that a probe may take.")
    health_misses: int = Field(
        default=3, ge=1, description="How many probes in a row must fail for the server to be hung."
    )
