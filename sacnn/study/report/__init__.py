"""An experiment's results as Markdown, CSV, LaTeX, PNG, PDF and one HTML page."""

from pathlib import Path

from sacnn.study.report import figures, latex, markdown, page, sheets
from sacnn.study.report.folder import panel_name, replace_report
from sacnn.study.report.results import Results


def write_report(results: Results, folder: Path) -> Path:
    """Writes every format to `folder`, and gives the page."""
    files: dict[str, bytes] = {}
    names, pictures = [], []
    for number, table in enumerate(results.tables, 1):
        names.append(name := panel_name(number, table.panel.title))
        drawn = figures.draw(table, results)
        pictures.append(drawn["png"])
        files |= {f"{name}.{kind}": content for kind, content in drawn.items()}
        files[f"{name}.tex"] = latex.table(table, results).encode()
    documents = {
        "report.md": markdown.document(results, names),
        "report.tex": latex.document(results, names),
        "results.csv": sheets.means(results),
        "trials.csv": sheets.trials(results),
        "report.html": page.document(results, pictures),
    }
    replace_report(folder, files | {name: text.encode() for name, text in documents.items()})
    return folder / "report.html"
