"""A figure of several small plots."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure

_PAGE_INCHES = 9.6


def panels(titles: Sequence[str], height: float = 2.3, across: int = 4) -> tuple[Figure, list[Any]]:
    """A plot for each title, with up to `across` in a row of the page's width."""
    width, down = _PAGE_INCHES / across, math.ceil(len(titles) / across)
    across = min(len(titles), across)
    figure = Figure((0.6 + width * across, height * down), layout="constrained")
    return figure, [figure.add_subplot(down, across, n, title=t) for n, t in enumerate(titles, 1)]
