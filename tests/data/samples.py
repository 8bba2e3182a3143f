"""Writes small data sets in each format, byte by byte from the publishers' descriptions."""

import io
import struct
import tarfile

import numpy as np
from PIL import Image

from sacnn.config import load_config
from sacnn.data import load_dataset
from sacnn.data.catalogue import read_source


def load(name, path, seed=0, **settings):
    overrides = {"path": str(path), "validation_fraction": 0.0, **settings}
    config = load_config(name, {f"data.{key}": value for key, value in overrides.items()})
    return load_dataset(config.data, seed)


def custom(kind, path, **settings):
    return load(f"custom:{kind}", path, **settings)


def raw(kind, path, **settings):
    """What the reader finds, before anything is held out."""
    overrides = {f"data.{key}": value for key, value in {"path": path, **settings}.items()}
    return read_source(load_config(f"custom:{kind}", overrides).data, seed=0)


def write_text(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def skeleton_text(frames):
    """NTU's format, from a list of frames that each map a body's ID to its [joints, 3]."""
    lines = [len(frames)]
    for bodies in frames:
        lines.append(len(bodies))
        for body, joints in bodies.items():
            lines += [f"{body} 0 1 1 1 1 0 0.01 -0.25 2", len(joints)]
            lines += [f"{x} {y} {z} 336.5 192.8 1184.5 489.4 0 0 0 0 2" for x, y, z in joints]
    return "".join(f"{line}\r\n" for line in lines)


def examples(shape, classes=10):
    """Five training and three test examples, as {split: (images, labels)}."""
    rng = np.random.default_rng(0)
    labels = {"train": [0, 1, 1, classes - 1, 2], "test": [classes - 1, 0, 1]}
    return {
        split: (rng.integers(256, size=(len(y), *shape), dtype=np.uint8), np.array(y, np.uint8))
        for split, y in labels.items()
    }


def mnist(data=None):
    data, files = data or examples((4, 3, 1)), {}
    for (x, y), prefix in zip(data.values(), ("train", "t10k"), strict=True):
        files[f"{prefix}-images-idx3-ubyte"] = struct.pack(">4I", 2051, len(x), 4, 3) + x.tobytes()
        files[f"{prefix}-labels-idx1-ubyte"] = struct.pack(">2I", 2049, len(y)) + y.tobytes()
    return data, files


def cifar_records(x, y, coarse=b""):
    return [
        coarse + bytes([label]) + b"".join(image[..., colour].tobytes() for colour in range(3))
        for image, label in zip(x, y, strict=True)
    ]


def cifar10():
    data = examples((32, 32, 3))
    files = {f"data_batch_{n}.bin": r for n, r in enumerate(cifar_records(*data["train"]), 1)}
    files["test_batch.bin"] = b"".join(cifar_records(*data["test"]))
    files["batches.meta.txt"] = "\n".join("abcdefghij").encode() + b"\n\n"
    return data, files


def cifar100():
    data = examples((32, 32, 3), classes=100)
    return data, {f"{s}.bin": b"".join(cifar_records(*data[s], coarse=b"\x07")) for s in data}


def stl10_planes(x):
    return b"".join(image[..., colour].tobytes("F") for image in x for colour in range(3))


def stl10():
    data, files = examples((96, 96, 3)), {"unlabeled_X.bin": b"never read"}
    for split, (x, y) in data.items():
        files[f"{split}_X.bin"] = stl10_planes(x)
        files[f"{split}_y.bin"] = (y + 1).tobytes()
    return data, files


PUBLISHED = {"mnist": mnist, "cifar10": cifar10, "cifar100": cifar100, "stl10": stl10}


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def write_tar(path, files):
    """Compressed as the suffix says, and with the names exactly as given."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, f"w:{path.suffix[1:]}") as tar:
        for name, content in files.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return path


def write_images(folder, names):
    """One flat grey image a name: the first has the value 10, the next 20, and so on."""
    for number, name in enumerate(names, start=1):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (4, 4), 10 * number).save(folder / name, "PNG")
    return folder


def assert_holds(dataset, data):
    for split, (x, y) in data.items():
        np.testing.assert_array_equal(getattr(dataset, split).inputs, x, strict=True)
        np.testing.assert_array_equal(getattr(dataset, split).targets, y)
