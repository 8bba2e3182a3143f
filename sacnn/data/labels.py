"""Checks labels on the host, since JAX would clamp a bad one silently."""

import numpy as np

from sacnn.errors import InputError


def check_labels(
    labels: np.ndarray, classes: int, where: object, first: int = 0, advice: str = ""
) -> np.ndarray:
    """Labels that are counted from `first`, as int32 counted from 0."""
    last = first + classes - 1
    wrong = np.flatnonzero(~np.isin(labels, np.arange(first, last + 1)))
    if len(wrong):
        raise InputError(
            f"{where}: example {wrong[0]} has label {labels[wrong[0]]}, which is out of range; "
            f"labels must be whole numbers from {first} to {last}. {advice}".strip()
        )
    return labels.astype(np.int32) - first
