import html.parser
import json
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import matplotlib as mpl
import pytest
from markdown_it import MarkdownIt
from matplotlib.text import Text
from PIL import Image

from sacnn.errors import InputError, WriteError
from sacnn.study import Panel, make_experiment
from sacnn.study.outcomes import Status
from sacnn.study.plan import Plan, Trial
from sacnn.study.report import figures, latex, markdown, page, sheets, write_report
from sacnn.study.report.results import Entry, Gap, Results, Table, collect
from sacnn.study.report.wording import word
from tests.study.helpers import read_csv

# Each label, and what a reader should see of it.
LABELS = {
    text: text
    for text in (
        *("=1+1", "@x", "-2+3", "---", "-", "1. x", "# x", "> x", "_x_", "*x*", "~~x~~", "../x"),
        *("<script>", "&amp;", "\"q\" 'r' !`s`", "$x^{$", r"\input \\ \$", "%&#~^{}|", "^^M"),
        *("[a](b)", "![a](b)", "猫😀", "R²"),
    )
} | {
    "\tx": "x",
    "a\nb\r\n\n    c": "a b c",
    "\x1b[2J\x00\x9b\u202e": r"\x1b[2J\x00\x9b\u202e",
    "caf\udce9 \ud800": r"caf\xe9 \ud800",
}
EVERY_LABEL = " ".join(LABELS)
FACTS = {"Preset": "none", "Overrides": "none"}


def entry(*values, gaps=(), paper=None):
    trials = [Trial("", "", {"seed": seed}, None, False) for seed in range(len(values))]
    return Entry(dict(zip(trials, map(float, values), strict=True)), list(gaps), paper)


def table(cells, row="net", **options):
    panel = Panel(row, {row: {}}, {column: {} for column in cells}, x=row, note=row, **options)
    return Table(panel, [*cells], {(row, column): e for column, e in cells.items()}, row)


@pytest.mark.parametrize(
    "cell, text",
    [
        (entry(0.9, 0.92, 0.94, paper=0.9961), ("0.9200 ± 0.0200 (n=3)", "paper: 0.9961")),
        (entry(1e-9, 3e-9), ("2.00e-09 ± 1.41e-09 (n=2)", "")),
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


def named(text):
    """Results with this text in every place that takes the user's, in each kind of figure."""
    failed = entry(gaps=[Gap(Status.FAILED, text)])
    tables = [table({text: entry(1, 2), "b": failed}, text), table({1: entry(1), 2: failed}, text)]
    return Results("r", text, text, {"Preset": text, "Overrides": text}, tables, [])


def parse(document):
    """The tags with their attributes, and the pieces of text."""
    tags, texts = [], []
    parser = html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = lambda text: texts.append(" ".join(text.split()))
    parser.feed(document)
    return tags, texts


def as_page(results):
    return page.document(results, [b"", b""])


def as_markdown(results):
    renderer = MarkdownIt().enable(["table", "strikethrough"])
    return renderer.render(markdown.document(results, ["1", "2"]))


@pytest.mark.parametrize("write", [as_page, as_markdown])
def test_a_label_stays_text_in_html_and_markdown(write):
    plain_tags, plain_texts = parse(write(named("PLAIN")))
    for label, shown in LABELS.items():
        tags, texts = parse(write(named(label)))
        assert [tag for tag, _ in tags] == [tag for tag, _ in plain_tags], label
        assert texts == [text.replace("PLAIN", shown) for text in plain_texts]


def test_a_label_stays_text_in_latex():
    for label in LABELS:
        results = named(label)
        text = re.sub(r"(?m)^%.*\n", "", latex.table(results.tables[0], results))
        assert all(c == "\n" or (c.isprintable() and c <= "ÿ") for c in text)
        assert not re.search(r"\\input|(?<!\\)[#_^~]|\n[\[*]", text)
        assert len(re.findall(r"(?<!\\)&", text)) == 4 and text.count("\n") == 7


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdfLaTeX")
def test_the_latex_compiles(tmp_path):
    rows = [*LABELS, EVERY_LABEL, "".join(map(chr, range(0x100))), "W" * 3000]
    tables = [table({row: entry(1)}, row) for row in rows]
    results = named(EVERY_LABEL)._replace(tables=tables)
    names = [str(number) for number in range(len(tables))]
    for name, shown in zip(names, tables, strict=True):
        (tmp_path / f"{name}.tex").write_text(latex.table(shown, results))
        Image.new("L", (99, 9)).save(tmp_path / f"{name}.pdf")
    (tmp_path / "report.tex").write_text(latex.document(results, names))
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "report.tex"]
    subprocess.run(command, cwd=tmp_path, check=True)


def texts_drawn(results, monkeypatch):
    """Of each figure."""
    monkeypatch.setattr(figures, "render", lambda figure, _: figure.findobj(Text))
    drawn = (figures.draw(shown, results)["png"] for shown in results.tables)
    return [[text.get_text() for text in texts if text.get_visible()] for texts in drawn]


@pytest.mark.parametrize(
    "label, shown", [("_$x^{$", "_$x^{$"), ("猫\x1b\udce9", r"[U+732B]\x1b\xe9")]
)
def test_a_label_stays_text_in_titles_ticks_and_legends(label, shown, monkeypatch):
    monkeypatch.setitem(mpl.rcParams, "font.family", ["DejaVu Sans"])
    dots, lines = texts_drawn(named(label), monkeypatch)
    assert dots.count(shown) == 3 and lines.count(shown) == 3
    assert f"{shown}\n(some failed)" in lines


@pytest.mark.filterwarnings("error")
def test_a_long_awkward_title_gives_a_whole_report_within_its_folder(tmp_path, monkeypatch):
    monkeypatch.setitem(mpl.rcParams, "text.usetex", True)
    report = write_report(named(EVERY_LABEL * 20), tmp_path / "report").parent
    assert [*tmp_path.iterdir()] == [report]
    assert all(re.fullmatch(r"[-a-z0-9]{1,48}\.[a-z]+", file.name) for file in report.iterdir())
    pictures = [*report.glob("*.png")]
    assert len(pictures) == 2
    for picture in pictures:
        colours = {colour for _, colour in Image.open(picture).convert("RGB").getcolors(2**20)}
        assert (31, 119, 180) in colours
        assert picture.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
    tags, _ = parse((report / "report.html").read_text())
    assert all(found.get("src", found.get("href", "data:"))[:5] == "data:" for _, found in tags)
    for name in ("results.csv", "trials.csv"):
        assert read_csv(report / name)[0]["row"].startswith("'=1+1 @x")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cells", [{1: entry(), 2: entry()}, {0: entry(0), 0.1: entry(2)}])
def test_logarithmic_axes_take_zero_and_no_figures_at_all(cells, monkeypatch):
    monkeypatch.setattr(figures, "render", lambda figure, _: figure)
    shown = table(cells, log="xy")
    figure = figures.draw(shown, Results("r", "", "", FACTS, [shown], []))["png"]
    figure.draw_without_rendering()
    assert figure.axes[0].get_xlim()[0] <= min(cells)


def plan_of(value, path="e.py", seeds=1):
    settings = {"config": "digits", "seeds": seeds}
    experiment = make_experiment("E", settings, [Panel("P", {"net": {}}, value=value)])
    experiment.path = Path(path)
    return Plan(experiment, {})


def finished(home, *scores):
    """The results of a cell whose seeds have these test scores."""
    plan = plan_of("test.nmi", seeds=len(scores))
    for trial, test in zip(plan.trials, scores, strict=True):
        summary = {
            **dict.fromkeys(["validation", "seconds", "parameters", "chosen_epoch"]),
            "test": test,
            "examples": {"train": 9, "test": 9},
            "data": {"name": "digits", "sha256": ""},
            "environment": {"device": "gpu", "devices": 1, "cores": 1, "jax": ""},
        }
        trial.folder = home / str(trial.settings["seed"])
        trial.folder.mkdir()
        files = {"summary": summary, "config": {"train": {"epochs": 1}}, "dataset": {"shape": []}}
        for name, content in files.items():
            (trial.folder / f"{name}.json").write_text(json.dumps(content))
    return collect(plan)


def test_a_collapsed_clustering_is_marked_and_still_counts(tmp_path, monkeypatch):
    results = finished(tmp_path, {"nmi": 0.8, "collapsed": False}, {"nmi": 0, "collapsed": True})
    _, [(_, [cell])], [footnote] = word(results.tables[0])
    assert cell == ("0.4000 ± 0.5657 (n=2) 1 collapsed [1]", "", True) and "90%" in footnote
    assert "test.nmi\n(some collapsed)" in texts_drawn(results, monkeypatch)[0]
    for sheet, last in ((sheets.means, ["1"]), (sheets.trials, ["0", "1"])):
        assert re.findall(r",(\w+)\r\n", sheet(results)) == ["collapsed", *last]


def test_a_figure_that_is_not_finite_is_a_gap(tmp_path):
    results = finished(tmp_path, {"nmi": 0.5}, {"nmi": float("nan")}, {"nmi": float("inf")})
    _, [(_, [cell])], footnotes = word(results.tables[0])
    assert cell.ours == "0.5000 (n=1) 1 failed [1] 1 failed [2]" and "is nan" in footnotes[0]


@pytest.mark.parametrize("file", ["...py", "猫" * 84 + ".py"])
def test_a_report_has_a_folder_of_its_own_whatever_the_experiment_is_called(file, tmp_path):
    plan = plan_of("test.nmi", file)
    plan.experiment.presets = ("quick",) * (len(file) > 9)
    (tmp_path / collect(plan).name).mkdir()
    assert len([*tmp_path.iterdir()]) == 1


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a report of one panel, without the wait for its figure."""
    monkeypatch.setattr(figures, "draw", lambda *_: {"png": b"png", "pdf": b"pdf"})
    return lambda title: write_report(
        Results("r", "", "", FACTS, [table({"c": entry(1)}, title)], []), tmp_path
    )


def contents(path):
    return {file.name: file.read_bytes() for file in path.iterdir()}


def test_a_renamed_panel_leaves_no_old_files_and_the_users_own_stay(write, tmp_path):
    write(EVERY_LABEL)
    with (tmp_path / "report.md").open("a") as index:
        index.write("\n![A photograph](1-mine.png)\n")
    (tmp_path / "1-mine.png").touch()
    write("new")
    assert {file.stem for file in tmp_path.glob("1-*")} == {"1-mine", "1-new"}


@pytest.mark.parametrize(
    "name", ["report.md", "report.tex", "report.html", "results.csv", "trials.csv", "1-new.pdf"]
)
def test_a_file_that_is_not_ours_is_refused_before_anything_changes(name, write, tmp_path):
    write("old")
    (tmp_path / name).write_text("# Mine\n\n![old](1-old.png)\n")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"{name} exists, and is not part of an earlier report"):
        write("new")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("room", range(8))
def test_a_full_disk_leaves_whole_files_and_a_report_that_can_be_redrawn(
    room, write, tmp_path, monkeypatch
):
    write("new")
    new = contents(tmp_path)
    write("old")
    old, files = contents(tmp_path), iter(range(room))

    def fsync(_):
        if next(files, None) is None:
            raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(WriteError, match="No space left"):
        patch.setattr("os.fsync", fsync)
        write("new")
    assert contents(tmp_path).items() <= old.items() | new.items()
    write("new")
    assert contents(tmp_path) == new


def test_two_sweeps_can_draw_one_report_at_once(write, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        [*pool.map(write, "abcd" * 3)]
    assert len(contents(tmp_path)) == 8
