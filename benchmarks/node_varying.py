"""Times the node-varying filter, forward and backward, beside the same filter on `torch.sparse`.

pip install -e '.[peers]' && python -m benchmarks.node_varying [--rounds=7]
"""

import functools
import time
import warnings
from typing import Any, NamedTuple

import jax
import numpy as np
import scipy.sparse
import torch
from absl import app, flags

import sacnn
from benchmarks import peers
from benchmarks.forms import difference, jax_pass, require_close
from benchmarks.timing import median_milliseconds
from sacnn.train.allocator import keep_freed_memory

ROUNDS = flags.DEFINE_integer("rounds", 7, "Timed calls of each form.")
TAPS, GROUPS = 5, 100


class Case(NamedTuple):
    graph: str
    vertices: int
    degree: int
    examples: int = 32
    channels: int = 1


CASES = [
    Case("random", 100_000, 10, examples=1),
    Case("random", 100_000, 10),
    Case("nearest", 100_000, 10),
    Case("power law", 100_000, 10),
    Case("random", 100_000, 10, examples=8, channels=8),
    *(Case("random", 100_000, degree) for degree in (20, 40)),
    *(Case("random", vertices, 10) for vertices in (25_000, 400_000)),
]


def make_adjacency(case: Case) -> Any:
    """Undirected, with about `degree` edges into each vertex."""
    rng, count = np.random.default_rng(0), case.vertices * case.degree // 2
    if case.graph == "nearest":
        one_way = sacnn.nearest_neighbours(rng.random((case.vertices, 3)), case.degree - 1)
    else:
        chances = np.arange(1, case.vertices + 1) ** (-0.7 * (case.graph == "power law"))
        ends = rng.choice(case.vertices, (2, count), p=rng.permutation(chances / chances.sum()))
        one_way = scipy.sparse.csr_array((rng.uniform(0.5, 1, count), ends), (case.vertices,) * 2)
    return one_way.maximum(one_way.T)


class SparseProduct(torch.autograd.Function):
    """S x with Sᵀ made beforehand. Torch's own gradient would transpose S at every call."""

    @staticmethod
    def forward(context: Any, x: torch.Tensor, shift: Any, transposed: Any) -> torch.Tensor:
        context.transposed = transposed
        return shift @ x

    @staticmethod
    def backward(context: Any, dy: torch.Tensor) -> tuple:  # type: ignore[override]
        return context.transposed @ dy.contiguous(), None, None


def torch_filter(shift: Any, groups: np.ndarray) -> peers.Peer:
    matrices = [
        torch.sparse_csr_tensor(np.int32(m.indptr), np.int32(m.indices), m.data, m.shape)
        for m in (shift.T.tocsr(), shift.tocsr())
    ]
    membership = torch.tensor(groups)

    def apply(p: peers.Params, x: torch.Tensor) -> torch.Tensor:
        term, y = x.transpose(0, 1).contiguous(), p["bias"]
        for k, taps in enumerate(p["kernel"]):
            if k:
                term = SparseProduct.apply(term.flatten(1), *matrices).view_as(term)
            taps = taps.index_select(0, membership)
            y = torch.addcmul(y, term, taps) if x.shape[-1] == 1 else y + term @ taps
        return y.transpose(0, 1)

    return apply


def measure(case: Case) -> str:
    layer = sacnn.NodeVaryingFilter(case.channels, taps=TAPS, groups=GROUPS)
    adjacency, start = make_adjacency(case), time.perf_counter()
    graph = sacnn.Graph.from_adjacency(adjacency)
    prepared: Any = layer.prepare(graph)
    seconds = time.perf_counter() - start
    shape = 2, case.examples, case.vertices, case.channels
    x, dy = np.random.default_rng(0).standard_normal(shape, np.float32)
    params = jax.jit(layer.init)(jax.random.key(0), x, prepared)["params"]
    shift = (adjacency / float(prepared.cache["radius"])).astype(np.float32)
    peer = torch_filter(shift, np.asarray(prepared.cache[f"groups_{GROUPS}"]))
    tensors = jax.tree.map(peers.to_torch, (params, x, dy))
    ours: Any = jax_pass(layer.apply, params, x, dy, prepared)
    calls: dict[str, Any] = {
        "prepared": ours.call,
        "unprepared": jax_pass(layer.apply, params, x, dy, graph).call,
        "torch": functools.partial(peers.forward_and_backward, peer, *tensors),
    }
    for name in ("prepared", "unprepared"):
        require_close(difference(calls[name](), calls["torch"]()))
    held = sum(array.nbytes for array in jax.tree.leaves(prepared))
    megabytes = (held + ours.call.func.memory_analysis().temp_size_in_bytes) / 1e6
    times = median_milliseconds(calls, ROUNDS.value)
    return (
        f"| {case.graph} | {case.vertices:,} | {adjacency.nnz / 1e6:.2f} | "
        f"{case.examples}, {case.channels} | {' | '.join(f'{t:.0f}' for t in times.values())} | "
        f"{times['torch'] / times['prepared']:.2f} | {megabytes:.0f} | {seconds:.1f} |"
    )


def main(_: list[str]) -> None:
    keep_freed_memory()
    warnings.filterwarnings("ignore", "Sparse")
    print(f"jax {jax.__version__}, torch {torch.__version__}; {TAPS} taps, {GROUPS} groups\n")
    print(
        "| Graph | Vertices | Million edges | Examples, channels | Ours, ms | Unprepared, ms "
        "| Torch, ms | Speed-up | MB | Build and prepare, s |\n" + "|---" * 10 + "|"
    )
    for case in CASES:
        print(measure(case), flush=True)


if __name__ == "__main__":
    app.run(main)
