"""The questions that the window asks. None of them holds up the event loop."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from . import theme

TITLE = "RL Fleet"


def message(parent: QWidget | None, text: str, *, fault: bool = False) -> QMessageBox:
    box = QMessageBox(QMessageBox.Icon.Critical, TITLE, text, parent=parent)
    if not fault:
        box.setIconPixmap(theme.icon().pixmap(48))
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return box


def ask_before_closing(
    parent: QWidget,
    name: str,
    leave: Callable[[], object],
    stop: Callable[[], object],
    to_tray: Callable[[], object] | None,
) -> None:
    text = (
        f"“{name}” is still running.\n\n"
        "If you leave it, training and restarts go on, and you can come back to it at any time."
    )
    answers = {"Leave it running": leave, "Stop it": stop}
    if to_tray:
        text += " From the tray, RL Fleet also tells you of any trouble."
        answers = {"Watch from the tray": to_tray, **answers}
    box = message(parent, text)
    for words, action in answers.items():
        answer = box.addButton(words, QMessageBox.ButtonRole.AcceptRole)
        answer.clicked.connect(action, Qt.ConnectionType.QueuedConnection)
        if action is (to_tray or leave):
            box.setDefaultButton(answer)
    box.setEscapeButton(box.addButton("Cancel", QMessageBox.ButtonRole.RejectRole))
    box.open()


def confirm(parent: QWidget, question: str, verb: str, act: Callable[[], object]) -> None:
    """Ask before what cannot be undone. Enter and Escape both cancel."""
    box = message(parent, question)
    answer = box.addButton(verb, QMessageBox.ButtonRole.DestructiveRole)
    answer.clicked.connect(lambda: act())
    cancel = box.addButton("Cancel", QMessageBox.ButtonRole.RejectRole)
    box.setDefaultButton(cancel)
    box.setEscapeButton(cancel)
    box.open()


def ask_for_folder(parent: QWidget, title: str, chosen: Callable[[Path], object]) -> None:
    ask_for_path(parent, title, Path.home(), "", chosen)


def ask_for_path(
    parent: QWidget,
    title: str,
    folder: Path,
    kinds: str,
    chosen: Callable[[Path], object],
    *,
    keeps_links: bool = False,
) -> None:
    """`kinds` are those of the files to offer; with none it asks for a folder."""
    dialog, modes = QFileDialog(parent, title, str(folder), kinds), QFileDialog.FileMode
    dialog.setFileMode(modes.ExistingFile if kinds else modes.Directory)
    dialog.setOption(QFileDialog.Option.DontResolveSymlinks, keeps_links)
    _open(dialog, chosen)


def ask_where_to_save(
    parent: QWidget, title: str, usual: Path, kind: str, chosen: Callable[[Path], object]
) -> None:
    """`kind` names files with the suffix of `usual`. It asks before replacing one."""
    dialog = QFileDialog(parent, title, str(usual.parent), f"{kind} (*{usual.suffix})")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(usual.suffix)
    dialog.selectFile(usual.name)
    _open(dialog, chosen)


def _open(dialog: QFileDialog, chosen: Callable[[Path], object]) -> None:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    # A typed path also selects its namesake in the folder on show, and `fileSelected` stays silent.
    dialog.filesSelected.connect(lambda paths: chosen(Path(paths[0])))
    dialog.open()
