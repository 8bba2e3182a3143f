"""Images and labels in an `.npz` file."""

import zipfile
from pathlib import Path

import numpy as np

from sacnn.data.dataset import Source, Split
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
_KEYS = {"class_names", *(f"{kind}_{suffix}" for kind in "xy" for suffix in _SPLITS)}


def read_npz(path: Path, classes: int) -> Source:
    """Reads `x_train`, `y_train`, their optional validation and test fellows, and `class_names`.

    Args:
      classes: how many classes there are if the labels are numbers and the file names none.
    """
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path} is not a whole .npz file, as numpy.savez writes.")
    with reading(path, ValueError, MemoryError), np.load(path, allow_pickle=False) as file:
        found = ", ".join(file) or "nothing"
        arrays = {key.lower(): file[key] for key in file if key.lower() in _KEYS}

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
        class_names = tuple(map(str, range(classes)))
    _check_one_scale(inputs, path)
    splits = {key: Split(inputs[key], _number(*labels[key], class_names)) for key in inputs}
    return Source(splits, class_names)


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
    elif array.shape[1] in (1, 3) and array.shape[3] > 4:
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


def _check_one_scale(inputs: dict[str, np.ndarray], path: Path) -> None:
    """Dividing only some splits by 255 is an easy slip, and would only show as a poor score."""
    peaks = {split: float(images.max()) for split, images in inputs.items()}
    if min(peaks.values()) <= 1 and max(peaks.values()) > 100:
        listed = ", ".join(f"{peak:g} in {split}" for split, peak in peaks.items())
        raise InputError(f"{path}: the splits are on different scales; pixels reach {listed}.")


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
        advice = "The array class_names sets how many classes there are."
        return check_labels(labels, len(class_names), where, advice=advice)
    if unknown := sorted({*labels.tolist()} - {*class_names}):
        raise InputError(f"{where} has the label {unknown[0]!r}, which is not a training class.")
    numbers = {name: number for number, name in enumerate(class_names)}
    return np.array([numbers[name] for name in labels.tolist()], np.int32)
