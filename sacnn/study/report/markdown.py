"""The report as Markdown."""

import re
from collections.abc import Iterable, Sequence

from sacnn.pages.text import squeezed
from sacnn.study.report.results import Results, Table
from sacnn.study.report.wording import KEY, word


def document(results: Results, figures: Sequence[str]) -> str:
    facts = (f"- **{name}**: {_text(fact)}" for name, fact in results.provenance.items())
    parts = [f"# {_text(results.title)}", _text(results.note), "\n".join(facts), KEY]
    for shown, figure in zip(results.tables, figures, strict=True):
        title, note = _text(shown.panel.title), _text(shown.panel.note)
        parts += [f"## {title}", note, _table(shown), f"![{title}]({figure}.png)"]
    return "\n\n".join(filter(None, parts)) + "\n"


def _table(shown: Table) -> str:
    header, rows, footnotes = word(shown)
    lines = [_line(map(_text, header)), "|" + "---|" * len(header)]
    for name, cells in rows:
        texts = ("<br>".join(filter(None, [cell.ours, cell.paper])) for cell in cells)
        lines.append(_line([_text(name), *texts]))
    return "\n\n".join(["\n".join(lines), *map(_text, footnotes)])


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _text(text: str) -> str:
    """On one line, and with nothing that Markdown or HTML would act on."""
    text = re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", squeezed(text))
    return re.sub(r"^(\d*)([-+.)])(?=[- ]|$)", r"\1\\\2", text)
