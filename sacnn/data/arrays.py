"""Images and labels in an `.npz` file."""

import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from sacnn.data.dataset import Source, Split, moments
from sacnn.data.files import reading
from sacnn.data.labels import check_labels
from sacnn.errors import InputError

_SPLITS = {
    "train": "train",
    "validation": "validation",
    "valid": "validation",
    "val": "validation",
    "test": "test",
}
_ADVICE = "The array class_names sets how many classes there are."
_KEYS = {"class_names", *(f"{kind}_{suffix}" for kind in "xy" for suffix in _SPLITS)}


def read_npz(path: Path, classes: int) -> Source:
    """Reads `x_train`, `y_train`, their optional validation and test fellows, and `class_names`.

    Args:
      classes: how many classes there may be if the labels are numbers and the file names none.
    """
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path} is not a whole .npz file, as numpy.savez writes.")
    with reading(path, ValueError, MemoryError), np.load(path, allow_pickle=False) as file:
        found = ", ".join(file) or "nothing"
        arrays = {key.lower(): _array(file, key, path) for key in file if key.lower() in _KEYS}
        for key in file:
            if key.lower() not in _KEYS and re.search(r"test|val|dev", key, re.IGNORECASE):
                raise InputError(
                    f"{path} holds {key}, which would be ignored. Name held-out arrays x_test "
                    "and y_test, or x_val and y_val."
                )

    inputs, labels = {}, {}
    for suffix, split in _SPLITS.items():
        x, y = f"x_{suffix}", f"y_{suffix}"
        if split == "train" or x in arrays or y in arrays:
            if x not in arrays or y not in arrays:
                raise InputError(f"{path} needs both {x} and {y}; it holds {found}.")
            inputs[split] = as_images(arrays[x], f"{path}: {x}")
            labels[split] = f"{path}: {y}", _column(arrays[y], len(arrays[x]), f"{path}: {y}")

    if "class_names" in arrays:
        class_names = tuple(_as_text(arrays["class_names"].ravel()).tolist())
    elif labels["train"][1].dtype.kind == "U":
        class_names = tuple(np.unique(labels["train"][1]).tolist())
    else:
        used = check_labels(labels["train"][1], classes, labels["train"][0], advice=_ADVICE)
        class_names = tuple(map(str, range(used.max() + 1)))
    for split, images in inputs.items():
        check_scale(images, *moments(inputs["train"]), f"{path}: the {split} split")
    splits = {key: Split(inputs[key], _number(*labels[key], class_names)) for key in inputs}
    return Source(splits, class_names)


def _array(file: Any, key: str, path: Path) -> np.ndarray:
    try:
        return file[key]
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        raise InputError(
            f"{path}: {key} holds pickled objects, which are never read. "
            "Save it with .astype(str) or .astype(float)."
        ) from None


def as_images(array: np.ndarray, where: str) -> np.ndarray:
    """[examples, height, width(, channels)] with its channel axis: uint8 if it fits, or float32."""
    if array.dtype.kind not in "buif":
        raise InputError(f"{where} must hold numbers; got {array.dtype}.")
    if array.ndim not in (3, 4) or array.size == 0:
        raise InputError(
            f"{where} must be [examples, height, width] or [examples, height, width, channels], "
            f"and not empty; got {array.shape}."
        )
    if array.ndim == 3:
        array = array[..., None]
    elif array.shape[1] <= 4 < min(array.shape[2:]):
        raise InputError(
            f"{where} has shape {array.shape}, with the channels first. "
            "Put them last: x.transpose(0, 2, 3, 1)."
        )
    if array.dtype.kind != "f" and array.min() >= 0 and array.max() <= 255:
        return array.astype(np.uint8, copy=False)
    with np.errstate(over="ignore"):
        array = array.astype(np.float32, copy=False)
    if not (finite := np.isfinite(array).all(axis=(1, 2, 3))).all():
        raise InputError(f"{where}: example {finite.argmin()} holds NaN or infinity.")
    return array


def check_scale(inputs: np.ndarray, mean: Any, deviation: Any, subject: str) -> None:
    """Scaling some inputs and not others is an easy slip, and would only show as a poor score.

    Args:
      mean, deviation: of each channel of the training inputs.
    """
    size, usual = (np.hypot(*pair).max() for pair in (moments(inputs), (mean, deviation)))
    # Whole numbers cannot have been scaled down; they may be a dark image.
    scaled_down = 20 * size < usual and (inputs != np.round(inputs)).any()
    if scaled_down or size > 20 * usual:
        raise InputError(
            f"{subject} and the training data are on different scales: their values are "
            f"typically {size:.3g} and {usual:.3g} from zero."
        )


def _column(labels: np.ndarray, examples: int, where: str) -> np.ndarray:
    if labels.shape not in ((examples,), (examples, 1)):
        raise InputError(
            f"{where} must have one label for each of {examples} images; got shape {labels.shape}."
        )
    return _as_text(labels.ravel()) if labels.dtype.kind == "S" else labels.ravel()


def _as_text(array: np.ndarray) -> np.ndarray:
    return (
        np.char.decode(array, "utf-8", "replace") if array.dtype.kind == "S" else array.astype(str)
    )


def _number(where: str, labels: np.ndarray, class_names: tuple[str, ...]) -> np.ndarray:
    if labels.dtype.kind != "U":
        return check_labels(labels, len(class_names), where, advice=_ADVICE)
    if unknown := sorted({*labels.tolist()} - {*class_names}):
        raise InputError(f"{where} has the label {unknown[0]!r}, which is not a training class.")
    numbers = {name: number for number, name in enumerate(class_names)}
    return np.array([numbers[name] for name in labels.tolist()], np.int32)
