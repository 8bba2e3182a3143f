"""Labels and file names in a form that is safe to show, on a terminal or anywhere else."""

import re

_BREAK = re.compile(r"[\t-\r\x85\u2028\u2029]")
# Control codes, the marks that turn the rest of a line around, and what XML forbids.
_UNSEEN = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def visible(text: str) -> str:
    r"""On one line, and with control codes spelled out, as in \x1b."""
    return _UNSEEN.sub(lambda found: ascii(found[0])[1:-1], _BREAK.sub(" ", encodable(text)))


def encodable(text: str) -> str:
    r"""With any byte of a file name that is not UTF-8 spelled out, as in \xe9."""
    # Python holds the byte 0xe9 of such a name as U+DCE9.
    return _SURROGATE.sub(lambda found: ascii(found[0])[1:-1].replace("udc", "x"), text)


def squeezed(text: str) -> str:
    """Visible, with single spaces between its words."""
    return " ".join(visible(text).split())


def code_point(character: str) -> str:
    """What stands for a character that a font lacks."""
    return f"[U+{ord(character):04X}]"
