"""Figure 2 of Chang et al.: accuracy on disturbed MNIST, and how smooth the filters are.

python launch.py --experiment=experiments/robustness.py[:quick]
"""

from ml_collections import ConfigDict

from sacnn.study import Measure, Panel, make_experiment, methods

DISTURBANCES = {
    "Gaussian noise": ("Variance", Measure("noise", (0, 0.01, 0.025, 0.05, 0.1, 0.2, 0.35, 0.5))),
    "Rotation": ("Degrees", Measure("rotation", (-70, -45, -20, 0, 20, 45, 70))),
    "Shift": ("Pixels to the right", Measure("shift", range(-8, 9, 2))),
    "Scale": ("Factor", Measure("scale", (0.5, 0.75, 1, 1.25, 1.5))),
}
STAGES = {"before training": Measure("initial_variation"), "after training": Measure("variation")}


def get_config(presets: str = "") -> ConfigDict:
    rows = methods("ClaCNN", "SepCNN", "ActCNN", "DefCNN")
    with_filters = {name: row for name, row in rows.items() if name != "SACNN"}
    panels = [
        Panel(title, rows, value=measure, x=x, y="Test accuracy")
        for title, (x, measure) in DISTURBANCES.items()
    ] + [
        Panel(f"Filters {stage}", with_filters, value=m, x="Layer", y="Normalised total variation")
        for stage, m in STAGES.items()
    ]
    return make_experiment(
        "Figure 2: robustness",
        {"config": "mnist", "seeds": 5, "augment.shift": 0, "model.readout": "dense"},
        panels,
        presets,
        note="The paper finds SACNN and SACNN† the most robust, and SACNN†'s filters the "
        "smoothest. No network here has seen a disturbed image in training.",
        paper={"presets": "paper"},
        quick={
            "presets": "quick",
            "seeds": 2,
            "data.train_examples": 10_000,
            "data.test_examples": 1000,
            "data.validation_fraction": 0.0,
            "model.stages": (1, 1, 1),
        },
    )
