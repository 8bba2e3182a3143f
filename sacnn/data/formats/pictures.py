"""Image files."""

import contextlib
import io
import itertools
import math
import re
import statistics
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import ExifTags, Image, ImageOps

from sacnn.data.formats.files import Entry, reading, walk
from sacnn.errors import InputError

MAX_BYTES = 2**34
MAX_PIXELS = 178_956_970  # Pillow's own.

# HEIC needs a plug-in. It is listed so that such photos are reported, not passed over.
_SUFFIX = re.compile(r"\.(avif|bmp|gif|hei[cf]|jfif|jpe?g|p[bgnp]m|png|tiff?|webp)")
# PNG at one bit a pixel, deflated as far as the format goes. JPEG and GIF give fewer.
_MAX_PIXELS_A_BYTE = 8 * 1032


def read_pictures(files: Iterable[Entry], size: int, grey: bool) -> dict[PurePosixPath, np.ndarray]:
    """Each image among the files, as uint8 [size, size, channels].

    Args:
      size: images are scaled, and cropped about the centre, to this many pixels a side.
      grey: whether to keep one channel, not three.
    """
    images: dict[PurePosixPath, np.ndarray] = {}
    for entry in filter(_is_picture, files):
        if (len(images) + 1) * size**2 * (1 if grey else 3) > MAX_BYTES:
            raise InputError(
                f"At {size}×{size}, the images are over the limit of "
                f"{MAX_BYTES:,} bytes. Lower data.image_size."
            )
        with _opened(entry) as image:
            images[entry.name] = _pixels(image, size, grey)
    return images


def typical_side(path: Path) -> int:
    """The median of the shorter sides of the first few hundred images, or 0 if there are none."""
    sides = []
    for entry in itertools.islice(filter(_is_picture, walk(path)), 200):
        with _opened(entry) as image:
            sides.append(min(image.size))
    return statistics.median_low(sides or [0])


def _is_picture(entry: Entry) -> bool:
    return bool(_SUFFIX.fullmatch(entry.suffix))


@contextlib.contextmanager
def _opened(entry: Entry) -> Iterator[Image.Image]:
    """The image, with only its header read."""
    content = entry.read()
    with reading(entry.name, Exception):  # Pillow's decoders raise errors of every type.
        try:
            image = Image.open(io.BytesIO(content))
        except Image.UnidentifiedImageError:
            raise ValueError("it is not an image of a kind that Pillow reads.") from None
        except Image.DecompressionBombError:
            raise ValueError(f"it is over the limit of {MAX_PIXELS:,} pixels.") from None
        if image.format == "EPS":
            raise ValueError("it is a PostScript program, which is never run.")
        is_bounded = image.format in ("PNG", "JPEG", "GIF")
        if is_bounded and math.prod(image.size) > _MAX_PIXELS_A_BYTE * len(content):
            raise ValueError(f"it is too small to hold {image.width}×{image.height} pixels.")
        yield image


def _pixels(image: Image.Image, size: int, grey: bool) -> np.ndarray:
    is_16_bit = image.mode.startswith("I;16") or (image.mode, image.format) == ("I", "PPM")
    image.draft(None, (2 * size, 2 * size))  # A large JPEG decodes much sooner when reduced.
    exif = image.getexif()
    for tag in exif.keys() - {ExifTags.Base.Orientation}:
        del exif[tag]  # Pillow would write them back, and fail on a camera's odd one.
    ImageOps.exif_transpose(image, in_place=True)
    if is_16_bit:  # Pillow's conversion would clip it to white.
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
