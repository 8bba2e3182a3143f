import io

import numpy as np
import pytest
from PIL import Image

from sacnn.tasks import Clustering
from sacnn.tasks.clustering import THRESHOLDS
from sacnn.tasks.contact_sheets import contact_sheets


def test_the_published_thresholds_close_in_on_the_pairs_in_between():
    task, logits = (
        Clustering(0, THRESHOLDS["published"]),
        np.log([[0.6, 0.8], [0.8, 0.6], [1, 1e-9], [1e-9, 1]]),
    )
    first, last = (task.aims(logits, progress) for progress in (0, 1))
    assert np.argwhere(np.triu(first.alike, 1)).tolist() == [[0, 1]]
    assert np.argwhere(np.triu(first.unlike)).tolist() == [[2, 3]]
    assert (last.alike ^ last.unlike).all()
    # The skipped pairs count nowhere. Augmentation has here turned the last image into the first.
    expected = -(np.log(0.96) + np.log(1 - 0.6)) / 2
    assert task.loss(logits[[0, 1, 2, 0]], first) == pytest.approx(expected, rel=1e-4)
    moved = (0.6**2 + 0.2**2) / 8
    loss = Clustering(consistency=10).loss(logits[[0, 1, 2, 0]], first)
    assert loss == pytest.approx(expected + 10 * moved, rel=1e-4)


def test_the_released_threshold_skips_no_pair():
    logits = np.log([[0.6, 0.8], [0.8, 0.6]])  # Their similarity is 0.96.
    for progress, alike in ((0.1, False), (0.15, True)):
        pairs = Clustering(0).aims(logits, progress)
        assert (pairs.alike[0, 1], pairs.unlike[0, 1]) == (alike, not alike)


def test_accuracy_matches_clusters_to_classes_one_to_one():
    # Taking the largest count first would score 3 of 7, and each cluster's majority 5.
    clusters, labels = [0, 0, 0, 0, 0, 1, 1], np.array([0, 0, 0, 1, 1, 0, 0])
    metrics = Clustering(0).metrics(np.eye(3)[clusters], labels)
    assert (metrics["accuracy"], metrics["clusters_used"]) == (4 / 7, 2)
    assert metrics["ari"] == pytest.approx((5 - 121 / 21) / (11 - 121 / 21))
    renamed = Clustering(0).metrics(np.eye(2)[1 - labels], labels)
    assert [renamed[name] for name in ("accuracy", "nmi", "ari")] == pytest.approx([1, 1, 1])


@pytest.mark.parametrize("strays, collapsed", [(0, True), (1, True), (4, False)])
def test_a_collapse_is_noticed_without_labels(strays, collapsed):
    metrics = Clustering(0).metrics(np.eye(4)[(np.arange(20) < strays) * 1], None)
    assert metrics["collapsed"] is collapsed and "accuracy" not in metrics
    assert ("collapsed" in Clustering(0).warning(metrics)) == collapsed


def test_a_sheet_shows_its_own_cluster_from_the_surest_member():
    images = np.uint8([10, 20, 30]).reshape(3, 1, 1, 1)
    sheets = dict(contact_sheets(images, np.array([[1.0, 0, 0], [0, 0, 1], [5, 0, 0]])))
    shown = {
        n: np.asarray(Image.open(io.BytesIO(png)))[26, 26::52].tolist() for n, png in sheets.items()
    }
    assert shown == {0: [30, 10], 2: [20]}
