"""What a thread posts reaches the window's thread, for as long as there is anyone to take it."""

import threading

import shiboken6
from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from rlfleet.app.window.workers import Courier, spawn


def test_calls_arrive_in_order_on_the_windows_thread(qtbot):
    owner, calls = QObject(), []
    courier = Courier(owner)

    def note(number):
        calls.append((number, threading.current_thread()))

    spawn("test", lambda: [courier.post(note, number) for number in range(3)]).join()
    qtbot.waitUntil(lambda: len(calls) == 3)
    assert calls == [(number, threading.main_thread()) for number in range(3)]


def test_a_call_for_a_widget_that_is_gone_is_dropped(qapp):
    owner, calls = QWidget(), []
    courier = Courier(owner)
    courier.post(calls.append, "before")
    shiboken6.delete(owner)
    courier.post(calls.append, "after")
    qapp.processEvents()
    assert calls == []
