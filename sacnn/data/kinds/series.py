"""Series in time, as windows of the last steps from which to forecast the next."""

import dataclasses
import re
from pathlib import Path
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from sacnn.data.examples import Source, Split
from sacnn.data.formats import flows
from sacnn.data.formats.adjacency import read_graph
from sacnn.data.formats.files import Entry, walk
from sacnn.data.formats.labels import finder, listed, match_key, natural_order, numbered
from sacnn.data.formats.layout import split_named
from sacnn.data.formats.records import ignored_columns
from sacnn.data.formats.tables import from_frame, is_frame
from sacnn.data.kinds.encoder import Encoder, check_encoded_size
from sacnn.errors import InputError, local_path

_SUFFIXES = (".csv", ".tsv", ".txt", ".npy", ".npz")
_GRAPH_NAME = re.compile("adj|graph|edge|distance", re.IGNORECASE)


@dataclasses.dataclass(frozen=True)
class Windows(Encoder):
    """Each series is a vertex, with its last steps as channels.

    Attributes:
      names: of the series.
      channels: the number of values that a series has at each step.
      forecast: the series that are predicted.
      incomplete: how many of a file's first windows lack a season's steps.
    """

    kind = "windows"
    names: list[str]
    channels: int
    forecast: list[str]
    incomplete: int = 0

    @property
    def per_vertex(self) -> bool:
        return True

    @property
    def predicted(self) -> np.ndarray:
        return np.isin(self.names, self.forecast)[:, None]

    def encode(self, inputs: np.ndarray) -> np.ndarray:
        return inputs

    def read(self, path: Path, config: ConfigDict) -> Split:
        return self._last_window(_read_flows(path, config, strict=False)[0], config)

    def accept(self, inputs: Any, config: ConfigDict) -> Split:
        if is_frame(inputs):
            table = from_frame(inputs)
            ignored = ignored_columns(table, config.ignore, strict=False)
            return self._last_window(flows.from_table(table, ignored), config)
        return self._last_window(flows.from_array(np.asarray(inputs), "The series"), config)

    def node_names(self) -> list[str]:
        return self.names

    def points(self, train: np.ndarray, rule: str, config: ConfigDict) -> np.ndarray:
        return super().points(train[..., -self.channels :], rule, config)

    def conform(self, split: Split, source: Source) -> Split:
        order = self._order(list(source.vertex_names), split.targets.shape[-1] // source.steps)
        if not (split := split.take(slice(self.incomplete, None))).size:
            raise InputError("These series are too short to score: no step has its data.seasons.")
        return split._replace(inputs=split.inputs[:, order], targets=split.targets[:, order])

    def rows(self, names: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A row for each series, or each channel of one, and a column for each step ahead."""
        chosen = values[0, self.predicted[:, 0]]
        steps = chosen.reshape(len(chosen), -1, self.channels).swapaxes(1, 2)
        suffixes = (
            [f":{channel}" for channel in range(self.channels)] if self.channels > 1 else [""]
        )
        labels = [name + suffix for name in self.forecast for suffix in suffixes]
        return np.array(labels, object), steps.reshape(len(labels), -1)

    def _last_window(self, series: flows.Flows, config: ConfigDict) -> Split:
        values = _gaps_marked(series.values, config)[
            :, self._order(series.names, series.values.shape[2])
        ]
        if len(values) < (needed := max([config.history, *(n + 1 for n in config.seasons)])):
            raise InputError(f"A forecast needs the last {needed} steps; got {len(values)}.")
        return Split(_inputs(_filled(values)[-needed:], config)[-1:])

    def _order(self, names: list[str], channels: int) -> list[Any]:
        if channels != self.channels:
            raise InputError(f"This run takes {self.channels} values a step; got {channels}.")
        find = finder(names)
        if not (missing := [name for name in self.names if find(name) is None]):
            return [*map(find, self.names)]
        if names == numbered(len(self.names)):  # An array has no names.
            return list(range(len(names)))
        raise InputError(f"The series {missing[0]!r} is not among {listed(names)}.")


def read_series(path: Path, config: ConfigDict, first_steps: int | None = None) -> Source:
    """Reads one file of series, or a folder with a file for each channel and perhaps a graph.

    Args:
      first_steps: how many steps to use, if not all.
    """
    series, graph = _read_flows(path, config)
    values, names = _gaps_marked(series.values[:first_steps], config), series.names
    history, horizon = config.history, config.horizon
    if len(values) < history + horizon:
        raise InputError(
            f"{path} has {len(values)} steps, one a row. That is too few for a data.history of "
            f"{history} and a data.horizon of {horizon}."
        )
    if any(season <= horizon for season in config.seasons):
        raise InputError(f"Each of data.seasons must be above data.horizon, {horizon}.")
    wanted = match_key(config.target)
    forecast = [name for name in names if not config.target or match_key(name) == wanted]
    if not forecast:
        raise InputError(f"data.target must be one of {listed(names)}; got {config.target!r}.")
    # Windows are views of the series, but targets are copied, and so are inputs with seasons.
    copied = horizon + (history + len(config.seasons) * (horizon + 2) if config.seasons else 0)
    check_encoded_size(
        f"{path}: the windows on {len(names):,} series",
        (len(values) - history - horizon + 1) * values[0].size * copied,
        "Lower data.horizon, or give fewer data.seasons or fewer steps.",
    )
    known = np.where(np.isin(names, forecast)[:, None], values, np.nan)
    inputs = _inputs(_filled(values)[:-horizon], config)
    targets = _windows(known[history:], horizon)

    def fit(train: Split, config: ConfigDict) -> Windows:
        # A longer season would leave training few examples of it, or none.
        if (longest := max(config.seasons, default=0)) > len(values) // 3:
            raise InputError(
                f"A season may be at most a third of the {len(values):,} steps; got {longest}."
            )
        return Windows(names, values.shape[2], forecast, max(longest + 1 - history, 0))

    notes = [
        f"{len(values):,} steps of {len(names):,} series, split by time",
        f"{history} steps in and {horizon} out",
        *series.notes,
    ]
    if missing := np.count_nonzero(np.isnan(values)):
        notes.append(f"{missing:,} values are missing, and are not scored")
    return Source(
        {"train": Split(inputs, targets, names=history + 1 + np.arange(len(inputs)))},
        fit,
        steps=horizon,
        adjacency=read_graph(graph, names, config) if graph and not config.graph else None,
        vertex_names=names,
        notes=notes,
    )


def _read_flows(
    path: Path, config: ConfigDict, strict: bool = True
) -> tuple[flows.Flows, Entry | None]:
    """The series at `path`, and the file beside them that holds their graph."""
    given = local_path("data.graph", config.graph).name
    entries = [e.held() for e in walk(path) if e.suffix in _SUFFIXES or e.name.name == path.name]
    entries = [entry for entry in entries if entry.name.stem.lower() != "readme"]
    graphs = [e for e in entries if _GRAPH_NAME.search(e.name.name) or e.name.name == given]
    graphs = graphs if len(entries) > 1 else []
    files = sorted(set(entries) - set(graphs), key=lambda entry: natural_order(entry.name))
    if not files or (len(graphs) > 1 and not config.graph):
        raise InputError(f"{path} must hold series in CSV or NumPy files, and at most one graph.")
    if len(files) > 1 and any(split_named(entry.name.name) for entry in files):
        raise InputError(f"{path}: give the whole series in one file. It is split by time.")
    first, *others = (
        flows.read_flows(entry, config.encoding, config.ignore, strict) for entry in files
    )
    if any(
        other.values.shape[:2] != first.values.shape[:2] or other.names != first.names
        for other in others
    ):
        raise InputError(f"{path}: each file is a channel, so all need the same steps and series.")
    values = np.concatenate([part.values for part in (first, *others)], axis=2)
    notes = (f"the channels are {listed([entry.name.name for entry in files])}",) if others else ()
    return flows.Flows(values, first.names, first.notes + notes), next(iter(graphs), None)


def _gaps_marked(values: np.ndarray, config: ConfigDict) -> np.ndarray:
    return np.where(values == 0, np.nan, values) if config.zero_is_missing else values


def _filled(values: np.ndarray) -> np.ndarray:
    """Each missing value replaced by the last known one, so that nothing comes from the future."""
    steps = np.arange(len(values), dtype=np.int32)[:, None, None]
    last_known = np.maximum.accumulate(np.where(np.isnan(values), 0, steps))
    return np.take_along_axis(values, last_known, axis=0)


def _inputs(values: np.ndarray, config: ConfigDict) -> np.ndarray:
    """[time, series, channels] -> [windows, series, any]: each season's steps, then the last."""
    recent, (time, *step) = _windows(values, config.history), values.shape
    if not config.seasons:
        return recent
    span, earlier = config.horizon + 2, []  # The forecast's steps, and one on either side.
    for season in config.seasons:
        unknown = np.full((min(season, time + span), *step), np.nan, values.dtype)
        delayed = np.concatenate([unknown, values])
        earlier.append(_windows(delayed, span)[config.history - 1 : time])
    return np.concatenate([*earlier, recent], axis=-1)


def _windows(values: np.ndarray, steps: int) -> np.ndarray:
    """[time, series, channels] -> [windows, series, steps × channels], as a view of one copy."""
    _, series, channels = values.shape
    timelines = values.swapaxes(0, 1).reshape(series, -1).copy()
    windows = np.lib.stride_tricks.sliding_window_view(timelines, steps * channels, axis=1)
    return windows[:, ::channels].swapaxes(0, 1)
