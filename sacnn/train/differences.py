"""Says how a config, or data, differs from what a run folder holds."""

from collections.abc import Collection, Iterator
from typing import Any

from sacnn.config import Settings, is_open
from sacnn.data import DatasetInfo

_NAMES_SHOWN = 3


def config_differences(before: Settings, now: Settings, ignored: Collection[str]) -> list[str]:
    return [
        _change(key, before.get(key, "unset"), value)
        for key, value in {**dict.fromkeys(before, "unset"), **now}.items()
        if before.get(key) != value and key not in ignored and not is_open(key, value)
    ]


def data_differences(
    before: DatasetInfo, now: DatasetInfo, counts_before: dict[str, int], counts: dict[str, int]
) -> str:
    """Empty if they are the same. Folders before release 0.5 hold no `counts_before`."""
    if before.sha256 == now.sha256:
        return "a different graph" * (before.graph_sha256 != now.graph_sha256)
    changes = [
        _change(f"the number of {split} examples", f"{count:,}", f"{counts[split]:,}")
        for split, count in counts_before.items()
        if count != counts[split]
    ]
    if before.shape != now.shape:
        changes.append(_change("an example's shape", before.shape, now.shape))
    changes += _renamed("classes", before.class_names, now.class_names)
    changes += _renamed("vertices", before.encoder.node_names(), now.encoder.node_names())
    return f"different data: {'; '.join(changes) or 'its values, labels or order have changed'}"


def _change(subject: str, before: Any, now: Any) -> str:
    return f"{subject} was {before} and is now {now}"


def _renamed(subject: str, before: list[str] | None, now: list[str] | None) -> Iterator[str]:
    old, new = {*(before or ())}, {*(now or ())}
    for verb, names in (("lost", sorted(old - new)), ("gained", sorted(new - old))):
        if names:
            more = f" and {len(names) - _NAMES_SHOWN:,} more" * (len(names) > _NAMES_SHOWN)
            yield f"the {subject} have {verb} {', '.join(map(repr, names[:_NAMES_SHOWN]))}{more}"
