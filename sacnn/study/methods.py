"""The rows of the paper's tables, by its names for them."""

from sacnn.config import Settings
from sacnn.errors import choose

METHODS: dict[str, Settings] = {
    "ClaCNN": {"model.conv": "classic"},
    "SepCNN": {"model.conv": "separable"},
    "ActCNN": {"model.conv": "active"},
    "DefCNN": {"model.conv": "deformable"},
    "LCN": {"model.conv": "lcn"},
    "DFN": {"model.conv": "dfn"},
    "ECC": {"model.conv": "ecc"},
    "MoNet": {"model.conv": "monet"},
    "SCN": {"model.conv": "spectral"},
    "ChebNet": {"model.conv": "cheb"},
    "GCN": {"model.conv": "gcn"},
    "SACNN†": {"model.conv": "sac", "model.structure": "fixed", "model.spacing": "uniform"},
    "SACNN": {"model.conv": "sac", "model.structure": "learned"},
    "SACNN-A (ours)": {
        "model.conv": "sac",
        "model.structure": "anchored",
        "model.spacing": "chebyshev",
    },
}
STRUCTURE_AWARE = ("SACNN†", "SACNN", "SACNN-A (ours)")


def methods(*rivals: str) -> dict[str, Settings]:
    """Rows for these rivals, then for the three structure-aware networks."""
    return {name: choose("A method", name, METHODS) for name in (*rivals, *STRUCTURE_AWARE)}
