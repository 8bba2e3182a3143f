"""What can be measured on a trained network, beyond its score. Each gives a y for each x."""

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy.ndimage

from sacnn.data import Dataset, load_dataset
from sacnn.errors import InputError
from sacnn.train.run import Run
from sacnn.train.trainer import Trainer

Points = dict[float, float]


def add_noise(images: np.ndarray, variance: float) -> np.ndarray:
    """Gaussian noise, on the scale where the pixels span 0 to 1. They are clipped to that span."""
    if variance < 0:
        raise InputError(f"A variance cannot be negative; got {variance:g}.")
    noise = np.random.default_rng(0).standard_normal(images.shape, np.float32)
    black, white = images.min(), images.max()
    return np.clip(images + (white - black) * variance**0.5 * noise, black, white)


def rotate(images: np.ndarray, degrees: float) -> np.ndarray:
    """Anticlockwise."""
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return _warp(images, np.array([[cosine, sine], [-sine, cosine]]))


def shift(images: np.ndarray, pixels: float) -> np.ndarray:
    """To the right."""
    return _warp(images, np.eye(2), right=pixels)


def scale(images: np.ndarray, factor: float) -> np.ndarray:
    if factor <= 0:
        raise InputError(f"A scale must be above 0; got {factor:g}.")
    return _warp(images, np.eye(2) / factor)


def _warp(images: np.ndarray, source: np.ndarray, right: float = 0) -> np.ndarray:
    """Reads each pixel at `source` times its place from the centre. The border continues."""
    centre = (np.array(images.shape[1:3]) - 1) / 2
    matrix, offset = np.eye(4), np.zeros(4)
    matrix[1:3, 1:3], offset[1:3] = source, centre - source @ centre - [0, right]
    return scipy.ndimage.affine_transform(images, matrix, offset, order=1, mode="nearest")


def _accuracy_under(
    change: Callable[[np.ndarray, float], np.ndarray],
    run: Run,
    dataset: Dataset,
    levels: Sequence[float],
) -> Points:
    if run.info.encoder.kind != "images" or not run.info.class_names:
        raise InputError("Noise, rotation, shift and scale are measured on labelled images.")
    test, images = dataset.test, dataset.test.inputs.astype(np.float32)
    return {x: run.score(test._replace(inputs=change(images, x)))["accuracy"] for x in levels}


def accuracy_by_signal_noise(run: Run, dataset: Dataset, levels: Sequence[float]) -> Points:
    """`data.noise` touches only the test signals, so one trained network serves every level."""
    if run.config.data.name != "source_localization":
        raise InputError("signal_noise is measured on source_localization.")
    config, points = run.config.data.copy_and_resolve_references(), {}
    for variance in levels:
        config.noise = variance
        points[variance] = run.score(load_dataset(config, run.config.seed).test)["accuracy"]
    return points


def total_variation(filters: np.ndarray) -> float:
    """Σ |differences between adjacent taps| / Σ |taps|, of [height, width, ...]."""
    steps = sum(np.abs(np.diff(filters, axis=axis)).sum() for axis in (0, 1))
    return float(steps / np.abs(filters).sum())


def _variation_by_layer(run: Run, dataset: Dataset, _: Sequence[float], initial: bool) -> Points:
    variables = run.variables
    if initial:
        if run.config.train.start_from:
            raise InputError("This run started from another's weights. Measure that one.")
        trainer = Trainer(run.config, dataset, run.pyramid)
        trainer.start()
        variables = trainer.chosen
    layers = _convolutions(variables)
    return {n: total_variation(_filters(run, layer)) for n, layer in enumerate(layers, 1)}


def _filters(run: Run, layer: dict[str, Any]) -> np.ndarray:
    """[height, width, in, out]. For `anchored`, the filter when every edge is at its anchor."""
    is_learned = "coefficients" in layer and run.config.model.structure not in ("fixed", "anchored")
    if is_learned or run.pyramid or run.info.encoder.own_graphs:
        raise InputError("Only a grid's layers have filters, and not with a learned structure.")
    if "depthwise" in layer:
        return np.asarray(layer["depthwise"])[..., None] * np.asarray(layer["pointwise"])
    if "coefficients" not in layer:
        return np.asarray(layer["kernel"])
    return np.asarray(run.model.convolution.make(1).kernel_of(layer))


def _weights_by_layer(run: Run, dataset: Dataset, _: Sequence[float], statistic: Any) -> Points:
    """Of each convolution's kernel, or its coefficients; so without biases or M."""
    layers = _convolutions(run.variables)
    weights = [layer.get("coefficients", layer.get("kernel")) for layer in layers]
    if any(values is None for values in weights):
        raise InputError(f"model.conv={run.config.model.conv} has no one array of weights.")
    return {n: float(statistic(np.asarray(values))) for n, values in enumerate(weights, 1)}


def _convolutions(variables: Any) -> list[dict[str, Any]]:
    """Each convolution's parameters, from the input to the output."""
    names = [name for name in variables["params"] if name.startswith("conv_")]
    if not names:
        raise InputError("This network has no layer that model.conv names.")
    names.sort(key=lambda name: [*map(int, re.findall(r"\d+", name))])
    return [variables["params"][name] for name in names]


AT_LEVELS: dict[str, Callable[[Run, Dataset, Sequence[float]], Points]] = {
    "noise": functools.partial(_accuracy_under, add_noise),
    "rotation": functools.partial(_accuracy_under, rotate),
    "shift": functools.partial(_accuracy_under, shift),
    "scale": functools.partial(_accuracy_under, scale),
    "signal_noise": accuracy_by_signal_noise,
}
MEASURES = AT_LEVELS | {
    "initial_variation": functools.partial(_variation_by_layer, initial=True),
    "variation": functools.partial(_variation_by_layer, initial=False),
    "weight_mean": functools.partial(_weights_by_layer, statistic=np.mean),
    "weight_deviation": functools.partial(_weights_by_layer, statistic=np.std),
}
