"""Somebody at the window, who reads what it shows and clicks on it."""

import re

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMessageBox

from rlfleet.app.window.glance.rows import COLUMNS


class User:
    def __init__(self, window, qtbot):
        self.window = window
        self._qtbot = qtbot

    @property
    def sees(self):
        return self.window.dashboard

    def wait(self, condition):
        self._qtbot.waitUntil(lambda: bool(condition()), timeout=60_000)

    def click(self, widget):
        """A widget that has just been shown has no room until its layout has had a turn."""
        self.wait(lambda: widget.isEnabled() and widget.isVisible() and not widget.rect().isEmpty())
        self._qtbot.mouseClick(widget, Qt.MouseButton.LeftButton)

    def action(self, text):
        actions = self.window.menuBar().findChildren(QAction)
        [action] = [each for each in actions if each.text().replace("&", "") == text]
        return action

    def choose(self, text):
        """From the menus."""
        action = self.action(text)
        self.wait(action.isEnabled)
        action.trigger()

    def start(self):
        self.click(self.sees.header.start)
        self.wait_for_state("Running")

    def wait_for_state(self, words):
        name, timed = self.sees.header.name, re.escape(words) + "( (for|after) .+)?"
        self.wait(lambda: re.fullmatch(timed, name.caption.text))

    def table(self):
        """The cells by process and column."""
        return {
            name: {column.title: item.text(at) for at, column in enumerate(COLUMNS)}
            | {"Host": item.parent().name}
            for name, item in self.sees.table.view.processes.items()
        }

    def wait_for_row(self, process, **cells):
        self.wait(lambda: cells.items() <= self.table().get(process, {}).items())

    def select(self, process):
        self.wait(lambda: process in self.table())
        view = self.sees.table.view
        self.click_item(view, view.indexFromItem(view.processes[process]))

    def click_item(self, view, index):
        view.scrollTo(index)  # a click beyond the view's edge would not give it the keyboard
        middle = view.visualRect(index).center()
        self._qtbot.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=middle)

    def click_tab(self, tabs, number):
        self._qtbot.mouseClick(tabs, Qt.MouseButton.LeftButton, pos=tabs.tabRect(number).center())

    def press(self, widget, key, modifier=Qt.KeyboardModifier.NoModifier):
        self._qtbot.keyClick(widget, key, modifier)

    def log(self):
        return [row.text for row in self.sees.log.view.log.rows]

    def notice(self):
        bar = self.sees.notice
        return f"{bar.title.sign.text}\n{bar.text.toPlainText()}" if bar.isVisible() else ""

    def dialog(self, kind):
        def shown():
            return [each for each in self.window.findChildren(kind) if each.isVisible()]

        self.wait(shown)
        return shown()[0]

    def answer(self, text):
        [button] = [each for each in self.dialog(QMessageBox).buttons() if each.text() == text]
        self.click(button)
