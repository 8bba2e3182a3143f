"""Gama et al.: which vertex started a diffusion? Their table, and curves over B, K and noise.

python launch.py --experiment=experiments/source_localization.py[:quick]
"""

from ml_collections import ConfigDict

from sacnn.study import Measure, Panel, make_experiment

NETWORKS: dict[str, dict] = {
    "FC[2500]": {"presets": "fc"},
    "GC[5,32]": {"presets": "gc"},
    "GC[5,32]-FC[100]": {"presets": "gc_fc"},
    "GL[10,15]-GL[10,15]": {},
}
SLIDES = {
    "FC[2500]": (0.726, 77_515),
    "GC[5,32]": (0.872, 7407),
    "GC[5,32]-FC[100]": (0.843, 49_807),
    "GL[10,15]-GL[10,15]": (0.889, 542),
}


def two_layers(taps: int = 10, groups: int = 15) -> dict:
    return {"model.layers": f"GL[{taps},{groups}]-GL[{taps},{groups}]"}


def get_config(presets: str = "") -> ConfigDict:
    table: dict = {"Test accuracy": {}, "Parameters": {"value": "parameters"}}
    groups = {count: two_layers(groups=count) for count in (1, 3, 6, 10, 15)}
    taps = {count: two_layers(taps=count) for count in (2, 4, 6, 8, 10, 12)}
    noise = Measure("signal_noise", (1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3))
    return make_experiment(
        "Source localisation",
        {"config": "source_localization", "seeds": 10},
        [
            Panel("The four networks", NETWORKS, table, paper=SLIDES),
            Panel("Groups", {"GL[10,B]-GL[10,B]": {}}, groups, x="B", y="Test accuracy"),
            Panel("Taps", {"GL[K,15]-GL[K,15]": {}}, taps, x="K", y="Test accuracy"),
            Panel("Noise", NETWORKS, value=noise, x="Variance", y="Test accuracy", log="x"),
        ],
        presets,
        note="Each seed draws its own graph. The slides find the node-varying network best, better "
        "with B and with K up to 8, and 5 points worse over five orders of magnitude of noise. "
        "They do not state their noise; outside the last panel ours has variance 1e-6.",
        paper={"presets": "paper"},
        quick={"presets": "quick", "seeds": 2},
    )
