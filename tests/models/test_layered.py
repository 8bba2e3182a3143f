import jax
import numpy as np
import pytest

from sacnn import Graph, coarsen
from sacnn.config import load_config
from sacnn.errors import InputError
from sacnn.models import Domain, Problem, check_options, make_model


@pytest.mark.parametrize(
    "spec, vertices, classes, expected",
    [
        ("source_localization:fc", 15, 15, 77_515),
        ("source_localization:gc", 15, 15, 7_407),
        ("source_localization:gc_fc", 15, 15, 49_807),
        ("source_localization", 15, 15, 542),
        ("news20_nvgf:gc", 3000, 20, 1_920_212),
        ("news20_nvgf", 3000, 20, 67_521),
    ],
)
def test_the_slides_parameter_counts(spec, vertices, classes, expected):
    model = make_model(load_config(spec).model, Problem(Domain.SHARED_GRAPH, (classes,)))
    arguments = np.ones((1, vertices, 1)), coarsen(Graph.grid((vertices,)), 0)
    params = jax.eval_shape(model.init, jax.random.key(0), *arguments)["params"]
    assert sum(p.size for p in jax.tree.leaves(params)) == expected


def test_case_and_spaces_do_not_matter():
    config = load_config("source_localization", {"model.layers": " gl[3, 2] - Fc[4]"})
    model = make_model(config.model, Problem(Domain.SHARED_GRAPH, (2,)))
    assert model.describe() == "GL[3,2]-FC[4] and a dense readout"


@pytest.mark.parametrize(
    "key, value, message",
    [
        ("layers", "GL[10]", "must be layers such as"),
        ("layers", "", "must be layers such as"),
        ("layers", "GC[5,0]", r"GC\[5,0\] has a size outside"),
        ("layers", "GL[513,2]", "more than 512 taps"),
        ("layers", "FC[9]-GL[2,2]", "cannot follow FC"),
        ("network", "plain", "model.layers needs model.network=layered"),
        ("conv", "gcn", "takes its layers from model.layers"),
    ],
)
def test_a_mistake_is_found_before_any_data_is_read(key, value, message):
    with pytest.raises(InputError, match=message):
        check_options(load_config("source_localization", {f"model.{key}": value}).model)
