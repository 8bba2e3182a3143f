import jax
import numpy as np
import pytest

from sacnn import Graph, Pyramid, coarsen
from sacnn.config import from_settings
from sacnn.errors import InputError
from sacnn.models import Domain, Problem, make_model

PATH = coarsen(Graph.from_adjacency([[0, 1, 0], [1, 0, 1], [0, 1, 0]]), 1)
CLIQUE = coarsen(Graph.from_adjacency(np.ones((5, 5))), 1)
X = np.random.default_rng(0).normal(size=(2, 5, 2))


def build(outputs=(3,), steps=0, domain=Domain.SHARED_GRAPH, **settings):
    settings = {"order": 3, "channels": 4, "stages": (1, 1), "structure": "learned", **settings}
    config = from_settings({f"model.{key}": value for key, value in settings.items()})
    return make_model(config.model, Problem(domain, outputs, steps))


def test_each_graph_in_a_batch_gives_what_it_gives_alone():
    model, padded = build(), X.copy()
    padded[0, 3:] = np.nan
    stack = Pyramid.stack([PATH, CLIQUE])
    together, variables = jax.jit(model.init_with_output)(jax.random.key(0), padded, stack)
    apply = jax.jit(model.apply)
    alone = [apply(variables, X[:1, :3], PATH)[0], apply(variables, X[1:], CLIQUE)[0]]
    assert np.isfinite(together).all()
    np.testing.assert_allclose(together, alone, atol=1e-5)


def test_a_relative_forecast_moves_with_the_series():
    model = build((5, 3), 3, stages=(1,), readout="vertex", relative=True)
    x, pyramid = np.stack([X[0], X[0] + 100]), coarsen(CLIQUE.graphs[0], 0)
    low, high = jax.jit(model.init_with_output)(jax.random.key(0), x, pyramid)[0]
    np.testing.assert_allclose(high - low, 100, rtol=1e-5)


def test_parameter_count():
    model = build(readout="dense", hidden=6, vertex_bias=True, structure="fixed")
    params = jax.eval_shape(model.init, jax.random.key(0), X, CLIQUE)["params"]
    convolutions, norms = (3 * 2 * 4 + 4) + (3 * 4 * 8 + 8), 2 * (2 + 4 + 8 + 6)
    dense = (3 * 8 * 6 + 6) + (6 * 3 + 3)
    assert sum(p.size for p in jax.tree.leaves(params)) == convolutions + norms + dense + 5 * 4


@pytest.mark.parametrize(
    "settings, pyramid, message",
    [
        ({"conv": "classic"}, CLIQUE, "needs a grid"),
        ({"readout": "vertex"}, CLIQUE, "one stage"),
        ({"readout": "dense", "domain": Domain.OWN_GRAPHS}, None, "must be mean"),
        ({"conv": "deformable"}, None, "deformable needs a grid, and this data is on one graph"),
        ({"conv": "lcn", "domain": Domain.OWN_GRAPHS}, None, "lcn needs one graph for all"),
        ({"conv": "spectral", "domain": Domain.OWN_GRAPHS}, None, "needs one graph for all"),
        ({"network": "resnet"}, None, "resnet cannot run on one graph"),
    ],
)
def test_what_cannot_work_is_refused(settings, pyramid, message):
    with pytest.raises(InputError, match=message):
        jax.eval_shape(build(**settings).init, jax.random.key(0), X, pyramid)
