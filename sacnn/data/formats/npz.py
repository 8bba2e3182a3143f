"""Examples in named arrays, such as `x_train` and `y_train` in an `.npz` file."""

import collections
from pathlib import Path

import numpy as np

from sacnn.data.examples import Split, objects
from sacnn.data.formats.files import single_file
from sacnn.data.formats.labels import name_labels
from sacnn.data.formats.layout import SPLIT_WORDS, split_named
from sacnn.data.formats.npy import read_arrays
from sacnn.errors import InputError

CLASS_ADVICE = "The array class_names sets how many classes there are."


def read_splits(path: Path, needs_labels: bool = True) -> tuple[dict[str, Split], list[str]]:
    """`to_splits` of the arrays in a file."""
    arrays = read_arrays(single_file(path), r"[xy]|graph|class_names|.*(train|test|val|dev).*")
    return to_splits(arrays, path, needs_labels)


def to_splits(
    arrays: dict[str, np.ndarray], path: object, needs_labels: bool
) -> tuple[dict[str, Split], list[str]]:
    """`x_SPLIT`, `y_SPLIT` and any `graph_SPLIT`; and the `class_names`, if there are any."""
    class_names = _class_names(arrays.pop("class_names", np.array([])), path)
    found, splits = ", ".join(arrays) or "no such arrays", {}
    for suffix, split in {"": "train", **{f"_{k}": v for k, v in SPLIT_WORDS.items()}}.items():
        x, y, graphs = (arrays.pop(field + suffix, None) for field in ("x", "y", "graph"))
        if x is None and y is None:
            continue
        if split in splits and split != "train":
            raise InputError(f"{path} holds two {split} splits, among {found}.")
        if x is None or (y is None and needs_labels):
            raise InputError(f"{path} needs both x{suffix} and y{suffix}; it holds {found}.")
        x = as_numbers(x, f"{path}: x{suffix}")
        y = None if y is None else _targets(y, len(x), class_names, f"{path}: y{suffix}")
        if graphs is not None and y is not None and y.ndim > 2:
            raise InputError(f"{path}: with a graph for each example, y cannot be for each vertex.")
        splits[split] = with_graphs(x, graphs, f"{path}: graph{suffix}")._replace(targets=y)
    if not splits:
        raise InputError(f"{path} needs both x_train and y_train; it holds {found}.")
    for key in arrays:
        if split_named(key) in ("validation", "test") and split_named(key) not in splits:
            raise InputError(
                f"{path} holds {key}, which would be ignored. Name held-out arrays x_test and "
                "y_test, or x_val and y_val."
            )
    if len({split.graphs is None for split in splits.values()}) > 1:
        raise InputError(f"{path} must have a graph array for every split, or for none.")
    return splits, class_names


def read_inputs(path: Path) -> Split:
    """The examples to predict for: `x`, else `x_test`, else the only array."""
    arrays = read_arrays(single_file(path), r"(?!y_|class_names).*")
    known: list[str] = [key for key in ("x", "x_test") if key in arrays]
    known = known or ["x_train"] * (arrays.keys() == {"x_train", "graph_train"})
    if not known and len(arrays) != 1:
        raise InputError(
            f"{path} must hold one array, or x or x_test; it holds {', '.join(arrays)}."
        )
    key = [*known, *arrays][0]
    graph = key.replace("x", "graph", 1) if key[0] == "x" else "graph"
    return with_graphs(
        as_numbers(arrays[key], f"{path}: {key}"), arrays.get(graph), f"{path}: {graph}"
    )


def as_numbers(array: np.ndarray, where: str) -> np.ndarray:
    """[examples, ...] in uint8 if it fits, and otherwise in float32."""
    if array.dtype.kind not in "buif":
        raise InputError(f"{where} must hold numbers; got {array.dtype}.")
    if array.ndim < 2 or array.size == 0:
        raise InputError(f"{where} must be [examples, values, ...], not empty; got {array.shape}.")
    if array.dtype.kind != "f" and array.min() >= 0 and array.max() <= 255:
        return array.astype(np.uint8, copy=False)
    with np.errstate(over="ignore"):
        array = array.astype(np.float32, copy=False)
    if (infinite := np.isinf(array).reshape(len(array), -1).any(1)).any():
        raise InputError(f"{where}: example {infinite.argmax()} holds infinity.")
    return array


def with_graphs(x: np.ndarray, graphs: np.ndarray | None, where: str) -> Split:
    """Examples with their own adjacency matrices, cut down to the vertices that are real.

    Padding is the last vertices of an example that have no edge, and only zeros or NaN in x.
    """
    if graphs is None:
        return Split(x)
    if graphs.shape != (expected := (len(x), x.shape[1], x.shape[1])):
        raise InputError(f"{where} must have shape {expected}; got {graphs.shape}.")
    if graphs.dtype.kind not in "buif":
        raise InputError(f"{where} must hold numbers; got {graphs.dtype}.")
    if not (valid := np.isfinite(graphs) & (graphs >= 0)).all():
        example, sender, receiver = np.argwhere(~valid)[0]
        raise InputError(
            f"{where}: in example {example}, the edge from {sender} to {receiver} has the weight "
            f"{graphs[example, sender, receiver]:g}. Weights must be finite and not negative."
        )
    used = graphs.any(1) | graphs.any(2) | np.nan_to_num(x).reshape(*x.shape[:2], -1).any(2)
    used[:, 0] = True
    sizes = x.shape[1] - used[:, ::-1].argmax(1)
    x = x.astype(np.float32)
    x[np.arange(x.shape[1]) >= sizes[:, None]] = np.nan  # So that it is left out of the moments.
    return Split(x, graphs=objects([g[:n, :n] for g, n in zip(graphs, sizes, strict=True)]))


def _targets(y: np.ndarray, examples: int, class_names: list[str], where: str) -> np.ndarray:
    if y.shape[:1] != (examples,) or not y.size or y.dtype.kind not in "buifSU":
        raise InputError(
            f"{where} must have one label for each of {examples} examples; "
            f"got shape {y.shape} of {y.dtype}."
        )
    y = y.ravel() if y.size == examples else y
    if y.dtype.kind in "SU":
        return _as_text(y).astype(object)
    if y.ndim == 2 and np.isin(y, (0, 1)).all() and (y.sum(1) == 1).all():  # One-hot.
        y = y.argmax(1)
    if not (finite := np.isfinite(y).reshape(examples, -1).all(1)).all():
        raise InputError(f"{where}: example {finite.argmin()} has label NaN or infinity.")
    if class_names and y.ndim > 1:
        raise InputError(f"{where} must have one label an example, to go with class_names.")
    return name_labels(y, class_names, where, advice=CLASS_ADVICE) if class_names else y


def _class_names(array: np.ndarray, path: object) -> list[str]:
    if array.dtype.kind not in "buifSU":
        raise InputError(f"{path}: class_names must hold text; got {array.dtype}.")
    names = _as_text(array.ravel()).tolist()
    for name, count in collections.Counter(names).items():
        if count > 1:
            raise InputError(f"{path}: class_names lists {name!r} {count} times.")
    return names


def _as_text(array: np.ndarray) -> np.ndarray:
    return (
        np.char.decode(array, "utf-8", "replace") if array.dtype.kind == "S" else array.astype(str)
    )
