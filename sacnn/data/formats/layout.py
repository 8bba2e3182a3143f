"""What the names of files and folders say of splits and classes."""

import collections
import itertools
import re
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from sacnn.data.examples import Split, objects
from sacnn.data.formats.labels import natural_order, tidy
from sacnn.errors import InputError

SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def split_named(name: str) -> str | None:
    """The split in a name such as `20news-bydate-train` or `METAB_test.csv`, if it has one."""
    splits = {SPLIT_WORDS.get(word) for word in re.findall("[a-z]+", name.lower())} - {None}
    return splits.pop() if len(splits) == 1 else None


def in_order(files: Mapping[PurePosixPath, Any], gather: Any = objects) -> Split:
    """The files' contents as examples, in the natural order of their names.

    Args:
      gather: makes one array of a list of contents.
    """
    names = sorted(files, key=natural_order)
    return Split(gather([files[name] for name in names]), names=objects([*map(str, names)]))


def by_class_folder(
    files: Mapping[PurePosixPath, Any], path: Path, gather: Any = objects
) -> tuple[dict[str, Split], list[str]]:
    """The splits and the class names of files laid out as `[SPLIT/]CLASS/...`."""
    splits = {}
    for split, classes in _sort_into_classes(sorted(files, key=natural_order), path).items():
        examples = in_order({name: files[name] for name in classes}, gather)
        splits[split] = examples._replace(targets=objects([*classes.values()]))
    class_names = set(splits["train"].targets) if "train" in splits else set()
    for split, examples in splits.items():
        if class_names and (unknown := sorted({*examples.targets} - class_names)):
            raise InputError(f"{path}: the {split} class {unknown[0]!r} has no training examples.")
    return splits, sorted(class_names, key=natural_order)


def folder_labels(names: Iterable[PurePosixPath], path: Path) -> np.ndarray | None:
    """The class of each file, in natural order, if every one has a class and there are several."""
    names = sorted(names, key=natural_order)
    try:
        splits = _sort_into_classes(names, path).values()
    except InputError:
        return None
    classes = {name: label for split in splits for name, label in split.items()}
    if len(classes) < len(names) or len({*classes.values()}) < 2:
        return None
    return objects([classes[name] for name in names])


def _sort_into_classes(
    names: list[PurePosixPath], path: Path
) -> dict[str, dict[PurePosixPath, str]]:
    """For each split, the class of each of its files."""
    # Pass over folders that only wrap the rest, as an archive's top folder does.
    depth = 0
    while all(len(name.parts) > depth + 2 for name in names) and (
        len({name.parts[depth] for name in names}) == 1
    ):
        depth += 1
    folders = {name: name.parts[depth:-1] for name in names}
    for name, inside in folders.items():  # Unzipping often makes seg_train/seg_train.
        folders[name] = inside[1:] if len(inside) > 2 and inside[0] == inside[1] else inside
    distinct = sorted(set(folders.values()) - {()})
    # "train" is also a vehicle: as a split, it holds folders or has only other splits beside it.
    has_splits = any(split_named(top) == "train" and rest for top, *rest in distinct) or (
        all(top.lower() in SPLIT_WORDS for top, *_ in distinct)
    )
    splits = {top: split_named(top) for top, *_ in distinct}
    if not has_splits:
        _refuse_unknown_splits(distinct, path)

    labelled = {splits[top] for top, *rest in distinct if rest}
    classes: dict[str, dict[PurePosixPath, str]] = collections.defaultdict(dict)
    for name, inside in folders.items():
        split: str | None = "train"
        if has_splits and inside:
            split, inside = splits[inside[0]], inside[1:]
        if split is None:
            raise InputError(f"{path}: {name} is outside train, validation and test.")
        if split == "test" and not inside and "test" not in labelled and "train" in labelled:
            continue  # A competition's test files, which are for predicting.
        if not inside:
            raise InputError(f"{path}: {name} is not in a class folder, so it has no label.")
        classes[split][name] = tidy(inside[0])
    return classes


def _refuse_unknown_splits(folders: list[tuple[str, ...]], path: Path) -> None:
    """`fold_1/cat` beside `fold_2/cat` would otherwise teach which fold is which."""
    inside = collections.defaultdict(set)
    for top, *rest in folders:
        inside[top].add(rest[-1] if rest else "")
    for (one, first), (other, second) in itertools.pairwise(inside.items()):
        if len(shared := sorted(first & second)) > 1 and "" not in first | second:
            raise InputError(
                f"{path}: {one} and {other} both hold the folders {shared[0]} and {shared[1]}, so "
                "it is not clear which are the classes. Name splits train, validation and test."
            )
