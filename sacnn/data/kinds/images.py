"""Images: in class folders, in a publisher's binary files, or in arrays."""

import dataclasses
import itertools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from sacnn.data.examples import Source, Split, objects
from sacnn.data.formats import imagenet, npz
from sacnn.data.formats.files import walk
from sacnn.data.formats.labels import name_labels, numbered
from sacnn.data.formats.layout import by_class_folder, folder_labels, in_order
from sacnn.data.formats.pictures import read_pictures, typical_side
from sacnn.data.formats.published import Publication
from sacnn.data.kinds.encoder import Encoder
from sacnn.data.scaling import check_scale, moments
from sacnn.errors import InputError

MAX_AUTOMATIC_SIDE = 48


@dataclasses.dataclass(frozen=True)
class Images(Encoder):
    """Pixels, or the means of blocks of them. On a graph they are its vertices, row by row.

    Attributes:
      shape: height, width and channels.
      from_files: whether the pixels run from 0 to 255, as an image file's do.
      shrink: the side of a block.
    """

    kind = "images"
    shape: list[int]
    from_files: bool
    shrink: int = 1

    @classmethod
    def fit(cls, train: Split, config: ConfigDict) -> Images:
        height, width, channels = train.inputs.shape[1:]
        if height % config.shrink or width % config.shrink:
            raise InputError(
                f"data.shrink={config.shrink} does not divide images of {height}×{width}."
            )
        return cls([height, width, channels], train.inputs.dtype == np.uint8, config.shrink)

    @property
    def grid(self) -> list[int]:
        """The height and width of an encoded image."""
        return [side // self.shrink for side in self.shape[:2]]

    @property
    def default_graph(self) -> str:
        return ""

    def encode(self, inputs: np.ndarray) -> np.ndarray:
        inputs = as_images(inputs, "The images")
        if list(inputs.shape[1:]) != self.shape:
            raise InputError(
                f"The training images have the shape {self.shape}, and these differ in shape: "
                f"{list(inputs.shape[1:])}. The first axis must count the images."
            )
        if self.shrink == 1:
            return inputs
        offsets = itertools.product(range(self.shrink), repeat=2)
        parts = (inputs[:, i :: self.shrink, j :: self.shrink] for i, j in offsets)
        return sum(parts, np.zeros((), np.float32)) / self.shrink**2

    def read(self, path: Path, config: ConfigDict) -> Split:
        if path.suffix.lower() in (".npz", ".npy"):
            return npz.read_inputs(path)
        side, width, channels = self.shape
        pictures = read_pictures(walk(path), side, grey=channels == 1)
        if pictures and not (self.from_files and side == width and channels in (1, 3)):
            raise InputError("This run was trained on arrays unlike image files. Give it arrays.")
        return in_order(pictures, np.array)

    def accept(self, inputs: Any, config: ConfigDict) -> Split:
        return Split(npz.as_numbers(np.asarray(inputs), "The images"))

    def node_names(self) -> list[str]:
        return numbered(math.prod(self.grid))

    def points(self, train: np.ndarray, rule: str, config: ConfigDict) -> np.ndarray:
        if rule == "position":
            return np.indices(self.grid).reshape(2, -1).T
        return super().points(train, rule, config)


def read_images(
    path: Path,
    config: ConfigDict,
    classes: int = 0,
    grey: bool = False,
    publication: Publication | None = None,
) -> Source:
    """Reads an `.npz` file, a publisher's files or class folders.

    Args:
      classes: how many a published set has.
    """
    needs_labels = config.task != "clustering"
    if path.suffix.lower() in (".npz", ".npy"):
        return from_arrays(*npz.read_splits(path, needs_labels), path, classes)
    if publication and (found := publication.read(path, classes)):
        return Source(found[0], Images.fit, found[1])
    side = config.image_size or min(typical_side(path), MAX_AUTOMATIC_SIDE)
    if not (pictures := read_pictures(walk(path), side, grey)):
        files = f", and none of {', '.join(publication.required)}" if publication else ""
        raise InputError(
            f"{path} holds no {'class folders of ' * needs_labels}images{files}. Give a folder, a "
            "tar or zip archive, or an .npz file. Archives inside it are not opened, and pickled "
            "files, such as CIFAR's Python version, are never read."
        )
    settings = {"data.image_size": side}
    if needs_labels:
        splits, class_names = by_class_folder(pictures, path, np.stack)
        return Source(splits, Images.fit, class_names, settings=settings)
    examples = in_order(pictures, np.stack)._replace(targets=folder_labels(pictures, path))
    return Source({"train": examples}, Images.fit, settings=settings)


def read_imagenet(path: Path, config: ConfigDict) -> Source:
    """The training images of the classes in the subset that `data.name` names."""
    classes, side = imagenet.SUBSETS[config.name].split(), config.image_size or MAX_AUTOMATIC_SIDE
    pictures = read_pictures(imagenet.training_files(path, classes), side, grey=False)
    if missing := sorted({*classes} - {*map(imagenet.class_of, pictures)}):
        raise InputError(
            f"{path} has no training images of {', '.join(missing)}. Give a folder that holds "
            "each of these as a folder or a .tar file."
        )
    distinct = {imagenet.identity(name): name for name in sorted(pictures)}
    examples = in_order({name: pictures[name] for name in distinct.values()}, np.stack)
    labels = objects([*map(imagenet.class_of, examples.names)])
    splits = {"train": examples._replace(targets=labels)}
    return Source(splits, Images.fit, sorted(classes), settings={"data.image_size": side})


def from_arrays(
    splits: Mapping[str, Split], class_names: list[str], path: object, classes: int = 0
) -> Source:
    """The contents of an `.npz` file as images, with labels below `classes` if that is given."""
    splits = {
        name: split._replace(inputs=as_images(split.inputs, f"{path}: x_{name}"))
        for name, split in splits.items()
    }
    first = next(iter(splits.values()))
    usual = moments(first.inputs[:: first.size // 1000 + 1])
    for name, split in splits.items():
        check_scale(split.inputs[:: split.size // 1000 + 1], *usual, f"{path}: x_{name}")
        if classes and _are_numbers(split.targets):
            where = f"{path}: y_{name}"
            name_labels(split.targets, numbered(classes), where, advice=npz.CLASS_ADVICE)
    if classes and _are_numbers(first.targets):
        class_names = numbered(int(first.targets.max()) + 1)
    return Source(splits, Images.fit, class_names)


def _are_numbers(labels: np.ndarray | None) -> bool:
    return labels is not None and labels.dtype != object


def as_images(array: np.ndarray, where: str) -> np.ndarray:
    """[examples, height, width(, channels)] with its channel axis."""
    if array.ndim not in (3, 4):
        raise InputError(
            f"{where} must be [examples, height, width] or [examples, height, width, channels]; "
            f"got shape {array.shape}."
        )
    if array.ndim == 4 and array.shape[1] <= 4 < min(array.shape[2:]):
        raise InputError(
            f"{where} has shape {array.shape}, with the channels first. "
            "Put them last: x.transpose(0, 2, 3, 1)."
        )
    array = array[..., None] if array.ndim == 3 else array
    if array.dtype.kind == "f" and (broken := np.isnan(array).any(axis=(1, 2, 3))).any():
        raise InputError(f"{where}: example {broken.argmax()} holds NaN.")
    return array


def bundled_digits() -> Source:
    """The 1,797 images of 8×8 that come with scikit-learn (Alpaydin and Kaynak 1998)."""
    from sklearn.datasets import load_digits

    digits = load_digits()
    examples = Split(digits.images[..., None].astype(np.float32), digits.target)
    return Source({"train": examples}, Images.fit, numbered(10))
