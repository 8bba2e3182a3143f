"""The cases on which the compared convolutions are checked against torch and PyG."""

from pathlib import Path

import numpy as np

import sacnn

REFERENCES = Path(__file__).with_name("references.npz")
FEATURES = 4

# Weighted and directed. Vertex 0 is a hub both ways, and 19 has no edge.
VERTICES = 20
_rng = np.random.default_rng(0)
_weights = _rng.uniform(0.2, 3, (VERTICES,) * 2) * (_rng.random((VERTICES,) * 2) < 0.12)
_weights[0], _weights[:, 0] = _rng.uniform(0.2, 3, (2, VERTICES))
_weights[-1] = _weights[:, -1] = 0
np.fill_diagonal(_weights, 0)
INDEX = np.array(np.nonzero(_weights))
WEIGHTS = _weights[*INDEX].astype(np.float32)
LABELS = _rng.normal(size=(len(WEIGHTS), 3)).astype(np.float32)

GRID = {
    "classic": sacnn.ClassicConv,
    "separable": sacnn.SeparableConv,
    "active": sacnn.ActiveConv,
    "deformable": sacnn.DeformableConv,
}
GRAPH = {
    "lcn": (sacnn.LocallyConnected, {}),
    "dfn": (sacnn.DynamicFilterConv, {"kernels": 3}),
    "ecc": (sacnn.EdgeConditionedConv, {"kernels": 4}),
    "monet": (sacnn.MoNetConv, {"kernels": 3}),
    "spectral": (sacnn.SpectralConv, {"order": 5, "eigenvectors": 12}),
    "cheb": (sacnn.ChebConv, {"order": 4}),
    "gcn": (sacnn.GCNConv, {}),
}
# The method, the examples, the input channels and the stride. Layers choose a path by the shape.
CASES = [
    *((method, 2, *rest) for method in GRID for rest in ((2, 1), (5, 2))),
    *((method, *shape, 1) for method in GRAPH for shape in ((2, 5), (8, 1))),
]


def make_graph(**options):
    return sacnn.Graph.from_edges(*INDEX, VERTICES, WEIGHTS, **{"features": LABELS, **options})


def make_layer(method, stride=1, **options):
    """The layer, the axes of x between the first and the last, and the arguments after x."""
    if method in GRID:
        return GRID[method](FEATURES, (3, 3), stride, padding=1, **options), (5, 6), ()
    module, own_options = GRAPH[method]
    return module(FEATURES, **own_options, **options), (VERTICES,), (make_graph(),)


def name_of(case):
    return "_".join(map(str, case))
