"""The dialog that changes how many clients a group has."""

from PySide6.QtCore import QSignalBlocker, QSize
from PySide6.QtWidgets import QDialog, QLayout, QSpinBox, QWidget

from ....launchers.fleet_file.clients import MAX_PROCESSES
from ...wording import count
from ..session import Session
from ..widgets import theme
from ..widgets.parts import label, paragraph
from . import composing
from .findings import Finding
from .pieces import Remarks, action, dress, line
from .revision import Revision

_WIDTH = 440


class CountDialog(QDialog):
    """The number is saved in the fleet file, so that the next run has it too."""

    def __init__(self, session: Session, group: str, parent: QWidget | None) -> None:
        super().__init__(parent)
        self._group = group
        self._errors: list[Finding] = []
        self.revision = revision = Revision(session, self, pause_ms=0)
        self.count = QSpinBox(minimum=0, maximum=MAX_PROCESSES)
        self.count.setMinimumWidth(90)
        caption = label("Clients on each host")
        caption.setBuddy(self.count)
        self.total = paragraph(muted=True)
        self.effect = Remarks()
        self.remarks = Remarks(most=3)
        self.apply = action("Apply", self._apply, "primary")
        self.apply.setDefault(True)

        layout = dress(self, "Change the number of clients", QSize(_WIDTH, 0))
        layout.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)
        heading = paragraph(f"Clients of “{group}”")
        heading.setFont(theme.font(1.2, bold=True))
        heading.setFixedWidth(_WIDTH)
        number = line(None, caption, self.count, spacing=12)
        number.addStretch(1)
        buttons = line(None, action("Cancel", self.reject, ""), self.apply)
        buttons.insertStretch(0, 1)
        layout.addWidget(heading)
        layout.addLayout(number)
        for part in (self.total, self.effect, self.remarks):
            layout.addWidget(part)
        layout.addLayout(buttons)

        self.count.valueChanged.connect(self._on_count)
        revision.changed.connect(self._render)
        revision.drafted.connect(self._show_draft)
        revision.checked.connect(self._on_findings)
        revision.finished.connect(self.accept)
        self.finished.connect(revision.close)
        revision.read()

    def _show_draft(self) -> None:
        if size := composing.size_of(self.revision.draft, self._group):
            with QSignalBlocker(self.count):
                self.count.setValue(size[0])
            self.count.setFocus()
            self.count.selectAll()

    def _on_count(self, number: int) -> None:
        size = composing.size_of(self.revision.draft, self._group)
        if not size or number == size[0]:  # Enter tells of the value again
            return
        composing.resize(self.revision.draft, self._group, number)
        self._errors = []
        self.revision.note_edit()

    def _on_findings(self, findings: list[Finding]) -> None:
        self._errors = [finding for finding in findings if finding.is_error]

    def _apply(self) -> None:
        self.revision.save(apply=self.revision.is_running, despite_mistakes=True)

    def _render(self) -> None:
        revision, effect = self.revision, self.revision.effect
        size = composing.size_of(revision.draft, self._group)
        is_ready = bool(size) and revision.stage == "editing"
        self.count.setEnabled(is_ready)
        self.apply.setText("Apply" if revision.is_running else "Save")
        self.apply.setEnabled(is_ready and (revision.can_apply or not revision.is_running))
        self.effect.display([Finding(effect.tone, "", effect.text)] if size else [])
        self.remarks.display([*revision.remarks, *self._errors])
        if size:
            hosts = count(size[1], "host")
            words = f"{size[0] * size[1]:,} in all, on {hosts}. It is saved in the fleet file."
        elif revision.stage == "editing":
            words = "The fleet file no longer has this group. See File > Edit fleet."
        elif revision.stage == "reading":
            words = "Reading the fleet file…"
        else:
            words = "The fleet file must be mended first."
        self.total.setText(words)
