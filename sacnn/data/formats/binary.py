"""The publishers' binary formats: MNIST's IDX, and the records of CIFAR and STL-10."""

import math
from collections.abc import Mapping

import numpy as np

from sacnn.data.examples import Split
from sacnn.data.formats.labels import name_labels
from sacnn.errors import InputError

Files = Mapping[str, bytes]
"""Uncompressed contents, by the publisher's file name."""

MNIST_FILES = {
    "train": ("train-images-idx3-ubyte", "train-labels-idx1-ubyte"),
    "test": ("t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte"),
}
CIFAR10_FILES = {
    "train": tuple(f"data_batch_{number}.bin" for number in range(1, 6)),
    "test": ("test_batch.bin",),
}
CIFAR100_FILES = {"train": ("train.bin",), "test": ("test.bin",)}
STL10_FILES = {"train": ("train_X.bin", "train_y.bin"), "test": ("test_X.bin", "test_y.bin")}


def read_idx(files: Files, names: tuple[str, ...], classes: list[str]) -> Split:
    """An IDX file of images [examples, rows, columns], and one of their labels."""
    images, labels = names
    return _pair(_idx(files, images, 3)[..., None], _idx(files, labels, 1), names, classes, first=0)


def read_cifar(files: Files, names: tuple[str, ...], classes: list[str]) -> Split:
    """Records of a label, then the red, green and blue planes of 32×32, row by row."""
    # CIFAR-100 gives a coarse label, then the fine one.
    label_bytes = 2 if len(classes) == 100 else 1
    images, labels = [], []
    for name in names:
        records = _records(files, name, label_bytes + 3 * 32 * 32)
        labels.append(name_labels(records[:, label_bytes - 1], classes, name))
        images.append(records[:, label_bytes:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1))
    return Split(np.ascontiguousarray(np.concatenate(images)), np.concatenate(labels))


def read_stl10(files: Files, names: tuple[str, ...], classes: list[str]) -> Split:
    """Three planes of 96×96, column by column, and a file of labels counted from 1."""
    images, labels = names
    planes = _records(files, images, 3 * 96 * 96).reshape(-1, 3, 96, 96)
    pixels = np.ascontiguousarray(planes.transpose(0, 3, 2, 1))
    return _pair(pixels, _records(files, labels, 1).ravel(), names, classes, first=1)


def _idx(files: Files, name: str, rank: int) -> np.ndarray:
    data, header = files[name], 4 + 4 * rank
    if data[:4] != bytes([0, 0, 8, rank]) or len(data) < header:
        raise InputError(f"{name} is not an IDX file of bytes with {rank} axes.")
    shape = np.frombuffer(data, ">u4", rank, offset=4).tolist()
    if not 0 < math.prod(shape) == len(data) - header:
        raise InputError(
            f"{name} is damaged or empty: its header gives the shape {shape}, "
            f"but {len(data) - header:,} bytes follow."
        )
    return np.frombuffer(data, np.uint8, offset=header).reshape(shape)


def _records(files: Files, name: str, size: int) -> np.ndarray:
    data = files[name]
    if not data or len(data) % size:
        raise InputError(
            f"{name} is damaged or empty: it has {len(data):,} bytes, and a record has {size:,}."
        )
    return np.frombuffer(data, np.uint8).reshape(-1, size)


def _pair(
    images: np.ndarray, labels: np.ndarray, names: tuple[str, ...], classes: list[str], first: int
) -> Split:
    if len(images) != len(labels):
        raise InputError(
            f"{names[0]} has {len(images)} images, but {names[1]} has {len(labels)} labels."
        )
    return Split(images, name_labels(labels, classes, names[1], first))
