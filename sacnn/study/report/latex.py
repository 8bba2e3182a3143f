"""The report as LaTeX. Each table is a file of its own, for a paper to \\input."""

from collections.abc import Iterable, Sequence

from sacnn.pages.text import code_point, squeezed
from sacnn.study.report.results import Results, Table
from sacnn.study.report.wording import KEY, word

_PREAMBLE = r"""\documentclass{article}
\usepackage[landscape,margin=15mm]{geometry}
\usepackage{booktabs,graphicx}
\setlength{\parindent}{0pt}
\setlength{\parskip}{1ex}
\newsavebox{\fitted}
\newcommand{\fit}[1]{\sbox{\fitted}{#1}%
  \ifdim\wd\fitted>\linewidth\resizebox{\linewidth}{!}{\usebox{\fitted}}\else\usebox{\fitted}\fi}
\begin{document}"""
_ESCAPES = {
    **{character: rf"\{character}" for character in "&%$#_{}"},
    # A bracket or a star that opens a row would be read as an option of the \\ before it.
    **{character: f"{{{character}}}" for character in "[]*"},
    **{character: f"${character}$" for character in "<>|"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "-": "-{}",
    "`": "{`}",  # After ! or ?, it would turn that upside down.
    "±": r"$\pm$",
    "×": r"$\times$",
    "−": "$-$",
    "†": r"$\dagger$",
    "‡": r"$\ddagger$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
}
# TeX stops at a table wider than 5.7 metres.
_MAX_CELL = 100


def document(results: Results, names: Sequence[str]) -> str:
    facts = (rf"\textbf{{{name}}}: {_text(fact)}" for name, fact in results.provenance.items())
    parts = [_PREAMBLE, rf"\section*{{{_text(results.title)}}}", _text(results.note), *facts]
    parts.append(_text(KEY))
    for shown, name in zip(results.tables, names, strict=True):
        parts += [
            rf"\subsection*{{{_text(shown.panel.title)}}}",
            _text(shown.panel.note),
            rf"\fit{{\input{{{name}.tex}}}}",
            *map(_text, word(shown).footnotes),
            rf"\includegraphics[width=\linewidth,height=.6\textheight,keepaspectratio]{{{name}.pdf}}",
        ]
    return "\n\n".join(filter(None, [*parts, r"\end{document}"])) + "\n"


def table(shown: Table, results: Results) -> str:
    """A `tabular` that needs booktabs. The paper's figures have lines of their own."""
    header, rows, footnotes = word(shown)
    lines = [f"% {name}: {squeezed(fact)}" for name, fact in results.provenance.items()]
    lines += [rf"\begin{{tabular}}{{l{'c' * (len(header) - 1)}}}", r"\toprule"]
    lines += [_line(map(_cell, header)), r"\midrule"]
    for name, cells in rows:
        ours, papers, _ = zip(*cells, strict=True)
        lines.append(_line([_cell(name), *map(_text, ours)]))
        if any(papers):
            lines.append(_line(["", *(rf"\textit{{{_text(paper)}}}" for paper in papers)]))
    comments = [f"% {_text(footnote)}" for footnote in footnotes]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}%", *comments]) + "\n"


def _line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _cell(text: str) -> str:
    text = _in_fonts(text)
    return _text(text[:_MAX_CELL] + "..." * (len(text) > _MAX_CELL))


def _text(text: str) -> str:
    return "".join(_ESCAPES.get(c, c) for c in _in_fonts(text))


def _in_fonts(text: str) -> str:
    """pdfLaTeX stops at a letter that it has no font for, so that one is given by number."""

    def is_known(c: str) -> bool:
        return c in _ESCAPES or (ord(c) < 0x100 and c.isprintable() and c not in "ÐðÞþ«»")

    return "".join(c if is_known(c) else code_point(c) for c in squeezed(text))
