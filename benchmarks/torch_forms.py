"""Runs torch on JAX's device and at JAX's precision, as quickly as torch allows."""

import functools
import traceback
from typing import Any

import jax
import numpy as np
import psutil
import torch

from benchmarks.forms import DoesNotFitError, Form
from benchmarks.peers import Peer, forward_and_backward
from benchmarks.timing import Call, finish, median_milliseconds, on_accelerator

# A longer call hides its launches, and its CUDA graph would only hold memory.
_LAUNCH_BOUND_MILLISECONDS = 10
DEVICE = "cuda" if on_accelerator() else "cpu"
if DEVICE == "cuda":
    torch.set_float32_matmul_precision("high")  # TF32, which is JAX's default.
    torch.backends.cudnn.benchmark = True


def tensor(array: Any, dtype: str | None = None) -> torch.Tensor:
    """By way of float32, since torch cannot read NumPy's bfloat16."""
    values = torch.tensor(np.asarray(array, np.float32), device=DEVICE)
    return values.to(getattr(torch, dtype or array.dtype.name))


def eager_pass(peer: Peer, params: Any, x: Any, dy: Any, equals: str = "") -> Form:
    """Like `jax_pass`. The arrays may be tensors already."""
    params, x, dy = jax.tree.map(lambda a: a if torch.is_tensor(a) else tensor(a), (params, x, dy))
    for leaf in (*params.values(), x):
        leaf.requires_grad_()
    return Form(functools.partial(forward_and_backward, peer, params, x, dy), equals)


def replayed_pass(peer: Peer, params: Any, x: Any, dy: Any, equals: str = "") -> Form:
    form: Any = eager_pass(peer, params, x, dy, equals)
    if DEVICE == "cuda":
        form.hasten = functools.partial(_replayed, form.call)
    return form


def compiled_pass(peer: Peer, params: Any, x: Any, dy: Any, equals: str = "") -> Form:
    compiled = torch.compile(peer, fullgraph=True, dynamic=False)
    form: Any = replayed_pass(compiled, params, x, dy, equals)
    finish(form.call())
    torch.cuda.empty_cache()  # Other processes are compiling on the same GPU.
    return form


def _replayed(call: Call) -> Call:
    """As a CUDA graph. Python would take longer to launch a small layer than it takes to run."""
    if median_milliseconds({"": call}, rounds=3)[""] > _LAUNCH_BOUND_MILLISECONDS:
        return call
    try:
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        with torch.cuda.stream(stream):
            for _ in range(3):
                finish(call())
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="relaxed"):
            result = call()
    except RuntimeError:
        print(f"{traceback.format_exc()}No CUDA graph: timing it as it is launched from Python.")
        return call

    def replay() -> Any:
        graph.replay()
        return result

    return replay


def with_memory(form: Form, estimate: float) -> Form:
    """Runs the form only if there is room for `estimate` bytes, and measures its true peak."""
    call: Any = form.call

    def if_it_fits() -> Call:
        if estimate > _free_bytes():
            raise DoesNotFitError
        return call

    return Form(call, form.equals, functools.partial(_peak_bytes, call), if_it_fits)


def _free_bytes() -> int:
    if DEVICE == "cuda":
        unused = torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
        return torch.cuda.mem_get_info()[0] + unused
    return psutil.virtual_memory().available // 2  # The heap has gaps, and never shrinks.


def _peak_bytes(call: Call) -> int:
    """The most that torch's allocator holds during a call, beyond what it held before."""
    if DEVICE == "cuda":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        finish(call())
        return torch.cuda.max_memory_allocated() - before
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        call()
    results: Any = profile.kineto_results
    changes = sorted((e.start_ns(), e.nbytes()) for e in results.events() if e.name() == "[memory]")
    return int(np.cumsum([size for _, size in changes]).max())
