"""An experiment's results as Markdown, CSV, LaTeX, PNG, PDF and one HTML page."""

import re
from pathlib import Path

from sacnn.study.report import figures, latex, markdown, page, sheets
from sacnn.study.report.results import Results


def write_report(results: Results, folder: Path) -> Path:
    """Writes every format to `folder`, and gives the page."""
    files: dict[str, str | bytes] = {}
    names, pictures = [], []
    for number, table in enumerate(results.tables, 1):
        words = re.findall(r"[a-z0-9]+", table.panel.title.lower())
        names.append(name := "-".join([str(number), *words])[:48].rstrip("-"))
        drawn = figures.draw(table, results)
        pictures.append(drawn["png"])
        files |= {f"{name}.{kind}": content for kind, content in drawn.items()}
        files[f"{name}.tex"] = latex.table(table, results)
    files |= {
        "report.md": markdown.document(results, names),
        "report.tex": latex.document(results, names),
        "results.csv": sheets.means(results),
        "trials.csv": sheets.trials(results),
        "report.html": page.document(results, pictures),
    }
    folder.mkdir(parents=True, exist_ok=True)
    _remove_earlier_panels(folder)
    for name, content in files.items():
        data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
        (folder / name).write_bytes(data)
    return folder / "report.html"


def _remove_earlier_panels(folder: Path) -> None:
    """A renamed panel would leave old figures for a paper to include. Other files are not ours."""
    if (earlier := folder / "report.md").exists():
        for name in re.findall(
            r"\]\(([-a-z0-9]+)\.png\)$", earlier.read_text("utf-8", "replace"), re.M
        ):
            for kind in ("png", "pdf", "tex"):
                (folder / f"{name}.{kind}").unlink(missing_ok=True)
