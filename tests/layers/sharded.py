"""Runs cases on several devices and on one, and prints a line of JSON about each.

JAX fixes the number of devices when it starts, so `test_sharded.py` runs this as a process:

    JAX_PLATFORMS=cpu JAX_NUM_CPU_DEVICES=8 python -m tests.layers.sharded [CASE ...]
"""

import contextlib
import functools
import json
import re
import sys
import traceback
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import AxisType, NamedSharding, PartitionSpec

import sacnn
from sacnn.config import from_settings
from sacnn.data.augment import augment
from sacnn.models import Domain, Problem, make_model
from sacnn.ops import devices, tiling
from tests.layers import compared

EXAMPLES = 16
KEY = jax.random.key(0)
COLLECTIVE = r" (all-reduce|all-gather|all-to-all|collective-permute|reduce-scatter)(?:-start)?\("


class Case(NamedTuple):
    """`apply(params, x, *shared, *own)`, where `own` has an entry for each example."""

    apply: Callable
    params: Any
    x: np.ndarray
    shared: tuple = ()
    own: tuple = ()


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def draw(path, array):
    """Small biases, or a channel could be nearly constant, and batch norm magnify its rounding."""
    name = path[-1].key
    return (name == "scale") + (0.02 if name == "bias" else 0.3) * normal(*array.shape)


def module_case(module, x, shared=(), own=(), **options):
    shapes = jax.eval_shape(functools.partial(module.init, **options), KEY, x, *shared, *own)
    variables = jax.tree.map_with_path(draw, shapes)

    def apply(params, *arguments):
        changed = {**variables, "params": params}
        rngs = {"dropout": KEY}
        return module.apply(changed, *arguments, mutable="batch_stats", rngs=rngs, **options)[0]

    return Case(apply, variables["params"], x, shared, own)


@functools.cache
def pyramid():
    return sacnn.coarsen(compared.make_graph(features=None), 1)


@functools.cache
def pyramids():
    path = sacnn.coarsen(sacnn.Graph.from_edges(np.arange(6), np.arange(1, 7), 7), 1)
    return sacnn.Pyramid.stack([path if n % 3 else pyramid() for n in range(EXAMPLES)])


def on_grid(layer, examples=EXAMPLES):
    return module_case(layer, normal(examples, 5, 6, 2))


def on_graph(layer, examples=EXAMPLES, channels=3):
    graph = compared.make_graph()
    graph = layer.prepare(graph) if hasattr(layer, "prepare") else graph
    return module_case(layer, normal(examples, compared.VERTICES, channels), (graph,))


def on_stack(layer):
    return module_case(layer, normal(EXAMPLES, compared.VERTICES, 3), own=(pyramids().graphs[0],))


def compared_case(method):
    return (on_grid if method in compared.GRID else on_graph)(compared.make_layer(method)[0])


def one_example():
    """As many vertices as there might be examples."""
    return module_case(sacnn.GCNConv(2), normal(EXAMPLES, 3), (sacnn.Graph.grid((EXAMPLES,)),))


def augmenter(kind, **settings):
    config = from_settings({f"augment.{key}": value for key, value in settings.items()}).augment
    info = SimpleNamespace(encoder=SimpleNamespace(kind=kind), standardise=lambda x: x / 2)
    return lambda x: augment(KEY, x, info, config)


def augmentation(kind, **settings):
    change = augmenter(kind, **settings)
    return Case(lambda _, x: change(x), {}, normal(EXAMPLES, 5, 6, 4))


def network(domain, **settings):
    settings = {"order": 2, "channels": 2, "stages": (1, 1), "readout": "mean", **settings}
    config = from_settings({f"model.{key}": value for key, value in settings.items()}).model
    model = make_model(config, Problem(domain, (3,)))
    if domain is Domain.GRID:
        case = module_case(model, normal(EXAMPLES, 5, 6, 2), step=1)
        change = augmenter("images", shift=1)
    else:
        graphs = {"own": (pyramids(),)}
        if domain is Domain.SHARED_GRAPH:
            prepared = tuple(map(model.prepare, pyramid().graphs))
            graphs = {"shared": (pyramid()._replace(graphs=prepared),)}
        case = module_case(model, normal(EXAMPLES, compared.VERTICES, 2), step=1, **graphs)
        change = augmenter("table", drop=0.2)
    return case._replace(apply=lambda params, x, *rest: case.apply(params, change(x), *rest))


def sa_conv(structure="learned", examples=EXAMPLES):
    return on_grid(sacnn.SAConv(4, order=2, structure=structure), examples)


def sa_graph_conv(structure="learned"):
    return sacnn.SAGraphConv(4, order=2, structure=structure)


LAYERS = {
    "sa_conv": sa_conv,
    "sa_conv_fixed": lambda: sa_conv("fixed", examples=64),
    "learned": lambda: on_graph(sa_graph_conv()),
    "anchored": lambda: on_graph(sa_graph_conv("anchored")),
    "fixed": lambda: on_graph(sa_graph_conv("fixed")),
    "narrow": lambda: on_graph(sa_graph_conv("fixed"), examples=64, channels=1),
    "stack": lambda: on_stack(sa_graph_conv("fixed")),
    "monet_stack": lambda: on_stack(sacnn.MoNetConv(4, kernels=2)),
    **{m: functools.partial(compared_case, m) for m in (*compared.GRID, *compared.GRAPH)},
    "node_varying": lambda: on_graph(sacnn.NodeVaryingFilter(taps=2, groups=3)),
    "images": lambda: augmentation(
        "images", shift=1, flip=True, cutout=2, rotate=20.0, zoom=0.1, colour=0.2, drop=0.1
    ),
    "poses": lambda: augmentation("poses", rotate=20.0),
    # These cover batch norm, dropout, pooling and the readouts too.
    "convnet": lambda: network(Domain.GRID, conv="classic", dropout=0.2),
    "resnet": lambda: network(Domain.GRID, conv="classic", network="resnet"),
    "graphnet": lambda: network(Domain.SHARED_GRAPH, conv="spectral"),
    "graphnet_own": lambda: network(Domain.OWN_GRAPHS, conv="gcn"),
    "layered": lambda: network(Domain.SHARED_GRAPH, network="layered", layers="GL[2,2]-GC[2,2]"),
    "indivisible": lambda: sa_conv(examples=6),
    "one_example": one_example,
}
AUTO, EXPLICIT = AxisType.Auto, AxisType.Explicit
# The shape, the axes, their type, and those that divide the batch.
MESHES = {
    "auto": ((8,), ("batch",), AUTO, "batch"),
    "explicit": ((8,), ("x",), EXPLICIT, "x"),
    "two_auto": ((2, 4), ("model", "data"), AUTO, "data"),
    "two_explicit": ((2, 4), ("x", "y"), EXPLICIT, "y"),
}


def collectives(text):
    """The kinds of collective in compiled HLO, and those that a loop's body reaches."""
    bodies = dict(re.findall(r"^(?:ENTRY )?%([\w.-]+) [^\n]*\{\n(.*?)^\}", text, re.M | re.S))
    looped, waiting = set(), set(re.findall(r"body=%([\w.-]+)", text))
    while waiting:
        looped.add(name := waiting.pop())
        waiting |= (set(re.findall(r"%([\w.-]+)", bodies[name])) & bodies.keys()) - looped
    in_loops = "".join(bodies[name] for name in looped)
    return [sorted(set(re.findall(COLLECTIVE, part))) for part in (text, in_loops)]


def value_and_gradient(case):
    def loss(*arguments):
        y = case.apply(*arguments)
        return jnp.sum(y * normal(*y.shape)), y

    return jax.jit(jax.value_and_grad(loss, (0, 1), has_aux=True))


@functools.cache
def on_one_device(name):
    """Untiled, which compiles sooner."""
    case = LAYERS[name]()
    return case, value_and_gradient(case)(case.params, case.x, *case.shared, *case.own)


def difference(found, expected):
    """The largest error, as a fraction of its array's largest value, or of 1 if that is more."""
    pairs = zip(*(jax.tree.leaves(jax.device_get(t)) for t in (found, expected)), strict=True)
    return float(np.max([abs(a - b).max() / max(abs(b).max(), 1) for a, b in pairs]))


def make_mesh(name):
    """The mesh, and the shardings of what is shared and of the batch."""
    shape, axes, kind, batch_axis = MESHES[name]
    mesh = jax.make_mesh(shape, axes, (kind,) * len(shape))
    return mesh, *(NamedSharding(mesh, PartitionSpec(*spec)) for spec in ((), (batch_axis,)))


def compare(name, mesh_name="auto", *flags):
    case, expected = on_one_device(name)
    mesh, everywhere, divided = make_mesh(mesh_name)
    params, shared = jax.device_put((case.params, case.shared), everywhere)
    x, own = jax.device_put((case.x, case.own), everywhere if len(case.x) % 8 else divided)
    with contextlib.ExitStack() as context:
        context.enter_context(mock.patch.object(tiling, "CPU_TILE", 200))
        if "ambient" in flags:
            context.enter_context(jax.set_mesh(mesh))
        if "off" in flags:
            context.enter_context(mock.patch.object(devices, "_batch_axes", lambda *_: ()))
        compiled = value_and_gradient(case).lower(params, x, *shared, *own).compile()
    found, in_loops = collectives(compiled.as_text())
    return {
        "collectives": found,
        "in_loops": in_loops,
        "error": difference(compiled(params, x, *shared, *own), expected),
    }


def initialise(mesh_name):
    """A layer's start depends on the whole stack of graphs."""
    init = jax.jit(sa_graph_conv("fixed").init)
    batch = normal(EXAMPLES, compared.VERTICES, 3), pyramids().graphs[0]
    found = init(KEY, *jax.device_put(batch, make_mesh(mesh_name)[2]))
    return {"error": difference(found, init(KEY, *batch))}


def inside_shard_map():
    """A user's own, whose types say what varies from device to device."""
    case, _ = on_one_device("sa_conv")
    mesh, whole, divided = make_mesh("auto")
    gradient = jax.grad(lambda params, x: (case.apply(params, x) ** 2).sum())

    @jax.shard_map(mesh=mesh, in_specs=(whole.spec, divided.spec), out_specs=whole.spec)
    def mapped(params, x):
        own = jax.lax.pcast(params, mesh.axis_names, to="varying")
        return jax.lax.psum(gradient(own, x), mesh.axis_names)

    ours = jax.jit(mapped)(case.params, jax.device_put(case.x, divided))
    return {"error": difference(ours, jax.jit(gradient)(case.params, case.x))}


if __name__ == "__main__":
    for text in sys.argv[1:] or LAYERS:
        name, *options = text.split(":")
        others = {"init": initialise, "manual": inside_shard_map}
        try:
            report = others.get(name, functools.partial(compare, name))(*options)
        except Exception:
            report = {"failure": traceback.format_exc()}
        print(json.dumps({"case": text, **report}), flush=True)
