"""Pictures of what is in each cluster."""

import io
from collections.abc import Iterator

import numpy as np
import scipy.special
from PIL import Image

COLUMNS, ROWS = 10, 10
_LEAST_SIDE, _GAP = 48, 2


def contact_sheets(images: np.ndarray, logits: np.ndarray) -> Iterator[tuple[int, bytes]]:
    """The number and a PNG file of each cluster that is not empty.

    A sheet runs from the surest member to the least sure. A large cluster is sampled evenly along
    that order, since its best members alone would flatter it.
    """
    clusters, confidence = logits.argmax(-1), scipy.special.log_softmax(logits, axis=-1).max(-1)
    pictures = as_pictures(images)
    for cluster in np.unique(clusters).tolist():
        members = np.flatnonzero(clusters == cluster)
        members = members[np.argsort(-confidence[members], kind="stable")]
        places = np.linspace(0, len(members) - 1, min(len(members), COLUMNS * ROWS))
        shown = pictures[members[places.round().astype(int)]]
        content = io.BytesIO()
        Image.fromarray(_tile(shown)).save(content, "PNG")
        yield cluster, content.getvalue()


def as_pictures(images: np.ndarray) -> np.ndarray:
    """[images, height, width, channels] as bytes in one or three channels, on one scale."""
    if images.dtype != np.uint8:
        low, high = np.nanmin(images), np.nanmax(images)
        images = np.nan_to_num((images - low) * np.float32(255 / (high - low or 1)))
    if images.shape[-1] not in (1, 3):
        images = images.mean(-1, np.float32, keepdims=True)
    return images.round().astype(np.uint8, copy=False)


def _tile(images: np.ndarray) -> np.ndarray:
    """[images, height, width, 1 or 3] -> one picture."""
    zoom = -(-_LEAST_SIDE // max(images.shape[1:3]))
    images = images.repeat(zoom, 1).repeat(zoom, 2)
    columns = min(len(images), COLUMNS)
    gaps = (0, -len(images) % columns), (_GAP, _GAP), (_GAP, _GAP), (0, 0)
    images = np.pad(images, gaps, constant_values=255)
    rows = images.reshape(-1, columns, *images.shape[1:]).swapaxes(1, 2)
    return rows.reshape(-1, columns * images.shape[2], images.shape[3]).squeeze()
