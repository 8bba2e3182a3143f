"""How figures look, and how a user's text is set in them."""

import contextlib
import io
import textwrap
import warnings
from collections.abc import Iterator
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font

from sacnn.pages.text import code_point, squeezed

_STYLE: Any = {
    # A label is plain text, whatever a matplotlibrc says.
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "0.92",
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
}


@contextlib.contextmanager
def figure_style() -> Iterator[None]:
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def render(figure: Figure, kind: str = "png") -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=kind, dpi=120)
    return content.getvalue()


def fit(text: str, width: int, lines: int = 3) -> str:
    """Wrapped, and cut short before it crowds out the plot.

    A character that the fonts lack is given by number, since every such one draws the same box.
    """
    families = mpl.rcParams["font.family"]
    fonts = [get_font(findfont(FontProperties(family=[family]))) for family in families]
    text = "".join(
        c if any(font.get_char_index(ord(c)) for font in fonts) else code_point(c)
        for c in squeezed(text)
    )
    wrapped = textwrap.wrap(text, width)
    return "\n".join(wrapped[:lines]) + "…" * (len(wrapped) > lines)
