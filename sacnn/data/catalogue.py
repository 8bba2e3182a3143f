"""The data that `data.name` can name: how each is read, and where it comes from."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ml_collections import ConfigDict

from sacnn.data import download
from sacnn.data.diffusion import source_localization
from sacnn.data.examples import Source
from sacnn.data.formats import binary
from sacnn.data.formats.published import Publication
from sacnn.data.kinds.arrays import from_function, read_npz
from sacnn.data.kinds.images import bundled_digits, read_imagenet, read_images
from sacnn.data.kinds.molecules import read_molecules
from sacnn.data.kinds.series import read_series
from sacnn.data.kinds.skeletons import NORTHWESTERN_UCLA, NTU, read_skeletons
from sacnn.data.kinds.table import read_rows
from sacnn.data.kinds.text import read_reuters, read_text
from sacnn.errors import InputError, choose, local_path


class Listing(NamedTuple):
    """How to read some data, and how to come by it when `data.path` is not set.

    Attributes:
      read: takes a path and the `data` group of the config.
      origin: a function from the name to the downloaded files, or what to tell the user.
      make: takes the `data` group and the seed, for data that is not simply read from `data.path`.
    """

    read: Callable[[Path, ConfigDict], Source]
    origin: Callable[[str], Path] | str
    make: Callable[[ConfigDict, int], Source] | None = None


PUBLICATIONS = {
    "mnist": Publication(binary.MNIST_FILES, binary.read_idx),
    "cifar10": Publication(
        binary.CIFAR10_FILES, binary.read_cifar, "cifar-10-binary.tar.gz", "batches.meta.txt"
    ),
    "cifar100": Publication(
        binary.CIFAR100_FILES, binary.read_cifar, "cifar-100-binary.tar.gz", "fine_label_names.txt"
    ),
    "stl10": Publication(
        binary.STL10_FILES, binary.read_stl10, "stl10_binary.tar.gz", "class_names.txt"
    ),
}


def _published_images(name: str, classes: int, grey: bool = False) -> Listing:
    publication = PUBLICATIONS[name]
    return Listing(
        functools.partial(read_images, classes=classes, grey=grey, publication=publication),
        functools.partial(download.through_tfds, publication=publication),
    )


_read_digits = functools.partial(read_images, classes=10, grey=True)


def _make_digits(config: ConfigDict, seed: int) -> Source:
    if config.path:
        return _read_digits(existing("data.path", config.path), config)
    return bundled_digits()


CATALOGUE = {
    "digits": Listing(_read_digits, "", _make_digits),
    "mnist": _published_images("mnist", 10, grey=True),
    "cifar10": _published_images("cifar10", 10),
    "cifar100": _published_images("cifar100", 100),
    "stl10": _published_images("stl10", 10),
    **dict.fromkeys(
        ("image10", "imagedog"),
        Listing(
            read_imagenet,
            "ImageNet is released on request, at https://image-net.org. Give the folder of its "
            "training classes' folders or .tar files",
        ),
    ),
    **dict.fromkeys(
        ("tiny_image10", "tiny_imagedog"),
        Listing(
            read_imagenet,
            "Tiny ImageNet is at http://cs231n.stanford.edu/tiny-imagenet-200.zip. Give that file, "
            "or its folder,",
        ),
    ),
    "news20": Listing(read_text, download.from_addresses),
    "reuters": Listing(read_reuters, download.from_addresses),
    "ntu": Listing(
        functools.partial(read_skeletons, protocols=NTU),
        "NTU RGB+D is released on request, at https://rose1.ntu.edu.sg/dataset/actionRecognition/. "
        "Give nturgbd_skeletons_s001_to_s017.zip, or a folder of its .skeleton files,",
    ),
    "nucla": Listing(
        functools.partial(read_skeletons, protocols=NORTHWESTERN_UCLA),
        download.from_addresses,
    ),
    "dpp4": Listing(
        read_molecules,
        "DPP4 is in ci500747n_si_002.zip, the supporting information of Ma et al. (2015), at "
        "https://doi.org/10.1021/ci500747n. Give it, or a folder with DPP4's training and test CSV "
        "files, whose columns are MOLECULE, Act and the descriptors,",
    ),
    "metab": Listing(read_molecules, download.from_addresses),
    "tf198": Listing(
        read_series,
        "TF-198 is not public: ask the authors of Chang et al. (2018). Give a folder with an "
        "array or table of [steps, 198] flows, and their graph in a file with adj in its name,",
    ),
    # 2019 alone, in half hours: traffic collapses in 2020.
    "nyc_taxi": Listing(
        functools.partial(read_series, first_steps=365 * 48), download.from_addresses
    ),
    "source_localization": Listing(
        read_npz, "", functools.partial(from_function, source_localization)
    ),
    "images": Listing(read_images, "Give a folder of class folders of images"),
    "text": Listing(read_text, "Give a folder of class folders of .txt files, or a CSV file,"),
    "table": Listing(read_rows, "Give a CSV file"),
    "series": Listing(read_series, "Give a CSV or NumPy file with one row a step"),
    "skeletons": Listing(read_skeletons, "Give a folder of class folders of clips"),
    "arrays": Listing(read_npz, "Give an .npz file that holds x_train and y_train"),
}


def read_source(config: ConfigDict, seed: int, path: Path | None = None) -> Source:
    """The examples that `config`, the `data` group, asks for; or those like them at `path`."""
    read, origin, make = choose("data.name", config.name, CATALOGUE)
    if path is None and make:
        return make(config, seed)
    if path is None and config.path:
        path = existing("data.path", config.path)
    if path is None and isinstance(origin, str):
        raise InputError(f"{origin} with --config.data.path=PATH.")
    return read(path or origin(config.name), config)  # type: ignore[operator]


def existing(option: str, given: str | Path) -> Path:
    if not (path := local_path(option, given)).exists():
        raise InputError(f"{option}: there is no file or folder {path}.")
    return path
