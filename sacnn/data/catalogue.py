"""The data sets that `data.name` can name, and which reader a `data.path` needs."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from ml_collections import ConfigDict

from sacnn.data import binary
from sacnn.data.arrays import read_npz
from sacnn.data.dataset import Dataset, Source, Split, make_dataset
from sacnn.data.download import download
from sacnn.data.image_folders import read_image_folders
from sacnn.data.published import Publication
from sacnn.errors import InputError, choose, local_path


class ImageSet(NamedTuple):
    classes: int
    grey: bool
    publication: Publication | None


IMAGE_SETS = {
    "digits": ImageSet(10, True, None),
    "mnist": ImageSet(10, True, Publication(binary.MNIST_FILES, binary.read_idx)),
    "cifar10": ImageSet(
        10,
        False,
        Publication(
            binary.CIFAR10_FILES, binary.read_cifar, "cifar-10-binary.tar.gz", "batches.meta.txt"
        ),
    ),
    "cifar100": ImageSet(
        100,
        False,
        Publication(
            binary.CIFAR100_FILES,
            binary.read_cifar,
            "cifar-100-binary.tar.gz",
            "fine_label_names.txt",
        ),
    ),
    "stl10": ImageSet(
        10,
        False,
        Publication(
            binary.STL10_FILES, binary.read_stl10, "stl10_binary.tar.gz", "class_names.txt"
        ),
    ),
}


def load_dataset(config: ConfigDict, seed: int) -> Dataset:
    """Reads and splits the data that `config`, the `data` group, asks for."""
    image_set = choose("data.name", config.name, IMAGE_SETS)
    if config.path:
        source = _read_path(local_path("data.path", config.path), image_set, config.image_size)
    elif image_set.publication:
        source = _read_path(
            download(config.name, image_set.publication), image_set, config.image_size
        )
    else:
        source = _bundled_digits()

    shapes = {name: split.inputs.shape[1:] for name, split in source.splits.items()}
    if len(set(shapes.values())) > 1:
        raise InputError(f"The splits' images differ in shape: {shapes}.")
    return make_dataset(
        config.name, source, config.validation_fraction, config.train_examples, seed
    )


def _read_path(path: Path, image_set: ImageSet, image_size: int) -> Source:
    classes, grey, publication = image_set
    if not path.exists():
        raise InputError(f"data.path: there is no file or folder {path}.")
    if path.suffix.lower() == ".npz":
        return read_npz(path, classes)
    source = publication.read(path, classes) if publication else None
    source = source or read_image_folders(path, image_size, grey)
    if source is None:
        files = f", and none of {', '.join(publication.required)}" if publication else ""
        raise InputError(
            f"{path} holds no class folders of images{files}. Give an .npz file by its own "
            "name. Pickled files, such as CIFAR's Python version, are never read."
        )
    return source


def _bundled_digits() -> Source:
    """The 1,797 images of 8×8 that come with scikit-learn (Alpaydin and Kaynak 1998)."""
    from sklearn.datasets import load_digits

    digits = load_digits()
    examples = Split(digits.images[..., None].astype(np.uint8), digits.target.astype(np.int32))
    return Source({"train": examples}, tuple(map(str, digits.target_names)))
