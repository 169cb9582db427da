"""The dialog that lists the enrolled hosts, and removes one."""

from functools import partial

from PySide6.QtWidgets import QWidget

from ....controller.connection import Connection
from ....controller.views import HostView
from ... import host_wording, wording
from ...spelling import respelled
from ..overview import Tone
from ..widgets import dialogs
from ..widgets.advice import Advice
from ..widgets.parts import Card
from ..widgets.tables import Listing
from ..workers import Errands
from .adding import AddHostDialog
from .dialog import HostDialog

TITLES = ("Host", "State", "Address", "System", "Last seen", "Detail")


class HostListDialog(HostDialog):
    def __init__(self, connection: Connection, orders: Errands, parent: QWidget) -> None:
        super().__init__("Hosts", connection, orders, parent)
        self._shown: object = None
        self.table = Listing(TITLES)
        self.card = Card("Hosts", self.table)
        self.warnings = Advice()
        self.remove = self.add_button("Remove…", self._ask_to_remove)
        self.add = self.add_button(
            "Add host…", lambda: AddHostDialog(connection, orders, self).open(), "primary"
        )
        self.column.insertWidget(0, self.card, 1)
        self.column.insertWidget(1, self.warnings)
        self.table.itemSelectionChanged.connect(self._render_selection)
        self.session.changed.connect(self._render)
        self._render()
        self.fit(960, 460)
        self.table.setFocus()

    @property
    def selected(self) -> str:
        items = self.table.selectedItems()
        return items[0].text() if items else ""

    def _render(self) -> None:
        overview = self.session.overview
        self.card.caption.setText(overview.census)
        self.card.say(overview.vacancy)
        self.warnings.display("\n".join(overview.warnings))
        if self._shown != (shown := (overview.hosts, overview.lost)):
            self._shown = shown
            self._fill(overview.hosts)
        self._render_selection()

    def _fill(self, hosts: list[HostView]) -> None:
        selected, names = self.selected, [host["name"] for host in hosts]
        self.table.display([self._row(host) for host in hosts])
        if selected in names and selected != self.selected:
            self.table.selectRow(names.index(selected))
        elif selected not in names:
            self.table.selectRow(0)

    def _row(self, host: HostView) -> tuple[Tone, list[str]]:
        sign = self.session.overview.sign(host)
        return sign.tone, [
            host["name"],
            sign.text,
            host["address"] or wording.UNKNOWN,
            host_wording.system(host),
            host_wording.last_seen(host),
            " ".join(" ".join(host_wording.remarks(host)).split()),
        ]

    def _render_selection(self) -> None:
        overview = self.session.overview
        self.card.remark.display(respelled(overview.describe(self.selected)))
        self.remove.setEnabled(overview.can_order and bool(self.selected))

    def _ask_to_remove(self) -> None:
        question = (
            f"Remove “{self.selected}”?\n\nIts kit stops working, and its agent stops what it runs."
            " To use the VM again, you will have to make a new kit."
        )
        dialogs.confirm(self, question, "Remove", partial(self.session.remove, self.selected))
