"""Masks the secrets in texts that are about to leave this PC, in time linear in their length.

A secret is known by the name that it is given, by its place in a URL, or by its shape. Once
learnt, it is masked wherever else it stands. In doubt, too much is masked.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import quote, unquote

MASK = "•••"

Span = tuple[int, int]

_SHORTEST = 4  # a shorter value is masked only where it is named
_WORD_LIKE = 8  # a shorter one is not looked for inside words
_PIECE = 12  # so much of a longer one gives it away, even in a line that was cut or wrapped

_TELLING = re.compile(
    r"[a-z]*(password|passwd|passphrase|secret|token|apikey|credential|webhook)"
    r"|secrets|credentials|passwords|authorization|pass|pwd|pw|cookie|dsn"
)
_AMBIGUOUS = re.compile(r"(access|auth|licen[sc]e|private|secret)?key|auth|signature|sig")
_QUALIFIERS = frozenset({"api", "access", "auth", "licence", "license", "private"})
_ABOUT_ONE = re.compile(
    r"file|path|dir|folder|error|exception|count|length|size|timeout|type|name|sock"
)
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")

# Each pattern begins only where its run of characters does, and never gives any back.
_NAME = re.compile(r"(?<![\w.-])[\w.-]++")
_ASSIGNS = re.compile(r"""\\?["']?\]?[ \t]*+(?::=|=>?+(?!=)|:(?!:))[ \t]*+""")
_FOLLOWS_OPTION = re.compile(r"""["'](?:\s*+,\s*+(?:#[^\n]{0,200}+\s*+)?|[ \t]++)|[ \t]++(?!-)""")
# `(?!)` never matches. Without it, Python before 3.11.5 takes a closing quote into the value.
_VALUE = re.compile(
    r"""(?isx) (?:[bru](?=["']))?
    (?: \"{3} (.*?) (?:\"{3}|\Z) | '{3} (.*?) (?:'{3}|\Z)
      | \\" ((?:[^\\\n]|\\[^"\n])*+) | " ((?:[^"\\\n]|\\.)*+) | ' ([^'\n]*+)
      | (?:(?:bearer|basic|token)[ ]++)? ((?:[^\s"']|["'](?=\w)|(?!))++) )"""
)
_BARE = 6  # the group of a value that has no quotes
_QUERY_VALUE = re.compile(r"""([^\s"'&#]++)""")
_USER_INFO = re.compile(r"""://([^\s/:@"']*+)(?::([^\s/"']++)|@)""")
_SHAPES = re.compile(
    r"""(?sx)
      -----BEGIN[ A-Z]{0,30}PRIVATE[ ]KEY[ A-Z]{0,10}----- (.*?) (?:-----END|\Z)
    | (?<![\w-]) (
          (?:gh[pousr]_|github_pat_|glpat-|hf_|sk-|[sr]k_(?:live|test)_|xox[a-z]-|xapp-|pypi-|npm_
            |wandb_v1_|AIza|ya29\.|tskey-|dop_v1_) [\w-]{20,}+
        | A[KS]IA[A-Z0-9]{16}
        | eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+ )
    | (?<!\d) (\d{8,10}:AA[\w-]{30,}+)
    | \b[Bb]earer[ ] ([\w.~+/=-]{12,}+)
    | (?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks|hc-ping\.com)/ ([\w/-]++)
    | \b(?:discord|slack|tgram|pbul|pover|ntfys?|gotifys?|msteams):// ([^\s"']++)
    | (?:wandb[ .]login[ (](?:key=)?["']?) ([0-9a-f]{40})
    """
)
_OF_OUR_LENGTH = re.compile(r"(?a)(?<![\w-])[\w-]{32}(?:[\w-]{11})?(?![\w-])")
_HOME = re.compile(
    r"""(?ix) (?: \b[a-z]:[\\/]{1,4}users[\\/]{1,4} | (?<![\w.])/(?:home|(?-i:Users))/ )
    ( [^\\/\s"':]++ (?:(?:[ ][^\\/\s"':]++){1,2}(?=[\\/]))? )"""
)
_BEGINNING = re.compile(r"(?<![^\W_])\S")
_NO_SECRET = re.compile(r"(?i)true|false|none|null|\{\w*\}|\$\{?\w+\}?|%\w+%|[*•]*")
_PATH = re.compile(r"(~|[A-Za-z]:)[\\/]|/(home|root|etc|usr|var|run|tmp|opt)/")
# As in a traceback's `token = read_token()` and `password=password`.
_CODE = re.compile(r"[A-Za-z_][\w.]*+[(\[]|(self|args|config|os)\.|(password|token|api_key)\Z")


class Digests(NamedTuple):
    """Enough to recognise some secrets where they stand whole, and not to read them."""

    salt: str
    lengths: dict[str, int]  # of each secret, by its digest

    def places_in(self, text: str) -> Iterator[Span]:
        lengths = set(self.lengths.values())
        for found in _BEGINNING.finditer(text):
            for end in (found.start() + length for length in lengths):
                is_whole = end <= len(text) and not text[end : end + 1].isalnum()
                if is_whole and _digest(self.salt, text[found.start() : end]) in self.lengths:
                    yield found.start(), end


class Secrets:
    """Show it every text first, and then have it mask each."""

    def __init__(self) -> None:
        self._pieces: set[str] = set()
        self._lengths: dict[str, set[int]] = {}  # of the pieces, by how they begin
        self._wholes: set[str] = set()
        self._digests: list[Digests] = []

    def digests(self, salt: str) -> Digests:
        return Digests(salt, {_digest(salt, each): len(each) for each in self._wholes})

    def learn_digests(self, digests: Iterable[Digests]) -> None:
        self._digests += digests

    def learn(self, text: str) -> None:
        for start, end in _found(text):
            if not _CODE.match(text, start, end):
                self._add(text[start:end])

    def learn_settings(self, settings: object, name: str = "") -> None:
        """From an environment, or from a parsed file with its tables and commands."""
        if isinstance(settings, Mapping):
            for key, value in settings.items():
                self.learn_settings(value, str(key))
        elif isinstance(settings, list):
            for before, each in pairwise(["", *settings]):
                is_option = isinstance(before, str) and before.startswith("-") and "=" not in before
                self.learn_settings(each, before if is_option else name)
        elif isinstance(settings, str | int):
            self.learn(text := str(settings))
            if (least := _least_length(name)) and len(text) >= least:
                self._add(text)

    def mask(self, text: str) -> str:
        """The name of a home folder goes too, but only in paths: it may be an everyday word."""
        homes = (found.span(1) for found in _HOME.finditer(text))
        parts, shown = [], 0
        for start, end in _joined([*_found(text), *self._known(text), *homes]):
            parts += [text[shown:start], MASK]
            shown = end
        return "".join([*parts, text[shown:]])

    def _add(self, secret: str) -> None:
        """It is also known as a URL and as Python or JSON would spell it."""
        if len(secret) < _SHORTEST or _NO_SECRET.fullmatch(secret) or _PATH.match(secret):
            return
        escaped = secret.replace("\\", "\\\\").replace('"', '\\"')
        for form in {secret, escaped, unquote(secret), quote(secret, safe="", errors="replace")}:
            self._wholes.add(form)
            for start in range(max(1, len(form) - _PIECE + 1)):
                if len(piece := form[start : start + _PIECE]) >= _SHORTEST:
                    self._pieces.add(piece)
                    self._lengths.setdefault(piece[:_SHORTEST], set()).add(len(piece))

    def _known(self, text: str) -> Iterator[Span]:
        for digests in self._digests:
            yield from digests.places_in(text)
        lengths = self._lengths
        for start in range(len(text) - _SHORTEST + 1) if lengths else ():
            for length in lengths.get(text[start : start + _SHORTEST], ()):
                end = start + length
                if end <= len(text) and text[start:end] in self._pieces:
                    neighbours = text[start - 1 : start] + text[end : end + 1]
                    if length >= _WORD_LIKE or not any(map(str.isalnum, neighbours)):
                        yield start, end


def _digest(salt: str, secret: str) -> str:
    return hashlib.blake2b((salt + secret).encode(errors="replace"), digest_size=8).hexdigest()


def _found(text: str) -> Iterator[Span]:
    yield from _named(text)
    yield from _in_urls(text)
    for found in _SHAPES.finditer(text):
        yield found.span(found.lastindex or 0)
    for found in _OF_OUR_LENGTH.finditer(text):
        if _looks_random(found[0]):
            yield found.span()


def _named(text: str) -> Iterator[Span]:
    """The values in `NAME=value`, `"name": "value"`, `--name value` and `?name=value`."""
    position = 0
    while name := _NAME.search(text, position):
        position = name.end()
        link = _ASSIGNS.match(text, position)
        if not link and name[0].startswith("-"):
            link = _FOLLOWS_OPTION.match(text, position)
        if not link or not (least := _least_length(name[0])):
            continue
        in_query = text[name.start() - 1 : name.start()] in ("?", "&")
        if not (value := (_QUERY_VALUE if in_query else _VALUE).match(text, link.end())):
            continue
        start, end = value.span(value.lastindex or 0)
        if value.lastindex == _BARE:
            end = start + len(text[start:end].rstrip(",;)]}"))
        position = value.end()
        if end - start >= least and not _NO_SECRET.fullmatch(text, start, end):
            yield start, end


def _least_length(name: str) -> int | None:
    """From which length a value of that name is a secret. `JUMP_KEY = "space"` is none."""
    words = [word.lower() for word in _WORDS.findall(name)]
    if name == "RLFLEET_REPORT_ADDRESS":
        return 1
    if not words or name == "PWD" or _ABOUT_ONE.fullmatch(words[-1]):
        return None
    if any(map(_TELLING.fullmatch, words)):
        return 1
    if any(first in _QUALIFIERS and second == "key" for first, second in pairwise(words)):
        return 1
    return _WORD_LIKE if _AMBIGUOUS.fullmatch(words[-1]) else None


def _in_urls(text: str) -> Iterator[Span]:
    """A password, which may itself have an @, or a token that stands in the user's place."""
    for found in _USER_INFO.finditer(text):
        if found[2] is None:
            if len(found[1]) >= _PIECE:
                yield found.span(1)
        elif (length := found[2].rfind("@")) >= 0:
            yield found.start(2), found.start(2) + length
            if len(found[1]) >= 2 * _PIECE:
                yield found.span(1)


def _looks_random(word: str) -> bool:
    """RL Fleet's tokens change between capitals, small letters and digits more than a name does."""
    kinds = [(each.isupper(), each.islower()) for each in word if each.isalnum()]
    changes = sum(one != other for one, other in pairwise(kinds))
    capitals = sum(upper for upper, _ in kinds)
    return changes >= 0.4 * len(word) and capitals >= 0.15 * len(word)


def _joined(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        elif end > start:
            joined.append((start, end))
    return joined
