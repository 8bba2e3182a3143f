"""Figure 3(a) of Chang et al.: how many basis functions an 11×11 filter needs.

python launch.py --experiment=experiments/order.py[:quick]
"""

from ml_collections import ConfigDict

from sacnn.study import Panel, make_experiment, methods, sweep


def get_config(presets: str = "") -> ConfigDict:
    rows = methods("ClaCNN")
    rows["ClaCNN"] = {**rows["ClaCNN"], "model.order": None}  # One run, of 121 taps.
    orders = sweep("model.order", 5, 40, 80, 120, 160)
    return make_experiment(
        "Figure 3(a): polynomial order",
        {"config": "stl10", "seeds": 5, "model.kernel_size": 11, "model.readout": "dense"},
        [Panel("11×11 filters on STL-10", rows, orders, x="Order", y="Test accuracy")],
        presets,
        note="The paper finds that accuracy rises up to order 80, and that order 40 already beats "
        "ClaCNN's 121 taps.",
        paper={"presets": "paper"},
        quick={
            "presets": "quick",
            "seeds": 1,
            "data.shrink": 8,
            "data.test_examples": 2000,
            "data.validation_fraction": 0.0,
            "model.channels": 16,
            "model.stages": (1, 1),
        },
    )
