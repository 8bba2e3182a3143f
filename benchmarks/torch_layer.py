"""The structure-aware layer in torch, written for `torch.compile`.

As in ours, the relations and the basis are float32, whatever the type of x.
"""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from benchmarks.peers import Params, Peer
from benchmarks.torch_forms import DEVICE, tensor


def _basis(structure: str, p: Params, scores: Tensor, angles: Tensor) -> list[Tensor]:
    """h_k(r) for each k, from the scores and the arc cosines of the anchors."""
    order, channels, _ = p["coefficients"].shape
    if structure == "learned":
        r = scores.float().tanh()
    else:
        r = (angles + math.pi / (2 * order) * (scores.float() / channels**0.5).tanh()).cos()
    terms = [torch.ones_like(r), r]
    for k in range(2, order):  # By halves, so that the compiler inlines a short chain.
        terms.append(2 * terms[k // 2] * terms[k - k // 2] - (r if k % 2 else 1))
    return [term.to(scores.dtype) for term in terms]


def _angles(slots: np.ndarray, order: int) -> Tensor:
    return tensor(np.pi * (np.minimum(slots, order - 1) + 0.5) / order, "float32")


def _queries(p: Params, x: Tensor) -> Tensor:
    return functional.linear(x, p["metric"].to(x.dtype))


def _moments(
    structure: str, p: Params, taps: list[Tensor], queries: Tensor, angles: Tensor
) -> Tensor:
    """[..., order, in] from a [..., in] for each neighbour, as sums that the compiler fuses."""
    scores = torch.stack([(tap * queries).sum(-1) for tap in taps], -1)
    basis = torch.stack(_basis(structure, p, scores, angles), -1)
    terms = [basis[..., n, :, None] * tap[..., None, :] for n, tap in enumerate(taps)]
    return sum(terms[1:], terms[0])


def _mix(p: Params, moments: Tensor) -> Tensor:
    """[..., order, in] -> [..., out]."""
    weights, bias = p["coefficients"].flatten(0, 1).T, p["bias"]
    return functional.linear(moments.flatten(-2), weights.to(moments.dtype), bias.to(moments.dtype))


def _taps(x: Tensor, kernel: int) -> list[Tensor]:
    _, height, width, _ = x.shape
    padded = functional.pad(x, (0, 0, *[kernel // 2] * 4))
    return [padded[:, i : i + height, j : j + width] for i in range(kernel) for j in range(kernel)]


def slices(structure: str, kernel: int) -> Peer:
    """On a grid: shifted slices of the padded images."""
    angles = _angles(np.arange(kernel**2), kernel**2)

    def apply(p: Params, x: Tensor) -> Tensor:
        return _mix(p, _moments(structure, p, _taps(x, kernel), _queries(p, x), angles))

    return apply


def unfolded(structure: str, kernel: int) -> Peer:
    """On a grid: a copy of each window, and a small matrix product for each."""
    angles = _angles(np.arange(kernel**2), kernel**2)

    def apply(p: Params, x: Tensor) -> Tensor:
        windows = torch.stack(_taps(x, kernel), -2)
        scores = (windows * _queries(p, x)[..., None, :]).sum(-1)
        return _mix(p, torch.stack(_basis(structure, p, scores, angles), -2) @ windows)

    return apply


def _indices(array: np.ndarray) -> Tensor:
    return torch.tensor(np.ascontiguousarray(array), device=DEVICE)


def _gather(x: Tensor, indices: Tensor) -> Tensor:
    """Through float32, in which the gradient then adds up: a hub has thousands of terms."""
    return x.float()[indices].to(x.dtype)


def _add_up(rows: Tensor, owners: Tensor, x: Tensor) -> Tensor:
    zeros = x.new_zeros(len(x), *rows.shape[1:], dtype=torch.float32)
    return zeros.index_add(0, owners, rows.float()).to(x.dtype)


def edge_list(structure: str, order: int, index: np.ndarray, slots: np.ndarray) -> Peer:
    """On a graph: a message for each edge, which the compiler adds up without storing."""
    (senders, receivers), angles = _indices(index), _angles(slots, order)

    def apply(p: Params, x: Tensor) -> Tensor:
        neighbours = _gather(x, senders)
        scores = (neighbours * _gather(_queries(p, x), receivers)).sum(-1)
        basis = torch.stack(_basis(structure, p, scores, angles), -1)
        return _mix(p, _add_up(basis[:, :, None] * neighbours[:, None], receivers, x))

    return apply


def table(structure: str, order: int, index: np.ndarray, slots: np.ndarray) -> Peer:
    """On a graph: rows of `order` neighbours, and several rows for a hub.

    The edges are sorted by receiver and then by slot, and each vertex has at least its loop.
    """
    starts = slots % order == 0
    cells = np.cumsum(starts) - 1, slots % order
    senders, real, places = np.zeros((3, starts.sum(), order), int)
    senders[:] = index[1, starts, None]  # Padding reads a vertex that is in the cache anyway.
    senders[cells], real[cells], places[cells] = index[0], 1, slots
    sources, owners = _indices(senders.T), _indices(index[1, starts])
    mask = _indices(real.T[..., None]) > 0
    is_regular = bool(real.all() and slots.max() < order)
    angles = _angles(places[0] if is_regular else places, order)

    def apply(p: Params, x: Tensor) -> Tensor:
        taps, queries = [_gather(x, column) for column in sources], _queries(p, x)
        if is_regular:
            return _mix(p, _moments(structure, p, taps, queries, angles))
        taps = [tap * real for tap, real in zip(taps, mask, strict=True)]
        rows = _moments(structure, p, taps, _gather(queries, owners), angles)
        return _mix(p, _add_up(rows, owners, x))

    return apply


def conv2d(p: Params, x: Tensor) -> Tensor:
    """The ordinary convolution, with channels last in memory."""
    kernel, bias = p["kernel"].permute(3, 2, 0, 1).to(x.dtype), p["bias"].to(x.dtype)
    y = functional.conv2d(x.movedim(-1, 1), kernel, bias, padding=kernel.shape[-1] // 2)
    return y.movedim(1, -1)


# Which is quicker depends on the shape and the device, so each is timed and the quicker counts.
ON_GRIDS = {"slices": slices, "unfolded": unfolded}
ON_GRAPHS = {"edge list": edge_list, "table": table}
