"""What the compared methods need of the trainer and the run folder."""

from unittest import mock

import jax
import numpy as np
import pytest

import sacnn
from sacnn.config import load_config
from sacnn.data import graphs, load_dataset
from sacnn.data.examples import Split, objects
from sacnn.graph import cache
from sacnn.models import Domain, Problem, make_model
from sacnn.train import loop
from sacnn.train.pyramids import stack_graphs

PIXELS = {
    "data.graph": "position",
    "data.train_examples": 400,
    "model.order": 5,
    "model.channels": 8,
    "model.stages": (1, 1),
    "model.readout": "dense",
    "model.eigenvectors": 30,
    "model.groups": 40,  # More than the coarser graph has vertices.
    "train.epochs": 4,
    "train.learning_rate": 0.02,
}


@pytest.mark.parametrize("conv", ["spectral", "monet", "nvgf"])
def test_a_run_keeps_the_graphs_that_its_layers_were_given(conv, tmp_path, monkeypatch):
    summary = loop.train(load_config("digits", {**PIXELS, "model.conv": conv}), tmp_path)
    assert summary["test"]["accuracy"] > 0.8
    monkeypatch.setattr(cache, "_compute", lambda *_: pytest.fail("It was worked out again."))
    assert sacnn.load(tmp_path).evaluate()["loss"] == pytest.approx(summary["test"]["loss"])


@pytest.mark.parametrize("conv, searches", [("lcn", False), ("gcn", True)])
def test_a_resumed_run_searches_again_only_if_its_order_needs_it(conv, searches, tmp_path):
    tiny = {"model.conv": conv, "model.order": "auto", "model.stages": (1,), "train.epochs": 1}
    config = load_config("digits", PIXELS | tiny)
    summary = loop.train(config, tmp_path)
    with mock.patch.object(graphs, "nearest_neighbours", wraps=graphs.nearest_neighbours) as search:
        assert loop.train(config, tmp_path) == summary
    assert search.called == searches


def test_methods_share_their_pooling_but_spectral_ones_get_edges_both_ways():
    pyramids = {}
    for conv in ("sac", "cheb"):
        config = load_config("digits", {**PIXELS, "model.conv": conv})
        pyramids[conv] = loop.Trainer(config, load_dataset(config.data, 0)).pyramid
    np.testing.assert_array_equal(*(pyramid.clusters[0] for pyramid in pyramids.values()))
    given, both_ways = (pyramid.graphs[0].adjacency().toarray() for pyramid in pyramids.values())
    assert (given != given.T).any()
    np.testing.assert_array_equal(both_ways, np.maximum(given, given.T))

    edges = pyramids["sac"].graphs[0].edges
    offsets = np.subtract(*(np.divmod(np.asarray(ends), 8) for ends in edges[:2]))
    np.testing.assert_array_equal(edges.features, offsets.T)


def test_each_examples_own_graph_is_made_undirected_too():
    one_way = np.triu(np.ones((3, 3)), 1)
    config = load_config("digits", {**PIXELS, "model.conv": "cheb", "model.readout": "mean"})
    network = make_model(config.model, Problem(Domain.OWN_GRAPHS, (2,)))
    stack = stack_graphs(Split(np.ones((1, 3, 1)), graphs=objects([one_way])), network).graphs
    graph = jax.tree.map(lambda array: array[0], stack.graphs[0])
    np.testing.assert_array_equal(graph.adjacency().toarray(), one_way + one_way.T)


def test_a_layered_network_stays_on_the_whole_graph():
    settings = {**PIXELS, "model.network": "layered", "model.layers": "GL[3,40]"}
    config = load_config("digits", settings)
    (graph,) = loop.Trainer(config, load_dataset(config.data, 0)).pyramid.graphs
    assert graph.cache["groups_40"].max() == 39


def test_source_localization_needs_no_files(tmp_path):
    summary = loop.train(load_config("source_localization", {"train.epochs": 4}), tmp_path)
    assert summary["test"]["accuracy"] > 0.5
    assert sacnn.load(tmp_path).evaluate()["accuracy"] == summary["test"]["accuracy"]
