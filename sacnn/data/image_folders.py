"""Images in one folder a class, perhaps under `train`, `validation` and `test`."""

import collections
import io
import itertools
import re
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image, ImageOps

from sacnn.data.dataset import Source, Split
from sacnn.data.files import Entry, reading, walk
from sacnn.errors import InputError

MAX_BYTES = 2**34

# HEIC needs a plug-in. It is listed so that such photos are reported, not passed over.
_IMAGE_NAME = re.compile(r".*\.(avif|bmp|gif|hei[cf]|jfif|jpe?g|p[bgnp]m|png|tiff?|webp)", re.I)
_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def read_image_folders(path: Path, size: int, grey: bool) -> Source | None:
    """Reads a folder or an archive of class folders, or gives `None` if it holds no images.

    Args:
      size: images are scaled, and cropped about the centre, to this many pixels a side.
      grey: whether to keep one channel, not three.
    """
    images = {}
    for entry in walk(path):
        if _IMAGE_NAME.fullmatch(entry.name.name):
            images[entry.name] = _decode(entry, size, grey)
            if len(images) * images[entry.name].size > MAX_BYTES:
                raise InputError(
                    f"At {size}×{size}, the images in {path} are over the limit of "
                    f"{MAX_BYTES:,} bytes. Lower data.image_size."
                )
    if not images:
        return None

    classes = _sort_into_classes(sorted(images, key=lambda name: name.parts), path)
    class_names = sorted(set(classes.get("train", {}).values()), key=_natural_order)
    numbers = {name: number for number, name in enumerate(class_names)}
    splits = {}
    for split, members in classes.items():
        if unknown := sorted(set(members.values()) - numbers.keys()):
            raise InputError(f"{path}: the {split} class {unknown[0]!r} has no training images.")
        labels = np.array([numbers[name] for name in members.values()], np.int32)
        splits[split] = Split(np.stack([images[name] for name in members]), labels)
    return Source(splits, tuple(class_names))


def _decode(entry: Entry, size: int, grey: bool) -> np.ndarray:
    data = io.BytesIO(entry.read())
    with reading(entry.name, ValueError, SyntaxError, Image.DecompressionBombError):
        try:
            image: Image.Image = Image.open(data)
        except Image.UnidentifiedImageError:
            raise ValueError("it is not an image of a kind that Pillow reads.") from None
        image.draft(None, (2 * size, 2 * size))  # A large JPEG decodes much sooner when reduced.
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I;16"):  # Pillow's conversion would clip it to white.
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        elif image.mode in ("I", "F"):
            raise ValueError("its 32-bit pixels have no fixed range. Give them in an .npz file.")
        elif image.has_transparency_data:  # The colour of a transparent pixel is arbitrary.
            white = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(white, image.convert("RGBA"))
        image = image.convert("L" if grey else "RGB")
        if image.size != (size, size):
            image = ImageOps.fit(image, (size, size))
        return np.asarray(image).reshape(size, size, -1)


def _sort_into_classes(
    names: list[PurePosixPath], path: Path
) -> dict[str, dict[PurePosixPath, str]]:
    """For each split, the class of each of its images."""
    # Pass over folders that only wrap the rest, as an archive's top folder does.
    depth = 0
    while all(len(name.parts) > depth + 2 for name in names) and (
        len({name.parts[depth] for name in names}) == 1
    ):
        depth += 1
    tops = {name.parts[depth].lower() for name in names if len(name.parts) > depth + 1}
    has_splits = any(_SPLITS.get(top) == "train" for top in tops) and (
        # "train" is also a vehicle: as a split, it holds folders.
        tops <= _SPLITS.keys()
        or any(_SPLITS.get(n.parts[depth].lower()) and len(n.parts) > depth + 2 for n in names)
    )

    classes: dict[str, dict[PurePosixPath, str]] = collections.defaultdict(dict)
    for name in names:
        folders = name.parts[depth:-1]
        split = "train"
        if has_splits and folders:
            if folders[0].lower() not in _SPLITS:
                raise InputError(f"{path}: {name} is outside train, validation and test.")
            split, folders = _SPLITS[folders[0].lower()], folders[1:]
        if not folders:
            raise InputError(f"{path}: {name} is not in a class folder, so it has no label.")
        classes[split][name] = folders[0]
    if not has_splits:
        _refuse_unknown_splits([name.parts[depth:-1] for name in names], path)
    return classes


def _refuse_unknown_splits(folders: list[tuple[str, ...]], path: Path) -> None:
    """`training_set/cat` beside `test_set/cat` would otherwise teach which split is which."""
    inside = collections.defaultdict(set)
    for top, *rest in folders:
        inside[top].add(rest[-1] if rest else "")
    for (one, first), (other, second) in itertools.pairwise(inside.items()):
        if len(shared := sorted(first & second - {""})) > 1 and "" not in first | second:
            raise InputError(
                f"{path}: {one} and {other} both hold the folders {shared[0]} and {shared[1]}, so "
                "it is not clear which are the classes. Name splits train, validation and test."
            )


def _natural_order(name: str) -> tuple[str, str]:
    """Puts the class "2" before the class "10"."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name
