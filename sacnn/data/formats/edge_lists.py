"""A graph as a table of source, target and weight, with or without a header."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse

from sacnn.data.formats.labels import finder, match_key, numbered
from sacnn.data.formats.tables import Table, parse_numbers
from sacnn.errors import InputError

_INDEX_NAMES = ("", "id", "index", "unnamed: 0")
_ROLES = {
    **dict.fromkeys(("source", "src", "from", "sender", "senders", "origin"), 0),
    **dict.fromkeys(("target", "dst", "to", "receiver", "receivers", "destination"), 1),
    **dict.fromkeys(("weight", "weights"), 2),
}


def named_roles(table: Table) -> dict[int, str]:
    """The source, target and any weight column, if the first row names them."""
    header = zip(table.columns, map(match_key, table.cells[0]), strict=True)
    roles = {_ROLES[word]: column for column, word in header if word in _ROLES}
    return roles if {0, 1} <= roles.keys() else {}


def has_index(table: Table, names: list[str]) -> bool:
    """Whether the first column only numbers or names the rows, as pandas writes it."""
    corner = table.cells[0, 0]
    return match_key(corner) in _INDEX_NAMES and finder(names)(corner) is None


def read_edges(table: Table, names: list[str], skip_unknown: bool) -> Any:
    """A sparse matrix of the edges as they are listed. One that is repeated counts once."""
    table, columns = _below_header(table, names)
    ends = _vertices(table, columns[:2], names, skip_unknown)
    weights = table.numbers(columns[2]) if len(columns) == 3 else np.ones(table.shape[0])
    kept = (ends >= 0).all(0)
    if not kept.any():
        raise InputError(f"{table.source} has no edge between two words of the vocabulary.")
    ends, weights, lines = ends[:, kept], weights[kept], table.lines[kept]
    check_weights(weights, ends, names, lambda edge: f"{table.source}, line {lines[edge]}")
    _, once, same = np.unique(
        ends[0] * len(names) + ends[1], return_index=True, return_inverse=True
    )
    if (differs := weights != weights[once][same]).any():
        line = lines[differs.argmax()]
        raise InputError(f"{table.source}, line {line}: this edge has another weight further up.")
    return scipy.sparse.coo_array((weights[once], tuple(ends[:, once])), (len(names),) * 2)


def check_weights(
    weights: np.ndarray, ends: Any, names: list[str], where: Callable[[int], str]
) -> None:
    """`ends` is the edges' senders and receivers, and `where` says where an edge is written."""
    if not (valid := (weights >= 0) & np.isfinite(weights)).all():
        edge = int(valid.argmin())
        raise InputError(
            f"{where(edge)}: the edge from {names[ends[0][edge]]} to {names[ends[1][edge]]} has "
            f"the weight {weights[edge]:g}. Weights must be finite and not negative."
        )


def refuse_distances(name: str, source: object) -> None:
    if re.search("distance|cost|length|(?<![a-z])dist(?![a-z])", name, re.IGNORECASE):
        raise InputError(
            f"{source}: {name!r} grows as vertices get further apart, but a weight must shrink. "
            "Give its inverse under another name, or list the edges alone."
        )


def _below_header(table: Table, names: list[str]) -> tuple[Table, list[str]]:
    """The rows of edges, and their source, target and any weight column."""
    skipped = int(table.shape[1] > 2 and has_index(table, names))
    roles, columns, first = named_roles(table), table.columns[skipped:], table.cells[0, skipped:]
    if len(columns) not in (2, 3) and not roles:
        raise InputError(
            f"{table.source} has {table.shape[0]} rows of {table.shape[1]} cells. The data needs "
            f"an adjacency matrix of {len(names)}×{len(names)}, or an edge list of source, target "
            "and weight."
        )
    if len(columns) > 3 and 2 not in roles:
        raise InputError(f"{table.source} has several more columns. Name one of them weight.")
    rest = [column for column in columns if column not in roles.values()]
    columns = [roles.get(role) or rest.pop(0) for role in range(min(len(columns), 3))]

    is_text, find = parse_numbers(first)[1], finder(names)
    names_nothing = all(find(cell) is None for cell in first)
    # pandas numbers the columns, which shows only if the vertices have names.
    is_numbered = (
        first.tolist() == numbered(len(first)) and parse_numbers(table.cells[1:2])[1].any()
    )
    # A spoilt number for the first edge's weight does not make that edge a header.
    is_edge = not is_text[:2].any() or all(find(cell) is not None for cell in first[:2])
    names_weight = is_text[2:].any() and (not is_edge or first[-1].strip().isidentifier())
    if not (roles or names_weight or (names_nothing and (is_text.all() or is_numbered))):
        return table, columns
    if table.shape[0] == 1:
        raise InputError(f"{table.source} lists no edges.")
    if len(columns) == 3:
        refuse_distances(table.column(columns[2])[0], table.source)
    return table[1:], columns


def _vertices(table: Table, columns: list[str], names: list[str], skip_unknown: bool) -> np.ndarray:
    """[2, edges], by name or by number, whichever fits more; -1 for a name that may be skipped."""
    cells = np.stack([table.column(column) for column in columns])
    distinct = set(cells.ravel().tolist())
    by_name, by_number = (
        {cell: vertex for cell in distinct if (vertex := find(cell)) is not None}
        for find in (finder(names), finder(numbered(len(names))))
    )
    known = max(by_name, by_number, key=len)
    ends = np.reshape([known.get(cell, -1) for cell in cells.ravel().tolist()], cells.shape)
    if not (kept := (ends >= 0).all(0)).all() and not (skip_unknown and known is by_name):
        row = kept.argmin()
        raise InputError(
            f"{table.source}, line {table.lines[row]}: {cells[ends[:, row].argmin(), row][:60]!r} "
            f"is out of range. A vertex is a number from 0 to {len(names) - 1}, or a name in the "
            "data."
        )
    return ends
