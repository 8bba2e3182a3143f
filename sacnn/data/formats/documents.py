"""Documents: one a file, one a line, or one a row of a table."""

import re
from pathlib import Path, PurePosixPath

from sacnn.data.examples import Split, objects
from sacnn.data.formats import records
from sacnn.data.formats.delimited import find_tables, read_table
from sacnn.data.formats.files import Entry, walk
from sacnn.data.formats.labels import listed, match_key
from sacnn.data.formats.layout import in_order, split_named
from sacnn.data.formats.tables import Table
from sacnn.errors import InputError

_SUFFIXES = ("", ".txt", ".text", ".md", ".eml")
# The columns of a table of label and text that has no header.
_UNNAMED = ("", "0", "1")


def read_files(path: Path, encoding: str) -> dict[PurePosixPath, str]:
    """Each text file at `path`. A newsgroup's messages have no suffix."""

    def is_document(entry: Entry) -> bool:
        is_readme = entry.name.stem.lower() in ("readme", "license", "licence")
        return (entry.suffix in _SUFFIXES or entry.suffix[1:].isdigit()) and not is_readme

    return {entry.name: entry.text(encoding) for entry in filter(is_document, walk(path))}


def read_unlabelled(path: Path, encoding: str, text: str, target: str) -> Split:
    """The documents at `path`, in order. `text` and `target` are the columns known in training."""
    files = read_files(path, encoding)
    # R8's kind of file: one a split, with a label and a tab on each line.
    are_tables = len(files) <= 3 and all(
        split_named(name.name) and "\t" in content[:100] for name, content in files.items()
    )
    if are_tables and (tables := find_tables(path)):
        entry = tables.get("test", tables["train"])
        return from_table(read_document_table(entry, encoding, [text, target]), text)
    if path.is_file() and (content := files.get(PurePosixPath(path.name))) is not None:
        if not content.strip():
            raise InputError(f"{path} is empty.")
        return Split(objects(re.split(r"\r\n|\r|\n", content.rstrip())))
    return in_order(files)


def from_table(table: Table, text: str) -> Split:
    """The column `text`, or the wordiest if the table has none of that name."""
    if text in _UNNAMED or table.find(text) is None:
        text = wordiest(table)
        if table.is_numeric(text):
            raise InputError(f"{table.source} has no column of text, only {listed(table.columns)}.")
    others = [name for name in table.columns if table.find(name) != table.find(text)]
    ids = records.id_columns(table, others)
    return Split(table.column(text), names=records.row_names(table, ids))


def read_document_table(entry: Entry, encoding: str, names: list[str]) -> Table:
    """The table below its header. Without one, its columns are numbered, as pandas does it.

    Args:
      names: columns that a header would have, as far as they are known.
    """
    table = read_table(entry, encoding, plain=entry.suffix == ".txt")
    first = [*map(match_key, table.cells[0])]
    is_named = any(match_key(name) in first for name in names if name not in _UNNAMED)
    if table.shape[1] <= 2 and not is_named and table.cells[0].tolist() != table.columns:
        text = int(wordiest(table))
        # A header is not a sentence, and is not also one of the labels.
        labels = set(table.cells[1:, 1 - text]) if table.shape[1] == 2 else set()
        if len(first[text].split()) > 2 or first[text - 1] in map(match_key, labels):
            return table
    return records.with_header(table)


def wordiest(table: Table, other_than: str | None = None) -> str:
    """The column that holds the documents."""
    if not (columns := [name for name in table.columns if name != other_than]):
        raise InputError(f"{table.source} needs a column of text beside {other_than!r}.")
    return max(columns, key=lambda name: len(" ".join(table.column(name)[:1000]).split()))
