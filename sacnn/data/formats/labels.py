"""Checks, matches and orders labels and names."""

import contextlib
import re
import unicodedata
from collections.abc import Callable, Iterable

import numpy as np

from sacnn.errors import InputError

_TYPOGRAPHY = str.maketrans("‘’“”‐–—−", "''\"\"----")


def name_labels(
    labels: np.ndarray, class_names: list[str], where: object, first: int = 0, advice: str = ""
) -> np.ndarray:
    """The class names of labels that are counted from `first`."""
    last = first + len(class_names) - 1
    wrong = np.flatnonzero(~np.isin(labels, np.arange(first, last + 1)))
    if len(wrong):
        raise InputError(
            f"{where}: example {wrong[0]} has label {labels[wrong[0]]}, which is out of range; "
            f"labels must be whole numbers from {first} to {last}. {advice}".strip()
        )
    return np.array(class_names, object)[labels.astype(int) - first]


def numbered(classes: int) -> list[str]:
    return [str(number) for number in range(classes)]


def tidy(text: str) -> str:
    """Text without the differences that nobody can see."""
    return unicodedata.normalize("NFC", text.strip().strip("\0"))


def match_key(text: str) -> str:
    """The same for two spellings of a name or a number, or with curly quotes and long dashes."""
    return usual_spelling(text).translate(_TYPOGRAPHY)


def usual_spelling(text: str) -> str:
    """The same for Cat and cat., or for 1 and 1.0."""
    with contextlib.suppress(ValueError):
        if abs(number := float(text)) < 2**53:
            return repr(number)
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".\0")


def two_spellings(labels: Iterable[str]) -> tuple[str, str] | None:
    """The first label that is another spelling of an earlier one, and that one."""
    spellings: dict[str, str] = {}
    for label in labels:
        earlier = spellings.setdefault(match_key(label), label)
        if earlier != label and len(label) > 1:  # The letters a and A may well be two classes.
            return label, earlier
    return None


def finder(names: list[str]) -> Callable[[str], int | None]:
    """Makes the function that gives a name's place: of its exact spelling, or else of any."""
    places = {key(name): place for key in (match_key, str) for place, name in enumerate(names)}
    return lambda name: places.get(name, places.get(match_key(name)))


def natural_order(name: object) -> tuple[str, str]:
    """Puts "2" before "10"."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(name)), str(name)


def listed(names: list[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(repr(name[:40]) for name in names[:most]) + more
