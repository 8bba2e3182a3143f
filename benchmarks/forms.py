"""A form is one way to do a piece of work. The forms of one shape are measured together."""

import contextlib
import dataclasses
import functools
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.timing import Call, finish, median_milliseconds, on_accelerator


@dataclasses.dataclass(frozen=True)
class Settings:
    """What the command line asked for, and a folder that is deleted after the run."""

    rows: frozenset[int]
    methods: tuple[str, ...]
    dtype: str
    rounds: int
    scratch: Path


@dataclasses.dataclass
class Form:
    """Something compiled, and ready to measure.

    Attributes:
      call: what to time, if anything.
      equals: the name of an earlier form that must give the same result.
      bytes_: measures its memory.
      hasten: gives a quicker `call`, once the device is quiet.
    """

    call: Call | None
    equals: str = ""
    bytes_: Callable[[], float] | None = None
    hasten: Callable[[], Call] | None = None


Builders = dict[str, Callable[[], Form]]


class DoesNotFitError(Exception):
    """By an estimate made before running it. This is a result, and not a failure."""


@dataclasses.dataclass
class Measurement:
    """The forms of one shape. The dictionaries are by form."""

    family: str
    shape: str
    milliseconds: dict[str, float] = dataclasses.field(default_factory=dict)
    megabytes: dict[str, float] = dataclasses.field(default_factory=dict)
    differences: dict[str, float] = dataclasses.field(default_factory=dict)
    failures: dict[str, str] = dataclasses.field(default_factory=dict)
    too_large: list[str] = dataclasses.field(default_factory=list)

    def build(self, builders: Builders) -> dict[str, Form]:
        forms = {}
        for name, builder in builders.items():
            with self.attempting(name):
                forms[name] = builder()
        return forms

    def take(self, forms: dict[str, Form], settings: Settings) -> None:
        """Warms each form up and checks its result, and then times those that ran."""
        calls, results = {}, {}
        for name, form in forms.items():
            with self.attempting(name):
                if form.call:
                    call = form.hasten() if form.hasten else form.call
                    results[name], calls[name] = _on_host(finish(call())), call
                    if form.equals:
                        expected = results[form.equals]
                        self.differences[name] = difference(results.pop(name), expected)
                        require_close(self.differences[name], settings.dtype)
                if form.bytes_:
                    self.megabytes[name] = form.bytes_() / 1e6
        self.milliseconds = median_milliseconds(calls, settings.rounds)

    @contextlib.contextmanager
    def attempting(self, name: str) -> Iterator[None]:
        try:
            yield
        except DoesNotFitError:
            self.too_large.append(name)
        except Exception as error:
            traceback.print_exc()
            self.failures[name] = " ".join(f"{type(error).__name__}: {error}".split())[:300]


def difference(actual: Any, expected: Any) -> float:
    """The largest relative norm of the difference, over the output and each gradient."""
    norm = np.linalg.norm
    each = jax.tree.map(lambda a, b: norm(a - b) / norm(b), _on_host(actual), _on_host(expected))
    return float(np.max(jax.tree.leaves(each)))


def require_close(relative: float, dtype: str = "float32") -> None:
    # A GPU multiplies float32 as TF32. A polynomial of order 25 magnifies any rounding.
    tolerance = 0.15 if dtype == "bfloat16" else 0.02 if on_accelerator() else 1e-3
    if not relative <= tolerance:
        raise ValueError(f"the results differ by {relative:.2g} of their norm")


def _on_host(result: Any) -> Any:
    def convert(array: Any) -> np.ndarray:
        array = np.asarray(array.float().cpu() if hasattr(array, "cpu") else array, np.float32)
        if not np.isfinite(array).all():
            raise ValueError("a result is not finite")
        return array

    return jax.tree.map(convert, result)


def in_thread(build: Callable[..., Form], *arguments: Any, **options: Any) -> Callable[[], Form]:
    """Starts now. XLA compiles without Python's lock, so several can compile at once."""
    return ThreadPoolExecutor(1).submit(build, *arguments, **options).result


def jax_pass(apply: Callable, params: Any, x: Any, dy: Any, *graph: Any, equals: str = "") -> Form:
    """Gives y = apply(variables, x, *graph), and the gradients of the parameters and x."""

    def forward_and_backward(params: Any, x: jax.Array, dy: jax.Array, *graph: Any) -> Any:
        y, pull_back = jax.vjp(lambda p, x: apply({"params": p}, x, *graph), params, x)
        return y, pull_back(dy)

    arguments = jax.device_put((params, x, dy, *graph))
    program = jax.jit(forward_and_backward).lower(*arguments).compile()
    return Form(functools.partial(program, *arguments), equals, lambda: bytes_needed(program))


def bytes_needed(program: Any) -> int:
    """What a call needs beyond its arguments: scratch memory and outputs."""
    memory = program.memory_analysis()
    return memory.temp_size_in_bytes + memory.output_size_in_bytes - memory.alias_size_in_bytes


def noise(*shape: int, dtype: str = "float32", seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal(shape, np.float32).astype(jnp.dtype(dtype))


def structure_aware_params(structure: str, order: int, channels: int) -> dict[str, np.ndarray]:
    """With an M that moves the relations, but does not saturate the tanh."""
    spread = 0.5 / channels ** (0.5 if structure == "anchored" else 1)
    return {
        "coefficients": noise(order, channels, channels, seed=1) / (order * channels**0.5),
        "metric": spread * noise(channels, channels, seed=2),
        "bias": noise(channels, seed=3),
    }
