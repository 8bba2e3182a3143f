"""Writes references.npz: random weights and inputs, and what torch and PyG make of them.

pip install -e '.[peers]' && python -m tests.layers.make_references
"""

import jax
import numpy as np

from benchmarks import peers
from tests.layers import compared


def make_peer(method, examples, channels, stride):
    if method in compared.GRID:
        return getattr(peers, method)(stride)
    edges = peers.EdgeList(compared.VERTICES, compared.INDEX, compared.WEIGHTS, compared.LABELS)
    options = {"dense": True} if method == "lcn" else compared.GRAPH[method][1]
    return getattr(peers, method)(edges, (examples, channels, compared.FEATURES), **options)


def reference(case, rng):
    method, examples, channels, stride = case
    layer, grid, graph = compared.make_layer(method, stride)
    x = rng.standard_normal((examples, *grid, channels), np.float32)
    y, variables = jax.eval_shape(layer.init_with_output, jax.random.key(0), x, *graph)
    params = {k: rng.standard_normal(v.shape, np.float32) for k, v in variables["params"].items()}
    dy = rng.standard_normal(y.shape, np.float32)
    y, (gradients, dx) = peers.forward_and_backward(
        make_peer(*case), *jax.tree.map(peers.to_torch, (params, x, dy))
    )
    gradients = {f"d_{name}": values for name, values in gradients.items()}
    return {"x": x, "dy": dy, "y": y, "d_x": dx, **params, **gradients}


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    arrays = {
        f"{compared.name_of(case)}/{name}": np.asarray(values)
        for case in compared.CASES
        for name, values in reference(case, rng).items()
    }
    np.savez_compressed(compared.REFERENCES, **arrays)
