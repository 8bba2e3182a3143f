"""A sliding window over a regular grid, as neighbour tables."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, Self

import jax.numpy as jnp
import numpy as np

from sacnn.errors import InputError
from sacnn.graph.checks import per_axis
from sacnn.graph.edges import check_size
from sacnn.graph.tables import PADDING, Indices, Neighbourhoods, Table, look_up, pack

MAX_TAPS = 4096


def check_kernel(kernel_size: Any, rank: int | None = None) -> tuple[int, ...]:
    """The taps along each axis, as `per_axis` reads them."""
    sizes = per_axis("kernel_size", kernel_size, rank)
    if (taps := math.prod(sizes)) > MAX_TAPS:
        raise InputError(f"kernel_size {sizes} has {taps:,} taps, and the limit is {MAX_TAPS:,}.")
    return sizes


@dataclasses.dataclass(frozen=True)
class Axis:
    """The window along one axis, with `low` and `high` zeros beyond its ends."""

    size: int
    taps: int
    stride: int
    dilation: int
    low: int
    high: int

    @property
    def outputs(self) -> int:
        reach = (self.taps - 1) * self.dilation + 1
        return max((self.low + self.size + self.high - reach) // self.stride + 1, 0)

    def positions(self) -> np.ndarray:
        """[outputs, taps] where each tap lies, which may be beyond either end."""
        starts = np.arange(self.outputs) * self.stride - self.low
        return starts[:, None] + np.arange(self.taps) * self.dilation

    def sources(self) -> np.ndarray:
        """`positions`, with `PADDING` for those beyond the ends."""
        positions = self.positions()
        return np.where((positions >= 0) & (positions < self.size), positions, PADDING)

    def readers(self) -> tuple[np.ndarray, np.ndarray]:
        """Two of [size, width]: the outputs that read each input position, and by which tap."""
        sources = self.sources()
        outputs, taps = np.nonzero(sources != PADDING)
        positions = sources[outputs, taps]
        width = int(np.bincount(positions).max(initial=1))
        edges = pack(positions, np.ones(self.size, int), width)
        return look_up(outputs, edges), look_up(taps, edges)


@dataclasses.dataclass(frozen=True)
class Window:
    """A window over a grid. Positions and taps are both numbered in row-major order."""

    axes: tuple[Axis, ...]

    @classmethod
    def centred(cls, shape: Sequence[int], kernel_size: int | Sequence[int]) -> Self:
        """One window on every position of the grid."""
        pairs = zip(shape, check_kernel(kernel_size, len(shape)), strict=True)
        return cls(tuple(Axis(n, k, 1, 1, (k - 1) // 2, k // 2) for n, k in pairs))

    @property
    def taps(self) -> int:
        return math.prod(self.kernel_size)

    @property
    def centre_tap(self) -> int:
        """The one that is tap (k - 1) // 2 of each axis."""
        centre = [(taps - 1) // 2 for taps in self.kernel_size]
        return int(np.ravel_multi_index(centre, self.kernel_size))

    @property
    def kernel_size(self) -> tuple[int, ...]:
        return tuple(axis.taps for axis in self.axes)

    @property
    def output_shape(self) -> tuple[int, ...]:
        return tuple(axis.outputs for axis in self.axes)

    def check_size(self) -> None:
        """Refuses to be laid out as a graph, with an edge for each tap, if that is too large."""
        shape = tuple(axis.size for axis in self.axes)
        what = f"A grid of {shape} under a kernel of {self.kernel_size}"
        check_size(what, edges=math.prod(self.output_shape) * self.taps)

    def sources(self, xp: Any = np) -> Indices:
        """[outputs, taps] the input position under each tap, as an array of the module `xp`."""
        self.check_size()
        return _outer([a.sources() for a in self.axes], [a.size for a in self.axes], xp)

    def neighbourhoods(self) -> Neighbourhoods:
        """The tables, expanded on the device so that no program embeds a large constant."""
        self.check_size()
        outputs, taps = zip(*(axis.readers() for axis in self.axes), strict=True)
        receivers = _outer(outputs, self.output_shape, jnp)
        slots = _outer(taps, self.kernel_size, jnp)
        cells = jnp.where(receivers == PADDING, PADDING, receivers * self.taps + slots)
        no_hubs = np.zeros(0, np.int32)
        return Neighbourhoods(Table(self.sources(jnp), no_hubs), Table(cells, no_hubs))


def _outer(tables: Sequence[np.ndarray], sizes: Sequence[int], xp: Any) -> Indices:
    """Combines one table an axis, each with indices below its size, into the whole grid's."""
    whole = xp.zeros((1, 1), np.int32)
    for table, size in zip(tables, sizes, strict=True):
        major, minor = whole[:, None, :, None], xp.asarray(table, np.int32)[None, :, None, :]
        whole = xp.where((major == PADDING) | (minor == PADDING), PADDING, major * size + minor)
        whole = whole.reshape(whole.shape[0] * whole.shape[1], -1)
    return whole
