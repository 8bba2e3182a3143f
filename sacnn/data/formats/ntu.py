"""The `.skeleton` text of NTU RGB+D."""

import itertools

import numpy as np

from sacnn.errors import InputError

MAX_BODIES = 100
MAX_POSITIONS = 2**24


def parse_skeleton(text: str, name: object) -> np.ndarray:
    """[frames, bodies, joints, 3], with NaN where a body is absent.

    The file gives the number of frames; for each, the number of bodies; for each of those, a line
    that starts with its ID, the number of joints, and a line a joint that starts with x, y and z.
    """
    lines = _Lines(text, name)
    bodies: dict[str, int] = {}
    places, starts, joints = [], [], None
    frames = lines.count()
    for frame in range(frames):
        seen = set()
        for _ in range(lines.count()):
            body = lines.take().split()[0]
            while body in seen:  # Files that others convert give every body the same ID.
                body += "'"
            seen.add(body)
            places.append((frame, bodies.setdefault(body, len(bodies))))
            if len(bodies) > MAX_BODIES:
                raise lines.error(f"the clip is over the limit of {MAX_BODIES} bodies")
            count = lines.count()
            if joints not in (None, count):
                raise lines.error(f"a body has {count} joints, and an earlier one {joints}")
            joints = count
            starts.append(lines.at)
            lines.at += count
    if lines.at < len(lines.filled):
        raise lines.error(f"the file goes on after its {frames} frames, with {lines.take()[:40]!r}")
    if not joints:
        return np.empty((frames, 0, 0, 3))
    if frames * len(bodies) * joints > MAX_POSITIONS:
        raise InputError(f"{name} is over the limit of {MAX_POSITIONS:,} frames × bodies × joints.")
    positions = np.full((frames, len(bodies), joints, 3), np.nan)
    positions[*np.transpose(places)] = lines.points(starts, joints)
    return positions


class _Lines:
    """A cursor over the lines that are not blank. `at` is how many have been taken."""

    def __init__(self, text: str, name: object) -> None:
        self.name, self.all = name, text.splitlines()
        self.filled = list(filter(str.strip, self.all))
        self.at = 0

    def take(self) -> str:
        if self.at == len(self.filled):
            problem = f"ends early, at line {len(self.all)}" if self.filled else "is empty"
            raise InputError(f"{self.name} {problem}.")
        self.at += 1
        return self.filled[self.at - 1]

    def count(self) -> int:
        line = self.take().strip()
        if not line.isdecimal() or len(line) > 20:
            raise self.error(f"expected a count, but found {line[:40]!r}")
        if (count := int(line)) > len(self.filled) - self.at:
            raise self.error(f"the count is {count}, but the file ends early")
        return count

    def points(self, starts: list[int], joints: int) -> np.ndarray:
        """[bodies, joints, 3] from the lines that follow each start."""
        rows = [*itertools.chain.from_iterable(self.filled[s : s + joints] for s in starts)]
        # A file that is cut within its last z would otherwise give another number.
        if len(rows[-1].split()) == 3 < len(rows[0].split()):
            self.at = starts[-1] + joints
            raise self.error("the file ends early, within this line")
        try:
            return _coordinates(rows).reshape(-1, joints, 3)
        except ValueError:
            row = next(number for number, line in enumerate(rows) if not _is_point(line))
        self.at = starts[row // joints] + row % joints + 1
        raise self.error(f"expected a joint's x, y and z, but found {rows[row][:40]!r}")

    def error(self, problem: str) -> InputError:
        """A complaint about the line that was taken last."""
        numbers = [number for number, line in enumerate(self.all, 1) if line.strip()]
        return InputError(f"{self.name}, line {numbers[self.at - 1]}: {problem}.")


def _coordinates(rows: list[str]) -> np.ndarray:
    return np.loadtxt(rows, usecols=(0, 1, 2), comments=None, ndmin=2)


def _is_point(row: str) -> bool:
    try:
        _coordinates([row])
    except ValueError:
        return False
    return True
