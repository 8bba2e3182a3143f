"""Each compared convolution in torch or PyG, with the weights of ours.

They are the rivals in `benchmarks.rivals`, and the references of `tests/layers/test_compared.py`.
Each is written as its library's users would write it for speed.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.linalg
import torch
import torch_geometric.nn as pyg
from scipy.interpolate import BSpline
from torch import Tensor
from torch.func import functional_call
from torch.nn import functional
from torch_geometric.utils import add_self_loops

Params = dict[str, Tensor]
Peer = Callable[[Params, Tensor], Tensor]
"""(our parameters, x) -> y. Images are [examples, height, width, channels] in any memory order."""


@dataclasses.dataclass
class EdgeList:
    """A graph without self loops, in NumPy. `index` is [2, edges]: senders, then receivers."""

    vertices: int
    index: np.ndarray
    weights: np.ndarray
    features: np.ndarray
    device: str = "cpu"
    dtype: str = "float32"

    def tensor(self, array: np.ndarray) -> Tensor:
        dtype = getattr(torch, self.dtype) if array.dtype.kind == "f" else None
        return torch.tensor(array, dtype=dtype, device=self.device)

    def copies(self, examples: int) -> tuple[Tensor, Tensor]:
        """The index and the features of a PyG batch."""
        index = np.hstack([self.index + n * self.vertices for n in range(examples)])
        return self.tensor(index), self.tensor(np.tile(self.features, (examples, 1)))


def _conv2d(x: Tensor, kernel: Tensor, bias: Tensor | None, **options: Any) -> Tensor:
    y = functional.conv2d(x.permute(0, 3, 1, 2), kernel.permute(3, 2, 0, 1), bias, **options)
    return y.permute(0, 2, 3, 1)


def classic(stride: int) -> Peer:
    return lambda p, x: _conv2d(x, p["kernel"], p["bias"], stride=stride, padding=1)


def separable(stride: int) -> Peer:
    def apply(p: Params, x: Tensor) -> Tensor:
        depthwise = p["depthwise"][:, :, None]
        x = _conv2d(x, depthwise, None, stride=stride, padding=1, groups=x.shape[-1])
        return _conv2d(x, p["pointwise"][None, None], p["bias"])

    return apply


def _displaced(p: Params, x: Tensor, offsets: Tensor, stride: int) -> Tensor:
    """A 3×3 convolution through `grid_sample`. Offsets broadcast to [b, h, w, 9, 2]."""
    examples, *shape, _ = x.shape
    arange = functools.partial(torch.arange, device=x.device)
    centres = torch.cartesian_prod(*(arange(0, size, stride) for size in shape))
    taps = torch.cartesian_prod(arange(-1, 2), arange(-1, 2))
    places = centres.reshape(1, -(-shape[0] // stride), -1, 1, 2) + taps + offsets
    grid = (2 * places / (x.new_tensor(shape) - 1) - 1).flip(-1).flatten(1, 2).transpose(1, 2)
    images = x.permute(0, 3, 1, 2)
    read = functional.grid_sample(images, grid.expand(examples, -1, -1, -1), align_corners=True)
    y = p["kernel"].permute(3, 2, 0, 1).flatten(1) @ read.flatten(1, 2) + p["bias"][:, None]
    return y.transpose(1, 2).unflatten(1, places.shape[1:3])


def active(stride: int) -> Peer:
    return lambda p, x: _displaced(p, x, p["offsets"].reshape(9, 2), stride)


def deformable(stride: int) -> Peer:
    def apply(p: Params, x: Tensor) -> Tensor:
        offsets = _conv2d(x, p["offset_kernel"], p["offsets"].ravel(), stride=stride, padding=1)
        return _displaced(p, x, offsets.unflatten(-1, (9, 2)), stride)

    return apply


def lcn(graph: EdgeList, shape: tuple[int, int, int], dense: bool = False) -> Peer:
    """A product for each edge, or with `dense` one masked matrix. The loops follow the edges."""
    loops = np.tile(np.arange(graph.vertices), (2, 1))
    senders, receivers = graph.tensor(np.hstack([graph.index, loops]))

    def apply(p: Params, x: Tensor) -> Tensor:
        if dense:
            matrix = x.new_zeros(graph.vertices, graph.vertices, *p["kernel"].shape[1:])
            matrix = matrix.index_put((senders, receivers), p["kernel"], accumulate=True)
            return torch.einsum("bjc,jico->bio", x, matrix) + p["bias"]
        messages = x.transpose(0, 1).index_select(0, senders) @ p["kernel"]
        y = messages.new_zeros(graph.vertices, *messages.shape[1:]).index_add(
            0, receivers, messages
        )
        return y.transpose(0, 1) + p["bias"]

    return apply


def _on_copies(layer: Any, rename: Callable[[Params], Params], *graph: Tensor) -> Peer:
    def apply(p: Params, x: Tensor) -> Tensor:
        renamed = {"bias": p["bias"], **rename(p)}
        return functional_call(layer, renamed, (x.flatten(0, 1), *graph)).unflatten(0, x.shape[:2])

    return apply


def dfn(graph: EdgeList, shape: tuple[int, int, int], kernels: int) -> Peer:
    def rename(p: Params) -> Params:
        weight = p["kernel"].transpose(1, 2).flatten(0, 1)
        return {"lin.weight": weight, "u.weight": p["steering"].T, "c": p["steering_bias"]}

    # The loops are added once, and not at every call.
    index, _ = add_self_loops(graph.copies(shape[0])[0], num_nodes=shape[0] * graph.vertices)
    return _on_copies(pyg.FeaStConv(*shape[1:], kernels, add_self_loops=False), rename, index)


def ecc(graph: EdgeList, shape: tuple[int, int, int], kernels: int) -> Peer:
    def rename(p: Params) -> Params:
        return {
            "nn.0.weight": p["label_kernel"].T,
            "nn.0.bias": p["label_bias"],
            "nn.2.weight": p["kernel"][:-1].flatten(1).T,
            "nn.2.bias": p["kernel"][-1].ravel(),
            "lin.weight": p["root"].T,
        }

    hidden = torch.nn.Linear(graph.features.shape[1], kernels - 1)
    last = torch.nn.Linear(kernels - 1, shape[1] * shape[2])
    layer = pyg.NNConv(*shape[1:], torch.nn.Sequential(hidden, torch.nn.ReLU(), last), aggr="mean")
    return _on_copies(layer, rename, *graph.copies(shape[0]))


def monet(graph: EdgeList, shape: tuple[int, int, int], kernels: int) -> Peer:
    def rename(p: Params) -> Params:
        weight = p["kernel"].transpose(0, 1).flatten(1)
        return {"g": weight, "mu": p["means"], "sigma": p["deviations"], "root.weight": p["root"].T}

    layer = pyg.GMMConv(*shape[1:], graph.features.shape[1], kernels)
    return _on_copies(layer, rename, *graph.copies(shape[0]))


def spectral(graph: EdgeList, shape: tuple[int, int, int], order: int, eigenvectors: int) -> Peer:
    """With a basis from dense NumPy."""
    adjacency = np.zeros((graph.vertices,) * 2)
    adjacency[*graph.index] = graph.weights
    adjacency = np.maximum(adjacency, adjacency.T)
    degrees = np.maximum(adjacency.sum(0), 1e-30)
    laplacian = np.eye(graph.vertices) - adjacency / np.sqrt(np.outer(degrees, degrees))
    vectors = scipy.linalg.eigh(laplacian)[1][:, :eigenvectors]
    knots = np.r_[0, 0, 0, np.linspace(0, 1, order - 2), 1, 1, 1]
    splines = BSpline(knots, np.eye(order), 3)(np.linspace(0, 1, vectors.shape[1]))
    basis, smoothing = graph.tensor(vectors), graph.tensor(splines)

    def apply(p: Params, x: Tensor) -> Tensor:
        multipliers = torch.einsum("fk,kco->fco", smoothing, p["kernel"])
        spectrum = torch.einsum("vf,bvc->fbc", basis, x) @ multipliers
        return torch.einsum("vf,fbo->bvo", basis, spectrum) + p["bias"]

    return apply


def cheb(graph: EdgeList, shape: tuple[int, int, int], order: int) -> Peer:
    layer = pyg.ChebConv(*shape[1:], order)
    edges = graph.tensor(graph.index), graph.tensor(graph.weights)

    def apply(p: Params, x: Tensor) -> Tensor:
        weights = {f"lins.{k}.weight": matrix.T for k, matrix in enumerate(p["kernel"])}
        return functional_call(layer, {"bias": p["bias"], **weights}, (x, *edges))

    return apply


def gcn(graph: EdgeList, shape: tuple[int, int, int]) -> Peer:
    layer = pyg.GCNConv(*shape[1:], cached=True)
    edges = graph.tensor(graph.index), graph.tensor(graph.weights)
    return lambda p, x: functional_call(
        layer, {"bias": p["bias"], "lin.weight": p["kernel"].T}, (x, *edges)
    )


def forward_and_backward(peer: Peer, params: Params, x: Tensor, dy: Tensor) -> tuple:
    """y, the parameters' gradients, and x's."""
    y = peer(params, x)
    *gradients, dx = torch.autograd.grad(y, [*params.values(), x], dy)
    return y.detach(), (dict(zip(params, gradients, strict=True)), dx)


def to_torch(array: Any) -> Tensor:
    return torch.tensor(np.asarray(array), requires_grad=True)
