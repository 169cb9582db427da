"""The dialog for when nobody is watching: where alerts go, and resuming at logon."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import (
    QDialog,
    QHBoxLayout,
    QLineEdit,
    QVBoxLayout,
    QWidget,
)

from ....controller.alerts.views import AddressView, AlertsView, ResumeView
from ....controller.connection import Connection, ControllerError
from ... import alert_wording
from ...spelling import respelled
from ..overview import Tone
from ..widgets import dialogs
from ..widgets.parts import Card, Switch, button, paragraph
from ..widgets.tables import Listing
from ..workers import Courier, Errands, spawn

TITLES = ("Number", "Service", "Address", "State", "Last sent")

_SIZE = QSize(760, 460)
_NONE = (
    "Alerts go nowhere yet. Add an address to hear of incidents, held processes and the end of a"
    " run while you are away."
)
_ADDRESSES = (
    f"Any address that apprise knows, such as {alert_wording.EXAMPLES}. It counts for all your"
    " fleets, and is shown only masked."
)


class AlertsDialog(QDialog):
    def __init__(self, connection: Connection, orders: Errands, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Alerts and resuming")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._connection = connection
        self._orders = orders
        self._courier = Courier(self)
        self._addresses: list[AddressView] = []
        self._resuming: ResumeView | None = None
        self._under_way: set[str] = set()

        self.table = Listing(TITLES)
        self.card = Card("Alerts", self.table)
        self.address = QLineEdit(placeholderText="Paste an address")
        self.address.setAccessibleName("Address")
        self.address.setEchoMode(QLineEdit.EchoMode.Password)
        self.add = button("Add", self._add, "primary")
        self.remove = button("Remove…", self._ask_to_remove)
        self.test = button("Send a test", self._test)
        self.leave = button("Close", self.reject)
        self.resume = Switch("Resuming fleets at logon, after a reboot, is")
        self.resume_warning = paragraph(muted=True)
        self.refusal = paragraph()
        self.refusal.setObjectName("refusal")
        self._lay_out()

        self.address.textChanged.connect(self._render)
        self.resume.clicked.connect(self._switch)
        self.finished.connect(self._courier.close)
        self._give("list", connection.alerts, self._show)
        self._give("resume", connection.resume_at_logon, self._show_resuming)

    def _lay_out(self) -> None:
        entry, ending = QHBoxLayout(), QHBoxLayout()
        entry.addWidget(self.address, 1)
        ending.addWidget(self.resume, 1)
        for row, each in [
            (entry, self.add),
            (entry, self.remove),
            (entry, self.test),
            (ending, self.leave),
        ]:
            each.setAutoDefault(False)
            row.addWidget(each)
        self.add.setDefault(True)
        column = QVBoxLayout(self)
        column.setContentsMargins(16, 16, 16, 16)
        column.setSpacing(10)
        column.addWidget(self.card, 1)
        column.addLayout(entry)
        for widget in (paragraph(_ADDRESSES, muted=True), self.refusal, self.resume_warning):
            column.addWidget(widget)
        column.addLayout(ending)
        self.resize(_SIZE.boundedTo(self.screen().availableSize() * 0.9))
        self.address.setFocus()

    def _add(self) -> None:
        def added(listed: AlertsView) -> None:
            self.address.clear()
            self._show(listed)

        self._give("add", partial(self._connection.add_alert_address, self.address.text()), added)

    def _ask_to_remove(self) -> None:
        address = self._addresses[max(0, self.table.currentRow())]
        call = partial(self._connection.remove_alert_address, str(address["number"]))
        question = f"Send no more alerts to address {address['number']}, {address['address']}?"
        dialogs.confirm(self, question, "Remove", lambda: self._give("remove", call, self._show))

    def _test(self) -> None:
        def tested(listed: AlertsView) -> None:
            self._show(listed)
            failed = alert_wording.failures(listed["addresses"])
            self.card.caption.setText("The test failed" if failed else "The test was sent")

        # Not an errand: it may take a minute, and a Stop would wait behind it.
        self._give("test", self._connection.test_alerts, tested, partial(spawn, "alerts"))

    def _switch(self, on: bool) -> None:
        self._give("resume", partial(self._connection.resume_at_logon, on), self._show_resuming)

    def _give(
        self,
        order: str,
        call: Callable[[], Any],
        done: Callable[[Any], None],
        run: Callable[[Callable[[], None]], object] | None = None,
    ) -> None:
        def deliver() -> None:
            try:
                self._courier.post(conclude, done, call())
            except ControllerError as error:
                self._courier.post(conclude, self.refusal.setText, respelled(str(error)))

        def conclude(show: Callable[[Any], None], answer: object) -> None:
            self._under_way.discard(order)
            show(answer)
            self._render()

        self._under_way.add(order)
        self.refusal.clear()
        self.card.caption.clear()
        (run or self._orders.add)(deliver)
        self._render()

    def _show(self, listed: AlertsView) -> None:
        self._addresses = listed["addresses"]
        self.table.display(list(map(_row, self._addresses)))
        if not self.table.selectedItems():
            self.table.selectRow(0)
        self.card.remark.display("\n".join(alert_wording.failures(self._addresses)))

    def _show_resuming(self, view: ResumeView) -> None:
        self._resuming = view
        self.resume_warning.setText(respelled("\n".join(view["warnings"])))

    def _render(self) -> None:
        busy = self._under_way
        self.card.say("" if self._addresses else "Loading…" if "list" in busy else _NONE)
        self.add.setEnabled("add" not in busy and bool(self.address.text().strip()))
        self.remove.setEnabled("remove" not in busy and bool(self._addresses))
        self.test.setEnabled("test" not in busy and bool(self._addresses))
        self.test.setText("Sending…" if "test" in busy else "Send a test")
        self.resume.setEnabled("resume" not in busy and self._resuming is not None)
        if "resume" not in busy:
            self.resume.setChecked(bool(self._resuming and self._resuming["resume_at_logon"]))
        for words in (self.refusal, self.resume_warning):
            words.setVisible(bool(words.text()))


def _row(address: AddressView) -> tuple[Tone, list[str]]:
    tone = "bad" if address["failure"] else "good" if address["last_sent"] else "idle"
    return tone, [
        str(address["number"]),
        address["service"],
        address["address"],
        alert_wording.state(address).capitalize(),
        alert_wording.last_sent(address).capitalize(),
    ]
