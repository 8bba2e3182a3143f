"""The source localisation task of Gama et al. (2018), which is generated from the seed."""

from typing import Any

import numpy as np
from ml_collections import ConfigDict
from scipy.sparse import csgraph

from sacnn.errors import InputError

VERTICES = 15
EDGE_PROBABILITY = 0.4
EXAMPLES = 10_000


def source_localization(config: ConfigDict, seed: int) -> dict[str, Any]:
    """Signals S^t δ_c, labelled with their source c, for S = A / λ_max and t from 1 to N - 1.

    Only the test signals have noise, of variance `data.noise`. It changes nothing else.
    """
    if config.path:
        raise InputError("source_localization is generated from the seed, and takes no data.path.")
    rng = np.random.default_rng(seed)
    adjacency = connected_random_graph(rng)
    shift = adjacency / np.linalg.eigvalsh(adjacency)[-1]
    diffused = np.stack([np.linalg.matrix_power(shift, t) for t in range(1, VERTICES)])
    arrays = {"adjacency": adjacency}
    for split in ("train", "test"):
        times, sources = (rng.integers(size, size=EXAMPLES) for size in diffused.shape[:2])
        arrays |= {f"x_{split}": diffused[times, sources, :, None], f"y_{split}": sources}
    arrays["x_test"] += config.noise**0.5 * rng.normal(size=arrays["x_test"].shape)
    return arrays


def connected_random_graph(rng: np.random.Generator) -> np.ndarray:
    """The first Erdős-Rényi graph that is drawn connected."""
    while True:
        upper = np.triu(rng.random((VERTICES, VERTICES)) < EDGE_PROBABILITY, 1)
        if csgraph.connected_components(upper, directed=False)[0] == 1:
            return (upper | upper.T).astype(float)
