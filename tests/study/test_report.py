import html.parser
import re

import pytest
from PIL import Image

from sacnn.study import Panel
from sacnn.study.outcomes import Status
from sacnn.study.plan import Trial
from sacnn.study.report import write_report
from sacnn.study.report.results import Entry, Gap, Results, Table
from sacnn.study.report.wording import word
from tests.study.helpers import read_csv

NASTY = r'=<b>a|b & "c" $x_^{$ \input 100% [l](u) α'


def entry(*values, gaps=(), paper=None):
    trials = [Trial("", "", {"seed": seed}, None, False) for seed in range(len(values))]
    return Entry(dict(zip(trials, map(float, values), strict=True)), list(gaps), paper)


def table(cells, row="net"):
    panel = Panel(row, {row: {}}, {column: {} for column in cells}, x=row, note=row)
    return Table(panel, [*cells], {(row, column): e for column, e in cells.items()}, row)


@pytest.mark.parametrize(
    "cell, text",
    [
        (entry(0.9, 0.92, 0.94, paper=0.9961), ("0.9200 ± 0.0200 (n=3)", "paper: 0.9961")),
        (entry(13.184), ("13.18 (n=1)", "")),
        (entry(67521, 67521, paper=67521), ("67,521 ± 0 (n=2)", "paper: 67,521")),
        (entry(gaps=[Gap(Status.MISSING, "why")] * 2), ("no data [1]", "")),
        (entry(1, gaps=[Gap(Status.FAILED, "why")] * 2), ("1.000 (n=1) 2 failed [1]", "")),
        (entry(gaps=[Gap(Status.PENDING, "")]), ("pending", "")),
    ],
)
def test_a_cells_words(cell, text):
    _, rows, footnotes = word(table({"c": cell}))
    assert rows == [("net", [(*text, bool(cell.gaps))])]
    assert footnotes == ["[1] why"] * ("[1]" in text[0])


def test_a_long_curves_table_is_thinned_and_keeps_its_end():
    curve = table({epoch: entry(1) for epoch in range(1, 101)})
    curve = curve._replace(panel=Panel("P", {"net": {}}))
    assert word(curve).header[1:] == [str(epoch) for epoch in range(1, 101, 9)]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    failed = entry(gaps=[Gap(Status.FAILED, NASTY)])
    tables = [
        table({NASTY: entry(1, 2), "b": failed}, NASTY),
        table({1: entry(1), 2: failed}, NASTY),
    ]
    results = Results("r", NASTY, NASTY, {"Preset": NASTY, "Overrides": NASTY}, tables, [])
    return write_report(results, tmp_path_factory.mktemp("report")).parent


def test_users_text_stays_text_in_the_page_which_loads_nothing(report):
    tags, texts = [], []
    parser = html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed((report / "report.html").read_text())
    assert not {"b", "script"} & {tag for tag, _ in tags} and f"[1] {NASTY}" in texts
    assert [found["alt"] for tag, found in tags if tag == "img"] == [NASTY] * 2
    assert all(found.get("src", found.get("href", "data:"))[:5] == "data:" for _, found in tags)


def test_users_text_stays_text_in_markdown_latex_and_csv(report):
    markdown = (report / "report.md").read_text()
    assert r'=\<b\>a\|b \& "c" \$x\_^{\$ \\input 100% \[l\](u) α' in markdown
    rows = [line for line in markdown.splitlines() if line.startswith("|")]
    assert {len(re.findall(r"(?<!\\)\|", row)) for row in rows} == {4}
    for file in report.glob("[12]-*.tex"):
        assert file.read_text().startswith(f"% Preset: {NASTY}\n")
        text = re.sub(r"(?m)^%.*", "", file.read_text())
        assert text.isascii() and r"\input" not in text and r"100\%" in text
        assert len(re.findall(r"(?<!\\)&", text)) == 4
    for name in ("results.csv", "trials.csv"):
        assert read_csv(report / name)[0]["row"] == "'" + NASTY


def test_each_panel_is_drawn_in_both_formats(report):
    pictures = sorted(report.glob("*.png"))
    assert len(pictures) == 2
    for picture in pictures:
        colours = {colour for _, colour in Image.open(picture).convert("RGB").getcolors(2**20)}
        assert (31, 119, 180) in colours
        assert picture.with_suffix(".pdf").read_bytes().startswith(b"%PDF")


def test_a_renamed_panel_leaves_no_old_files_and_the_users_own_stay(tmp_path):
    (tmp_path / "1-mine.png").touch()
    for name in ("old", "new"):
        facts = {"Preset": "none", "Overrides": "none"}
        write_report(Results("r", "", "", facts, [table({"R²": entry(1)}, name)], []), tmp_path)
    assert {file.stem for file in tmp_path.glob("1-*")} == {"1-mine", "1-new"}
    assert "R²" in (tmp_path / "1-new.tex").read_text()
