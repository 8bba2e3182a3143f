import numpy as np
import pytest

from sacnn.tasks import Classification

LOGITS, LABELS = np.log([[0.8, 0.2], [0.6, 0.4], [0.1, 0.9]]) + 3, np.array([0, 1, 1])


def test_metrics_are_not_smoothed():
    expected = {"accuracy": 2 / 3, "loss": -np.log([0.8, 0.4, 0.9]).mean()}
    assert Classification(0.2).metrics(LOGITS, LABELS) == pytest.approx(expected)


def test_the_training_loss_is_smoothed():
    expected = -(0.9 * np.log([0.8, 0.4, 0.9]) + 0.1 * np.log([0.2, 0.6, 0.1])).mean()
    assert Classification(0.2).loss(LOGITS, LABELS) == pytest.approx(expected, rel=1e-5)
