"""Reuters-21578's SGML files (Lewis 1997)."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from sacnn.errors import InputError

# Cardoso-Cachopo's R8: the ModApte stories that have one topic, and one of these.
R8 = ("acq", "crude", "earn", "grain", "interest", "money-fx", "ship", "trade")


class Story(NamedTuple):
    """`split` is `train` or `test` in the ModApte split, and otherwise `None`."""

    number: str
    split: str | None
    topics: list[str]
    text: str


def parse_stories(sgml: str, name: object) -> Iterator[Story]:
    """The files are too regular to need an SGML parser, and not valid enough for an XML one."""
    before, *stories = sgml.split("<REUTERS ")
    if not stories:
        raise InputError(f"{name} is damaged: it holds no <REUTERS> story.")
    line = before.count("\n") + 1
    for story in stories:
        if "</REUTERS>" not in story:
            raise InputError(f"{name} is damaged: the story on line {line} has no </REUTERS>.")
        line += story.count("\n")
        tag, _, story = story.partition("</REUTERS>")[0].partition(">")
        attributes = dict(re.findall(r'(\w+)="([^"]*)"', tag))
        split = {"TRAIN": "train", "TEST": "test"}.get(attributes.get("LEWISSPLIT", ""))
        topics = re.findall("<D>(.*?)</D>", _inside("TOPICS", story))
        parts = _inside("TITLE", story), _inside("BODY", story)
        text = "\n".join(parts) if any(parts) else _inside("TEXT", story)
        in_modapte = attributes.get("TOPICS") == "YES"
        number = attributes.get("NEWID", "")
        yield Story(number, split if in_modapte else None, topics, html.unescape(text))


def _inside(tag: str, story: str) -> str:
    found = re.search(f"<{tag}[^>]*>(.*?)</{tag}>", story, re.DOTALL)
    return found[1] if found else ""
