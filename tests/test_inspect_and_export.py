"""What can be made from an anchored network on images, whose labels look like markup."""

import json
import subprocess
import sys
import tarfile
from html.parser import HTMLParser

import jax
import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import confusion_matrix

import sacnn
from sacnn import pages
from sacnn.config import load_config
from sacnn.errors import InputError
from sacnn.inspection import curves, structure, write_inspection
from sacnn.inspection.structure import filter_functions
from sacnn.train import loop
from sacnn.train.export import write_export

LABELS = np.array(["\"q\" & 'r'", "</td><script>alert(1)</script>", "a<b &amp; $x^$"])
DIGITS = load_digits(n_class=3)
IMAGES, TRUTH = DIGITS.images[100:170], LABELS[DIGITS.target[100:170]]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    data = tmp_path_factory.mktemp("data") / "digits.npz"
    train = {"x_train": DIGITS.images[:100], "y_train": LABELS[DIGITS.target[:100]]}
    np.savez(data, **train, x_test=IMAGES, y_test=TRUTH)
    small = {"data.path": data, "model.channels": 4, "model.stages": (1, 1), "train.epochs": 3}
    loop.train(load_config("digits", small), folder := data.with_name("<b>run\x1b"))
    return sacnn.load(folder)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.rows, self.in_row = set(), [], [], False
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]
        if tag == "tr":
            self.rows.append([])
            self.in_row = True

    def handle_endtag(self, tag):
        self.in_row &= tag != "tr"

    def handle_data(self, text):
        if self.in_row:
            self.rows[-1].append(text)


def test_the_page_counts_the_mistakes_and_keeps_labels_as_text(run, tmp_path):
    write_inspection(run, tmp_path / "page.html")
    page, names = Page(tmp_path / "page.html"), run.info.class_names
    assert not page.tags & {"script", "b"}
    assert r"<title>Run &lt;b&gt;run\x1b<" in (tmp_path / "page.html").read_text()
    assert all(address.startswith("data:") for address in page.addresses)
    counts = confusion_matrix(TRUTH, run.predict(IMAGES), labels=names)
    assert page.rows[:4] == [
        names,
        *([name, *(str(n or "·") for n in row)] for name, row in zip(names, counts, strict=True)),
    ]
    columns = run.predictions(IMAGES)
    worst = np.argmin([columns[f"probability_{label}"][n] for n, label in enumerate(TRUTH)])
    assert page.rows[5][:3] == [str(worst + 1), TRUTH[worst], columns["prediction"][worst]]


def test_the_page_gives_the_tasks_warning(run, tmp_path, monkeypatch):
    monkeypatch.setattr(type(run.task), "warning", lambda *_: "It has collapsed.")
    for part in (curves, structure):  # They take seconds to draw.
        monkeypatch.setattr(part, "section", lambda *_: [])
    write_inspection(run, tmp_path / "page.html")
    assert "<dt>Warning</dt><dd>It has collapsed." in (tmp_path / "page.html").read_text()


def test_a_log_that_is_not_text_is_named(run, tmp_path, monkeypatch):
    (tmp_path / "metrics.jsonl").write_bytes(b"\xff\n")
    monkeypatch.setattr(run.folder, "path", tmp_path)
    with pytest.raises(InputError, match=r"Cannot read .*metrics\.jsonl"):
        write_inspection(run, tmp_path / "page.html")


def test_a_filter_function_is_the_chebyshev_series_of_the_largest_coefficients(run):
    pairs = np.reshape(run.variables["params"]["conv_1_0"]["coefficients"], (9, -1))
    relations = np.linspace(-1, 1, 7)
    expected = np.polynomial.chebyshev.chebval(relations, pairs[:, (pairs**2).sum(0).argmax()])
    np.testing.assert_allclose(
        filter_functions(run, "conv_1_0", relations)[:, 0], expected, atol=1e-5
    )


WITHOUT_SACNN = """
import json, pathlib, sys
sys.modules.update(dict.fromkeys(["sacnn", "flax"]))  # Importing either now fails.
import jax, numpy as np
model, images = jax.export.deserialize(pathlib.Path("model").read_bytes()), np.load("images.npy")
print(json.dumps([model.call(images[:count]).tolist() for count in (1, 32, 70)]))
"""


def test_the_export_runs_without_sacnn_at_any_batch_size(run, tmp_path):
    write_export(run, tmp_path / "model")
    write_export(run, tmp_path / "model")  # It may replace its own kind.
    np.save(tmp_path / "images.npy", IMAGES[..., None].astype(np.float32))
    printed = subprocess.check_output([sys.executable, "-c", WITHOUT_SACNN], cwd=tmp_path)
    names = json.loads((tmp_path / "model.json").read_text())["targets"]["class_names"]
    columns = run.predictions(IMAGES)
    expected = np.stack([columns[f"probability_{name}"] for name in names], axis=1)
    for count, outputs in zip((1, 32, 70), json.loads(printed), strict=True):
        np.testing.assert_allclose(outputs, expected[:count], atol=1e-5)

    with tarfile.open(tmp_path / "backup.tar", "w", format=tarfile.GNU_FORMAT) as backup:
        backup.add(tmp_path / "model", "model")
    with pytest.raises(InputError, match="is not an earlier export"):
        write_export(run, tmp_path / "backup.tar")


def test_a_sweeps_report_is_not_replaced(run, tmp_path):
    (tmp_path / "report.html").write_text(pages.page("Run times", "", {}, []))
    with pytest.raises(InputError, match="is not an earlier page"):
        write_inspection(run, tmp_path / "report.html")


def test_a_series_that_is_not_forecast_is_exported_as_nan(tmp_path):
    np.save(tmp_path / "flows.npy", flows := np.random.default_rng(0).normal(size=(60, 2)))
    settings = {"data.path": tmp_path / "flows.npy", "data.target": "1", "data.seasons": (9,)}
    small = {"model.channels": 2, "model.stages": (1,), "train.epochs": 1}
    loop.train(load_config("custom:series", settings | small), tmp_path / "run")
    write_export(run := sacnn.load(tmp_path / "run"), tmp_path / "model")
    outputs = jax.export.deserialize((tmp_path / "model").read_bytes()).call(run.encode(flows))
    np.testing.assert_allclose(outputs.ravel(), [np.nan, *run.predict(flows)], atol=1e-5)
