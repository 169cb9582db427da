"""The boxes in which a key's value is typed or chosen."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from ....launchers.fleet_file.fields import Field
from ....launchers.fleet_file.literals import literal, same
from ..widgets import dialogs
from . import typed
from .pieces import Chooser, Lines, action, line

_NUMBER_WIDTH = 130


class Input(QWidget):
    changed = Signal(object)  # by the user; with the value, or None to leave the key out

    def hold(self, box: QWidget, name: str, *beside: QWidget, fills: bool = True) -> None:
        box.setAccessibleName(name)
        row = line(self, box, *beside)
        if fills:
            row.setStretch(0, 1)
        else:
            row.addStretch(1)
        self.setFocusProxy(box)


class TextInput(Input):
    def __init__(self, field: Field, value: Any, original: Any, example: str = "") -> None:
        super().__init__()
        self.box = QLineEdit(typed.shown(field.shape, value), maxLength=1 << 20)
        self.box.setCursorPosition(0)
        self.box.setPlaceholderText(example)
        self.box.textEdited.connect(
            lambda text: self.changed.emit(typed.meant(field.shape, text, original))
        )
        if field.shape == "number":
            self.box.setFixedWidth(_NUMBER_WIDTH)
        self.hold(self.box, field.label, fills=field.shape != "number")


class LinesInput(Input):
    def __init__(self, field: Field, value: Any, original: Any, example: str) -> None:
        super().__init__()
        self.box = Lines(typed.shown(field.shape, value))
        self.box.setPlaceholderText(example)
        self.box.textChanged.connect(
            lambda: self.changed.emit(typed.meant(field.shape, self.box.toPlainText(), original))
        )
        self.hold(self.box, field.label)


class SwitchInput(Input):
    def __init__(self, field: Field, value: Any, original: Any) -> None:
        super().__init__()
        self.box = QCheckBox()
        self.box.setChecked(value if isinstance(value, bool) else field.default)
        self.box.toggled.connect(
            lambda on: self.changed.emit(None if original is None and on == field.default else on)
        )
        self.hold(self.box, field.label, fills=False)


class ChoiceInput(Input):
    def __init__(self, field: Field, value: Any, default: str) -> None:
        super().__init__()
        self.box = Chooser()
        values = [None, *field.choices]
        if not any(same(value, each) for each in values):
            values.append(value)
        absent = "" if field.is_required else f"Default ({default})" if default else "Default"
        self.box.addItems([absent, *map(_choice, values[1:])])
        self.box.setCurrentIndex(next(at for at, each in enumerate(values) if same(value, each)))
        self.box.setMinimumContentsLength(14)
        self.box.currentIndexChanged.connect(lambda at: self.changed.emit(values[at]))
        self.hold(self.box, field.label, fills=False)


def _choice(value: Any) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    return value if isinstance(value, str) else literal(value)


class PathInput(Input):
    """`kinds` are those of the files to offer; with none it asks for a folder."""

    def __init__(
        self, field: Field, value: Any, example: str, kinds: str, base: Callable[[], Path]
    ) -> None:
        super().__init__()
        self.box = QLineEdit(typed.shown("text", value), placeholderText=example)
        self.box.textChanged.connect(
            lambda text: self.changed.emit(typed.unquoted(text.strip()) or None)
        )
        self.browse = action(
            "Browse…", lambda: browse(self, field.label, kinds, base(), self.box.setText)
        )
        self.browse.setAccessibleName(f"Browse for {field.label}")
        self.hold(self.box, field.label, self.browse)


def browse(
    parent: QWidget, title: str, kinds: str, base: Path, chosen: Callable[[str], object]
) -> None:
    """What lies in `base` is given as a relative path, which also holds on other hosts."""

    def take(picked: Path) -> None:
        path = Path(os.path.normpath(picked))
        chosen(path.relative_to(base).as_posix() if path.is_relative_to(base) else str(path))

    # A venv's python is a link.
    dialogs.ask_for_path(parent, title, base, kinds, take, keeps_links=True)
