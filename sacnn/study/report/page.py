"""The report as one HTML page."""

from collections.abc import Sequence

from sacnn import pages
from sacnn.pages import escape
from sacnn.study.report.results import Results, Table
from sacnn.study.report.wording import KEY, Words, word


def document(results: Results, pictures: Sequence[bytes]) -> str:
    """Takes each table's figure as a PNG file."""
    parts = [f"<p>{KEY}</p>"]
    for shown, picture in zip(results.tables, pictures, strict=True):
        panel = shown.panel
        parts += [f"<h2>{escape(panel.title)}</h2>\n<p>{escape(panel.note)}</p>", _table(shown)]
        parts.append(pages.picture(picture, panel.title))
    return pages.page(results.title, results.note, results.provenance, parts)


def _table(shown: Table) -> str:
    header, rows, footnotes = word(shown)
    table = pages.table(header, ((name, map(_cell, cells)) for name, cells in rows))
    return "\n".join([table, *(f"<small>{escape(footnote)}</small>" for footnote in footnotes)])


def _cell(cell: Words) -> str:
    mark = ' class="gap"' * cell.is_marked
    return f"<td{mark}>{escape(cell.ours)}<small>{escape(cell.paper)}</small></td>"
