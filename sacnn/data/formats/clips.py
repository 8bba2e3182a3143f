"""Skeleton clips: NTU's `.skeleton` text, JSON and `.npy`."""

import json
import re
from typing import Any, NamedTuple

import numpy as np

from sacnn.data.formats.files import Entry, reading
from sacnn.data.formats.labels import tidy
from sacnn.data.formats.npy import read_arrays
from sacnn.data.formats.ntu import parse_skeleton
from sacnn.errors import InputError

SUFFIXES = (".skeleton", ".json", ".npy")
BODIES = 2

_MAX_COORDINATE = 1e18  # Its square must fit in float32.

_NAMINGS = (
    r"S\d{3}C(?P<view>\d{3})P(?P<subject>\d{3})R\d{3}(?P<action>A\d{3})",  # NTU RGB+D
    r"(?P<action>a\d\d)_s(?P<subject>\d\d)_e\d\d_v(?P<view>\d\d)",  # Northwestern-UCLA
)


class Clip(NamedTuple):
    """A clip of fixed length, and what its file says of it.

    Attributes:
      poses: as `resample` gives them; `None` if the file never shows a body.
      subject, view: 0 if unknown.
    """

    poses: Any
    label: str | None
    subject: int
    view: int


def read_clip(entry: Entry, frames: int) -> Clip:
    label = None
    positions: Any
    if entry.suffix == ".skeleton":
        with reading(entry.name, UnicodeError):
            positions = parse_skeleton(entry.read().decode("utf-8-sig"), entry.name)
    elif entry.suffix == ".npy":
        positions = read_arrays(entry).get("x")
    else:
        positions, label = _read_json(entry)
    matches = (re.match(naming, entry.name.name, re.IGNORECASE) for naming in _NAMINGS)
    named = next((match.groupdict() for match in matches if match), {})
    poses = resample(positions, frames, entry.name, tracked=entry.suffix == ".skeleton")
    label = label or named.get("action")
    return Clip(poses, label, int(named.get("subject", 0)), int(named.get("view", 0)))


def _read_json(entry: Entry) -> tuple[Any, str | None]:
    """The positions, and the label if there is one."""

    def fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            key = key.strip().lower()
            if key in ("skeletons", "label") and key in found and found[key] != value:
                raise ValueError(f"it gives {key} twice.")
            found[key] = value
        return found

    with reading(entry.name, ValueError, RecursionError):
        clip = json.loads(entry.read(), object_pairs_hook=fields)
    if not isinstance(clip, dict):
        return clip, None
    if "skeletons" not in clip:
        raise InputError(f"{entry.name} is not a clip: it has no key skeletons.")
    label = clip.get("label")
    if isinstance(label, dict) or (isinstance(label, list) and len(label) != 1):
        raise InputError(f"{entry.name}: label must be one name or number.")
    is_missing = label is None or label != label  # pandas writes NaN.
    return clip["skeletons"], None if is_missing else tidy(str(label))


def resample(positions: Any, frames: int, name: object, tracked: bool = False) -> np.ndarray | None:
    """Evenly spaced frames of the two bodies that move most.

    Args:
      positions: [frames, joints, 2 or 3] or [frames, bodies, joints, 2 or 3]. A joint that is
        NaN, or zero on every axis, was not seen.
      tracked: whether the bodies are a sensor's IDs, of which there can be many.

    Returns:
      [frames, joints, 2, 4]: x, y, z and 1, or four zeros for a joint that was not seen.
      `None` if none ever was.
    """
    shapes = "[frames, joints, 2 or 3] or [frames, bodies, joints, 2 or 3]"
    try:
        if np.iscomplexobj(positions := np.asarray(positions)):
            raise TypeError("they are complex")
        with np.errstate(over="ignore"):
            positions = positions.astype(np.float32)
    except (TypeError, ValueError, OverflowError) as error:
        cause = str(error).replace("setting an array element with a sequence. ", "")[:150]
        raise InputError(f"{name} must hold numbers of the shape {shapes}: {cause}") from None
    if not positions.size:
        return None
    if positions.ndim not in (3, 4) or positions.shape[-1] not in (2, 3):
        raise InputError(f"{name} must hold skeletons {shapes}; got shape {positions.shape}.")
    positions = positions.reshape(len(positions), -1, *positions.shape[-2:])
    if positions.shape[1] > 6 and not tracked:
        raise InputError(
            f"{name} has the shape {positions.shape}, and so over six bodies. "
            "If it is a batch of clips, give it as x in an .npz file."
        )
    seen = np.isfinite(positions).all(-1, keepdims=True) & positions.any(-1, keepdims=True)
    if not seen.any():
        return None
    positions = np.where(seen, positions, 0)
    if (largest := np.abs(positions).max()) > _MAX_COORDINATE:
        raise InputError(f"{name} has a coordinate of {largest:g}. Mark unseen joints with NaN.")

    # The sensor can take furniture for a person, and list it first.
    moves = np.abs(np.diff(positions, axis=0)) * (seen[1:] & seen[:-1])
    bodies = np.lexsort((-seen.sum((0, 2, 3)), -moves.sum((0, 2, 3))))[:BODIES]
    positions, seen = positions[:, bodies], seen[:, bodies]

    shown = np.flatnonzero(seen.any((1, 2, 3)))
    picks = np.linspace(shown[0], shown[-1], frames).round().astype(int)
    poses = np.zeros((frames, positions.shape[2], BODIES, 4), np.float32)
    poses[:, :, : len(bodies), : positions.shape[-1]] = positions[picks].swapaxes(1, 2)
    poses[:, :, : len(bodies), 3:] = seen[picks].swapaxes(1, 2)
    return poses
