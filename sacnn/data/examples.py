"""Examples, as a reader finds them."""

import dataclasses
import hashlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
import scipy.sparse


class Split(NamedTuple):
    """Some examples. Each field is `None`, or has one entry an example.

    Attributes:
      inputs: raw, an array, texts or a table. Encoded, [examples, ..., channels] in uint8 or
        float32 with NaN for a missing value, or a sparse [examples, vertices].
      targets: raw, text or numbers. Encoded, class numbers or standardised values.
      names: what the user calls each example.
      groups: examples of one group, such as a person's clips, are held out together.
      graphs: each example's own adjacency matrix; for a network, a stacked `Pyramid`.
    """

    inputs: Any
    targets: Any = None
    names: Any = None
    groups: Any = None
    graphs: Any = None

    @property
    def size(self) -> int:
        return self.inputs.shape[0]

    @property
    def ids(self) -> np.ndarray:
        """The names, or without any the numbers from 1."""
        return np.arange(self.size) + 1 if self.names is None else self.names

    def take(self, indices: Any) -> Split:
        return jax.tree.map(lambda values: values[indices], self)

    def batch(self, indices: Any) -> Split:
        """Encoded examples as a network takes them. Only here do sparse inputs become dense."""
        inputs, targets, _, _, graphs = self.take(indices)
        if scipy.sparse.issparse(inputs):
            inputs = inputs.toarray()[..., None]
        return Split(inputs, targets, graphs=graphs)


@dataclasses.dataclass(frozen=True)
class Source:
    """What a reader found.

    Attributes:
      splits: by the names `train`, `validation` and `test`; any may be missing.
      fit: makes the `Encoder` from the training split and the `data` group of the config. If that
        does most of the work of encoding them, it gives a pair: the encoder and the encoded inputs.
      class_names: the classes in order, if the files settle that the targets are classes.
      steps: for windows on a series, which are in order of time, how many steps they forecast.
      adjacency: the graph that came with the files, paired with a note of where it is from.
      vertex_names: what the files call the vertices.
      settings: the values that the reader chose for config keys that were left open.
      notes: what the user should hear of how the files were read.
    """

    splits: Mapping[str, Split]
    fit: Callable[..., Any]
    class_names: Sequence[str] = ()
    steps: int = 0
    adjacency: Any = None
    vertex_names: Sequence[str] = ()
    settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    notes: Sequence[str] = ()

    def digest(self) -> str:
        """A SHA-256 of the examples, whatever files they came from."""
        splits = sorted(self.splits.items())
        return digest([(name, s.inputs, s.targets, s.groups, s.graphs) for name, s in splits])


def digest(tree: Any) -> str:
    """A SHA-256 of arrays, tables and text."""
    total = hashlib.sha256()
    for leaf in jax.tree.leaves(tree):
        values = np.atleast_1d(leaf)
        total.update(repr(values.shape).encode())
        rows = max(2**20 // max(values[:1].size, 1), 1)  # Windows on a series must not be copied.
        for start in range(0, len(values), rows):
            chunk = values[start : start + rows]
            if chunk.dtype.kind not in "OU":
                total.update(np.ascontiguousarray(chunk).data)
            elif isinstance(chunk.flat[0], str):
                total.update("\0".join(chunk.ravel().tolist()).encode(errors="replace"))
            else:
                total.update(digest(chunk.tolist()).encode())
    return total.hexdigest()


def objects(items: Sequence[Any]) -> np.ndarray:
    """[items], without padding texts to one length or stacking arrays."""
    return np.fromiter(items, object, len(items))
