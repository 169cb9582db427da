"""What the user has chosen to plot, and how. It is kept from one visit to the next."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from ....monitors.metrics import HEADLINES
from ... import wording
from ..preferences import PLOTS_VERSION
from .curve import Axis

Overlay = int | Path  # the number of a run, or results on the disk

EACH_CLIENT = "*clients*"  # is pinned as a series is
MOST_PINS = 24
MOST_OVERLAYS = 8
MOST_SMOOTHING = 0.999


def title_of(pin: str) -> str:
    return "Reward of each client" if pin == EACH_CLIENT else wording.metric(pin)


class Choices(QObject):
    changed = Signal()
    refused = Signal(str)  # why
    pinned = Signal(str)  # perhaps once more

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.pins: list[str] = list(HEADLINES)
        self.logarithmic: set[str] = set()
        self.overlays: list[Overlay] = []
        self.smoothing = 0.6
        self.axis: Axis = "steps"

    def pin(self, name: str, on: bool = True) -> None:
        if not on:
            self.pins = [each for each in self.pins if each != name]
            self.logarithmic.discard(name)
        elif name not in self.pins and len(self.pins) >= MOST_PINS:
            self.refused.emit(f"There is room for {MOST_PINS} plots. Close one first.")
        elif name not in self.pins:
            self.pins = [*self.pins, name]
        self.changed.emit()
        if name in self.pins:
            self.pinned.emit(name)

    def move(self, name: str, places: int) -> None:
        others = [each for each in self.pins if each != name]
        others.insert(max(self.pins.index(name) + places, 0), name)
        self.pins = others
        self.changed.emit()

    def overlay(self, overlay: Overlay, on: bool = True) -> None:
        if not on:
            self.overlays = [each for each in self.overlays if each != overlay]
        elif overlay not in self.overlays and len(self.overlays) >= MOST_OVERLAYS:
            self.refused.emit(f"There is room for {MOST_OVERLAYS} overlays. Remove one first.")
        elif overlay not in self.overlays:
            self.overlays = [*self.overlays, overlay]
        self.changed.emit()

    def clear_overlays(self) -> None:
        self.overlays = []
        self.changed.emit()

    def set_logarithmic(self, name: str, on: bool) -> None:
        self.logarithmic = self.logarithmic | {name} if on else self.logarithmic - {name}
        self.changed.emit()

    def set_smoothing(self, weight: float) -> None:
        self.smoothing = weight
        self.changed.emit()

    def set_axis(self, axis: Axis) -> None:
        self.axis = axis
        self.changed.emit()

    def state(self) -> dict[str, Any]:
        return {
            "version": PLOTS_VERSION,
            "pins": list(self.pins),
            "logarithmic": sorted(self.logarithmic),
            "overlays": [each if isinstance(each, int) else str(each) for each in self.overlays],
            "smoothing": self.smoothing,
            "axis": self.axis,
        }

    def restore(self, state: object) -> None:
        """What is missing or makes no sense stays as it is, and so does all of a newer version."""
        if not isinstance(state, dict) or state.get("version") != PLOTS_VERSION:
            return
        if isinstance(state.get("pins"), list):
            self.pins = _distinct(state["pins"], str)[:MOST_PINS]
        self.logarithmic = set(_distinct(state.get("logarithmic"), str))
        overlays = _distinct(state.get("overlays"), int, str)[:MOST_OVERLAYS]
        self.overlays = [
            Path(each) if isinstance(each, str) else each
            for each in overlays
            if (each and "\0" not in each if isinstance(each, str) else each > 0)
        ]
        smoothing = state.get("smoothing")
        if isinstance(smoothing, int | float) and 0 <= smoothing <= MOST_SMOOTHING:
            self.smoothing = round(float(smoothing), 3)
        if state.get("axis") in ("steps", "time"):
            self.axis = state["axis"]
        self.changed.emit()


def _distinct(listed: object, *kinds: type) -> list[Any]:
    items = listed if isinstance(listed, list) else []
    return list(dict.fromkeys(each for each in items if type(each) in kinds))
