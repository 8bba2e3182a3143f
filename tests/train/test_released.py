"""Run folders that release 0.1.0 wrote, with their data and the predictions that it made."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sacnn
from sacnn.train import loop


@pytest.mark.parametrize("name", ["grid", "graph"])
def test_a_folder_of_format_1_predicts_and_resumes(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with tarfile.open(Path(__file__).with_name("format1.tar.xz")) as archive:
        archive.extractall(filter="data")
    run, expected = sacnn.load(name), pd.read_csv(f"{name}.csv")
    np.testing.assert_allclose(
        run.predictions(f"{name}.npz")["probability_1"], expected.probability_1, atol=1e-5
    )

    summary = Path(name, "summary.json")
    before = json.loads(summary.read_text())
    summary.unlink()  # As if it had been stopped just after its last save.
    assert loop.train(run.config, name)["test"] == pytest.approx(before["test"], abs=1e-5)
