"""Image files."""

import io
import itertools
import re
import statistics
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image, ImageOps

from sacnn.data.formats.files import Entry, reading, walk
from sacnn.errors import InputError

MAX_BYTES = 2**34

# HEIC needs a plug-in. It is listed so that such photos are reported, not passed over.
_SUFFIX = re.compile(r"\.(avif|bmp|gif|hei[cf]|jfif|jpe?g|p[bgnp]m|png|tiff?|webp)")
_DAMAGE = (ValueError, SyntaxError, Image.DecompressionBombError)


def read_pictures(files: Iterable[Entry], size: int, grey: bool) -> dict[PurePosixPath, np.ndarray]:
    """Each image among the files, as uint8 [size, size, channels].

    Args:
      size: images are scaled, and cropped about the centre, to this many pixels a side.
      grey: whether to keep one channel, not three.
    """
    images = {}
    for entry in filter(_is_picture, files):
        with reading(entry.name, *_DAMAGE):
            images[entry.name] = _pixels(_open(entry), size, grey)
        if len(images) * images[entry.name].size > MAX_BYTES:
            raise InputError(
                f"At {size}×{size}, the images are over the limit of "
                f"{MAX_BYTES:,} bytes. Lower data.image_size."
            )
    return images


def typical_side(path: Path) -> int:
    """The median of the shorter sides of the first few hundred images, or 0 if there are none."""
    sides = []
    for entry in itertools.islice(filter(_is_picture, walk(path)), 200):
        with reading(entry.name, *_DAMAGE):
            sides.append(min(_open(entry).size))
    return statistics.median_low(sides or [0])


def _is_picture(entry: Entry) -> bool:
    return bool(_SUFFIX.fullmatch(entry.suffix))


def _open(entry: Entry) -> Image.Image:
    try:
        return Image.open(io.BytesIO(entry.read()))
    except Image.UnidentifiedImageError:
        raise ValueError("it is not an image of a kind that Pillow reads.") from None


def _pixels(image: Image.Image, size: int, grey: bool) -> np.ndarray:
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
