"""Skeleton clips: NTU's `.skeleton` text, JSON and `.npy`."""

import json
import re
from typing import Any, NamedTuple

import numpy as np

from sacnn.data.formats.files import Entry, reading
from sacnn.data.formats.labels import tidy
from sacnn.data.formats.npz import read_arrays
from sacnn.errors import InputError

SUFFIXES = (".skeleton", ".json", ".npy")
BODIES = 2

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
        positions = parse_skeleton(entry.text("utf-8"), entry.name)
    elif entry.suffix == ".npy":
        positions = read_arrays(entry)["x"]
    else:
        with reading(entry.name, ValueError, RecursionError):
            positions = json.loads(entry.read())
        if isinstance(positions, dict):
            fields = {key.lower(): value for key, value in positions.items()}
            positions, label = fields.get("skeletons"), fields.get("label")
    matches = (re.match(naming, entry.name.name, re.IGNORECASE) for naming in _NAMINGS)
    named = next((match.groupdict() for match in matches if match), {})
    poses = resample(positions, frames, entry.name, tracked=entry.suffix == ".skeleton")
    label = named.get("action") if label is None else tidy(str(label))
    return Clip(poses, label, int(named.get("subject", 0)), int(named.get("view", 0)))


def parse_skeleton(text: str, name: object) -> np.ndarray:
    """[frames, bodies, joints, 3] from NTU's format, with NaN where a body is absent.

    The file gives the number of frames; for each, the number of bodies; for each of those, a line
    that starts with its ID, the number of joints, and a line a joint that starts with x, y and z.
    """
    lines = list(filter(str.strip, text.splitlines()))
    bodies: dict[str, int] = {}
    places, rows, sizes, at = [], [], set(), 0

    def count() -> int:
        nonlocal at
        at += 1
        if not 0 <= (number := int(lines[at - 1])) <= len(lines) - at:
            raise IndexError
        return number

    try:
        frames = count()
        for frame in range(frames):
            seen = set()
            for _ in range(count()):
                body = lines[at].split()[0]
                at += 1
                while body in seen:  # Files that others convert give every body the same ID.
                    body += "'"
                seen.add(body)
                joints = count()
                places.append((frame, bodies.setdefault(body, len(bodies))))
                sizes.add(joints)
                rows += lines[at : at + joints]
                at += joints
    except IndexError:
        raise InputError(
            f"{name} ends early: it has fewer lines than its counts promise."
        ) from None
    except ValueError:
        raise InputError(f"{name}: expected a count, but found {lines[at - 1][:40]!r}.") from None
    if at < len(lines):
        raise InputError(f"{name} goes on after its {frames} frames, with {lines[at][:40]!r}.")
    if len(sizes) > 1 or len(bodies) > 100:
        raise InputError(f"{name} must have at most 100 bodies, with equally many joints.")
    positions = np.full((frames, len(bodies), max(sizes, default=0), 3), np.nan)
    if rows:
        with reading(name, ValueError):
            values = np.loadtxt(rows, usecols=(0, 1, 2), comments=None, ndmin=2)
        positions[*np.transpose(places)] = values.reshape(len(places), -1, 3)
    return positions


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
        positions = np.array(positions, np.float32)
    except TypeError, ValueError:
        raise InputError(f"{name} must hold numbers of the shape {shapes}.") from None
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
