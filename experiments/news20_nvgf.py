"""Gama et al.: 20 Newsgroups with a node-varying filter, and with a Chebyshev layer.

python launch.py --experiment=experiments/news20_nvgf.py[:quick]
"""

from ml_collections import ConfigDict

from sacnn.study import Panel, make_experiment

NETWORKS: dict[str, dict] = {"GC[5,32]": {"presets": "gc"}, "GL[5,1500]": {}}
SLIDES = {"GC[5,32]": (0.6075, 1_920_212), "GL[5,1500]": (0.6034, 67_521)}


def get_config(presets: str = "") -> ConfigDict:
    table: dict = {"Test accuracy": {}, "Parameters": {"value": "parameters"}}
    groups = {count: {"model.layers": f"GL[5,{count}]"} for count in (1, 150, 1500, 3000)}
    taps = {count: {"model.layers": f"GL[{count},1500]"} for count in (1, 3, 5, 7)}
    return make_experiment(
        "20 Newsgroups with node-varying filters",
        {"config": "news20_nvgf", "seeds": 5},
        [
            Panel("The two networks", NETWORKS, table, paper=SLIDES),
            Panel("Groups", {"GL[5,B]": {}}, groups, x="B", y="Test accuracy", log="x"),
            Panel("Taps", {"GL[K,1500]": {}}, taps, x="K", y="Test accuracy"),
        ],
        presets,
        note="The slides find the two networks level. They have no curves for this data.",
        paper={"presets": "paper"},
        quick={"presets": "quick", "seeds": 2},
    )
