"""The report as one HTML page, which loads nothing else."""

import base64
from collections.abc import Sequence
from html import escape

from sacnn.study.report.results import Results, Table
from sacnn.study.report.wording import KEY, Words, word

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c1c1c; background: white;
  max-width: 76rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1, h2 { line-height: 1.2 } h2 { margin-top: 2.5rem } p { max-width: 50rem }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .2rem 1rem }
dt { font-weight: 600 } dd { margin: 0 }
.wide { overflow-x: auto } img { max-width: 100%; max-height: 46rem; margin-top: 1rem }
table { border-collapse: collapse; font-size: .85rem; font-variant-numeric: tabular-nums;
  overflow-wrap: normal }
th, td { padding: .3rem .6rem; text-align: right; vertical-align: top;
  border-bottom: 1px solid #ddd }
td, tbody th { white-space: nowrap } tr > :first-child { text-align: left }
thead th { border-bottom-color: #1c1c1c; vertical-align: bottom }
small { display: block; color: #5f5f5f } .gap { background: #fff4e0 }
"""


def document(results: Results, pictures: Sequence[bytes]) -> str:
    """Takes each table's figure as a PNG file."""
    facts = (f"<dt>{name}</dt><dd>{escape(fact)}</dd>" for name, fact in results.provenance.items())
    parts = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<title>{escape(results.title)}</title>\n<link rel="icon" href="data:,">',
        f"<style>{_STYLE}</style>",
        f"<h1>{escape(results.title)}</h1>\n<p>{escape(results.note)}</p>",
        f"<dl>{''.join(facts)}</dl>\n<p>{KEY}</p>",
    ]
    for shown, picture in zip(results.tables, pictures, strict=True):
        title, source = escape(shown.panel.title), base64.b64encode(picture).decode()
        parts += [f"<h2>{title}</h2>\n<p>{escape(shown.panel.note)}</p>", _table(shown)]
        parts.append(f'<img alt="{title}" src="data:image/png;base64,{source}">')
    return "\n".join([*parts, "</html>\n"])


def _table(shown: Table) -> str:
    header, rows, footnotes = word(shown)
    headings = "".join(f'<th scope="col">{escape(name)}</th>' for name in header)
    lines = [f'<div class="wide"><table><thead><tr>{headings}</tr></thead><tbody>']
    for name, cells in rows:
        lines.append(f'<tr><th scope="row">{escape(name)}</th>{"".join(map(_cell, cells))}</tr>')
    lines.append("</tbody></table></div>")
    return "\n".join([*lines, *(f"<small>{escape(footnote)}</small>" for footnote in footnotes)])


def _cell(cell: Words) -> str:
    mark = ' class="gap"' * cell.has_gap
    return f"<td{mark}>{escape(cell.ours)}<small>{escape(cell.paper)}</small></td>"
