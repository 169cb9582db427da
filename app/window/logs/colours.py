"""Makes the colours that a program chose for a terminal readable on the pane."""

from functools import lru_cache

from PySide6.QtGui import QColor

from ..widgets.theme import DARK, Theme
from .text import Colour

LEAST_CONTRAST = 4.5


@lru_cache(maxsize=512)
def readable(colour: Colour, colours: Theme) -> QColor:
    """A terminal's colour, moved towards that of the text until it can be read on the pane."""
    if isinstance(colour, int):
        cyan = "#5ccfd6" if colours is DARK else "#0b7285"
        hues = colours.bad, colours.good, colours.warning, colours.accent, colours.second, cyan
        return QColor((colours.muted, *hues, colours.text)[colour % 8])
    result, text, ground = QColor(*colour), QColor(colours.text), QColor(colours.card)
    while contrast(result, ground) < LEAST_CONTRAST:
        pairs = zip(_channels(result), _channels(text), strict=True)
        result = QColor.fromRgbF(*(0.85 * own + 0.15 * other for own, other in pairs))
    return result


def contrast(one: QColor, other: QColor) -> float:
    """The ratio by which WCAG judges text."""

    def luminance(colour: QColor) -> float:
        weighted = zip((0.2126, 0.7152, 0.0722), _channels(colour), strict=True)
        return sum(weight * channel**2.2 for weight, channel in weighted) + 0.05

    darker, lighter = sorted(map(luminance, (one, other)))
    return lighter / darker


def _channels(colour: QColor) -> tuple[float, float, float]:
    return colour.redF(), colour.greenF(), colour.blueF()
