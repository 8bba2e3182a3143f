"""HTML pages that load nothing else, and in which a user's text stays text."""

import base64
import html
from collections.abc import Iterable, Mapping

from sacnn.pages.text import visible

SIGNATURE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="generator" content="sacnn">"""

_PAGE_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c1c1c; background: white;
  max-width: 76rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1, h2 { line-height: 1.2 } h2 { margin-top: 2.5rem } p { max-width: 50rem }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .2rem 1rem }
dt { font-weight: 600 } dd { margin: 0 }
.wide { overflow-x: auto } img { max-width: 100%; margin-top: 1rem }
table { border-collapse: collapse; font-size: .85rem; font-variant-numeric: tabular-nums;
  overflow-wrap: normal }
th, td { padding: .3rem .6rem; text-align: right; vertical-align: top;
  border-bottom: 1px solid #ddd }
td, tbody th { white-space: nowrap } tr > :first-child { text-align: left }
thead th { border-bottom-color: #1c1c1c; vertical-align: bottom }
small { display: block; color: #5f5f5f } .gap { background: #fff4e0 }
.thumbnail img { width: 4rem; margin: 0; image-rendering: pixelated }
.text { white-space: normal; text-align: left; min-width: 20rem; overflow-wrap: anywhere }
"""


def page(title: str, note: str, facts: Mapping[str, str], parts: Iterable[str]) -> str:
    """`parts` are HTML, and the rest is text."""
    listed = (f"<dt>{escape(name)}</dt><dd>{escape(fact)}</dd>" for name, fact in facts.items())
    head = [
        SIGNATURE,
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<title>{escape(title)}</title>\n<link rel="icon" href="data:,">',
        f"<style>{_PAGE_STYLE}</style>",
        f"<h1>{escape(title)}</h1>\n<p>{escape(note)}</p>\n<dl>{''.join(listed)}</dl>",
    ]
    return "\n".join([*head, *parts, "</html>\n"])


def table(header: Iterable[str], rows: Iterable[tuple[str, Iterable[str]]]) -> str:
    """Each row is its name, and its cells as HTML."""
    headings = "".join(f'<th scope="col">{escape(name)}</th>' for name in header)
    lines = (
        f'<tr><th scope="row">{escape(name)}</th>{"".join(cells)}</tr>' for name, cells in rows
    )
    head = f'<div class="wide"><table><thead><tr>{headings}</tr></thead><tbody>'
    return "\n".join([head, *lines, "</tbody></table></div>"])


def picture(content: bytes, description: str, kind: str = "png") -> str:
    source, media = base64.b64encode(content).decode(), kind.replace("svg", "svg+xml")
    return f'<img alt="{escape(description)}" src="data:image/{media};base64,{source}">'


def escape(text: str) -> str:
    return html.escape(visible(text))
