"""The defaults that every config shares, presets, overrides, and finding a config by name."""

import ast
import difflib
import hashlib
import inspect
import math
import os
import re
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from sacnn.errors import InputError, choose, describe, local_path

Settings = Mapping[str, Any]
"""Values by dotted key, such as `{"train.epochs": 3}`."""

# docs/configs.md says what each key means. A default's type is its key's type.
DEFAULTS: Settings = {
    "seed": 0,
    "data.name": "",
    "data.path": "",
    "data.train_examples": 0,
    "data.test_examples": 0,
    "data.validation_fraction": 0.1,
    "data.task": "",
    "data.clusters": 10,
    "data.target": "",
    "data.ignore": "",
    "data.encoding": "utf-8",
    "data.graph": "",
    "data.neighbours": 8,
    "data.directed": False,
    "data.image_size": 32,
    "data.shrink": 1,
    "data.text": "",
    "data.words": 10_000,
    "data.vocabulary": "common",
    "data.embeddings": "",
    "data.strip": "",
    "data.frames": 16,
    "data.split": "view",
    "data.history": 12,
    "data.horizon": 1,
    "data.seasons": (),
    "data.zero_is_missing": False,
    "data.noise": 1e-6,
    "augment.shift": 0,
    "augment.flip": False,
    "augment.cutout": 0,
    "augment.rotate": 0.0,
    "augment.zoom": 0.0,
    "augment.colour": 0.0,
    "augment.drop": 0.0,
    "model.network": "plain",
    "model.layers": "",
    "model.conv": "sac",
    "model.structure": "anchored",
    "model.spacing": "chebyshev",
    "model.basis": "chebyshev",
    "model.order": None,
    "model.kernel_size": 3,
    "model.eigenvectors": 512,
    "model.groups": 16,
    "model.shift": "adjacency",
    "model.channels": 64,
    "model.stages": (2, 2, 2),
    "model.pairings": 2,
    "model.residual": False,
    "model.block_scale": 1.0,
    "model.vertex_bias": False,
    "model.relative": False,
    "model.coordinates": False,
    "model.readout": "mean",
    "model.hidden": 0,
    "model.dropout": 0.0,
    "model.init": "scaled",
    "model.init_range": 0.1,
    "model.dtype": "float32",
    "train.epochs": 100,
    "train.steps": (1500, 15_000),
    "train.batch_size": 64,
    "train.optimiser": "adamw",
    "train.learning_rate": 0.004,
    "train.metric_rate": 0.03,
    "train.schedule": "linear",
    "train.weight_decay": 0.05,
    "train.label_smoothing": 0.1,
    "train.consistency": 2.0,
    "train.thresholds": "released",
    "train.start_from": "",
}

# A new key goes here, so that after an upgrade a command still finds the folders that it named.
_NAMING_ONLY_IF_SET = (
    "data.test_examples",
    "data.clusters",
    "data.shrink",
    "data.vocabulary",
    "data.seasons",
    "data.noise",
    "augment.zoom",
    "augment.colour",
    "model.network",
    "model.layers",
    "model.eigenvectors",
    "model.groups",
    "model.shift",
    "model.block_scale",
    "model.coordinates",
    "model.init_range",
    "train.optimiser",
    "train.consistency",
    "train.thresholds",
    "train.start_from",
)

# These may be `auto`, which a config holds as `None`: their values then follow from the data.
AUTOMATIC: Mapping[str, type] = {
    "data.image_size": int,
    "model.order": int,
    "model.channels": int,
    "model.stages": tuple,
    "model.readout": str,
    "model.hidden": int,
    "model.dropout": float,
    "train.epochs": int,
    "train.batch_size": int,
}

# What Section 5.1 of Chang et al. states. It gives no augmentation, decay or held-out data.
PAPER: Settings = {
    "data.validation_fraction": 0.0,
    "data.seasons": (),
    "augment.shift": 0,
    "augment.flip": False,
    "augment.cutout": 0,
    "augment.rotate": 0.0,
    "augment.zoom": 0.0,
    "augment.colour": 0.0,
    "augment.drop": 0.0,
    "model.residual": False,
    "model.vertex_bias": False,
    "model.relative": False,
    "model.dropout": 0.0,
    "model.structure": "learned",
    "model.spacing": "uniform",
    "model.readout": "dense",
    "model.init": "paper",
    "train.batch_size": 32,
    "train.optimiser": "adamw",
    "train.learning_rate": 0.001,
    "train.metric_rate": 1.0,
    "train.schedule": "constant",
    "train.weight_decay": 0.0,
    "train.label_smoothing": 0.0,
}

# The recipe for images on a CPU, in up to an hour. Each config adds a network's size.
CPU: Settings = {
    "data.validation_fraction": 0.04,
    "model.structure": "fixed",
    "model.channels": 32,
    "model.residual": True,
    "train.batch_size": 128,
    "train.optimiser": "muon",
    "train.weight_decay": 0.2,
    "train.label_smoothing": 0.2,
}

# DAC clustering. It learns only what augmentation leaves the same, so it cannot do without.
CLUSTERING: Settings = {
    "data.task": "clustering",
    "augment.shift": 2,
    "augment.cutout": 0,
    "augment.rotate": 20.0,
    "augment.zoom": 0.2,
    "train.batch_size": 128,
}

PAPER_CLUSTERING: Settings = {
    **{key: value for key, value in PAPER.items() if not key.startswith("augment.")},
    "train.thresholds": "published",
}

# He et al. (2016): three stages of (depth - 2) / 6 blocks.
RESNETS: Mapping[str, Settings] = {
    f"resnet{depth}": {
        "model.network": "resnet",
        "model.channels": 16,
        "model.stages": (depth // 6,) * 3,
    }
    for depth in (20, 32, 44, 56, 110)
}

_Limit = tuple[Callable[[Any], bool], str]
_NOT_NEGATIVE: _Limit = (lambda value: 0 <= value < 2**31, "from 0 to 2^31 - 1")
_POSITIVE: _Limit = (lambda value: 0 < value < math.inf, "above 0 and finite")
_FRACTION: _Limit = (lambda value: 0 <= value < 1, "at least 0 and below 1")


def _between(low: int, high: int) -> _Limit:
    return lambda value: low <= value <= high, f"from {low} to {high}"


_LIMITS: dict[str, _Limit] = {
    "seed": _NOT_NEGATIVE,
    "data.image_size": _between(1, 2048),
    "data.shrink": _between(1, 64),
    "data.train_examples": _NOT_NEGATIVE,
    "data.test_examples": _NOT_NEGATIVE,
    "data.validation_fraction": _FRACTION,
    "augment.shift": _NOT_NEGATIVE,
    "augment.cutout": _NOT_NEGATIVE,
    "data.clusters": _between(2, 1000),
    "data.neighbours": _between(1, 511),
    "data.words": _between(1, 10**6),
    "data.frames": _between(1, 1024),
    "data.history": _between(1, 4096),
    "data.horizon": _between(1, 4096),
    "data.seasons": (
        lambda seasons: (
            len(seasons) <= 8 and all(type(n) is int and 1 < n < 2**31 for n in seasons)
        ),
        "up to 8 whole numbers of steps, such as 24,168",
    ),
    "data.noise": _NOT_NEGATIVE,
    "augment.rotate": _between(0, 180),
    "augment.zoom": _FRACTION,
    "augment.colour": _FRACTION,
    "augment.drop": _FRACTION,
    "model.pairings": _between(1, 8),
    "model.hidden": _between(0, 2**16),
    "model.dropout": _FRACTION,
    "model.block_scale": _between(0, 1),
    "model.init_range": _POSITIVE,
    "train.steps": (
        lambda steps: len(steps) == 2 and {*map(type, steps)} == {int} and 0 < steps[0] <= steps[1],
        "the fewest and the most steps, such as 1500,15000",
    ),
    "model.order": _between(1, 512),
    "model.kernel_size": _between(1, 21),
    "model.eigenvectors": _between(1, 8192),
    "model.groups": _between(1, 2**31 - 1),
    "model.channels": _between(1, 4096),
    "model.stages": (
        lambda stages: (
            1 <= len(stages) <= 8 and all(type(n) is int and 0 < n <= 64 for n in stages)
        ),
        "1 to 8 whole numbers from 1 to 64, such as 2,2,2",
    ),
    "train.epochs": _between(1, 100_000),
    "train.batch_size": _between(2, 2**20),  # Batch norm needs two examples.
    "train.learning_rate": _POSITIVE,
    "train.metric_rate": _NOT_NEGATIVE,
    "train.weight_decay": _NOT_NEGATIVE,
    "train.label_smoothing": _FRACTION,
    "train.consistency": _NOT_NEGATIVE,
}
_KINDS = {
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    str: "text",
    tuple: "numbers separated by commas",
}


def make_config(settings: Settings, presets: str = "", **available: Settings) -> ConfigDict:
    """The defaults, then `settings`, then the chosen presets. Config files call this.

    Args:
      settings: what differs from `DEFAULTS`.
      presets: the names after the colon, separated by commas.
      **available: each preset's settings. They apply in this order, however they were typed.
    """
    chosen = choose_presets(presets, available)
    config = from_settings(settings)
    for preset in chosen.values():
        update(config, preset)
    return config


def choose_presets(presets: str, available: Mapping[str, Settings]) -> dict[str, Settings]:
    """Those that `presets` names, separated by commas, in the order of `available`."""
    chosen = [name.strip() for name in presets.split(",") if name.strip()]
    if chosen and not available:
        raise InputError(f"This file has no presets; got {presets!r}.")
    for name in chosen:
        choose("A preset", name, available)
    return {name: preset for name, preset in available.items() if name in chosen}


def from_settings(settings: Settings) -> ConfigDict:
    """A locked config: the defaults, with these settings in their place."""
    config = ConfigDict()
    for key, value in DEFAULTS.items():
        group, _, name = key.rpartition(".")
        if group and group not in config:
            config[group] = ConfigDict()
        (config[group] if group else config)[name] = value
    update(config.lock(), settings)
    return config


def flatten(tree: Any) -> dict[str, Any]:
    """A config, or the nested dictionary of one, as settings."""

    def leaves(node: Any, prefix: str) -> Iterator[tuple[str, Any]]:
        for name, value in node.items():
            if isinstance(value, dict | ConfigDict):
                yield from leaves(value, f"{prefix}{name}.")
            else:
                yield prefix + name, tuple(value) if isinstance(value, list) else value

    return dict(leaves(tree, ""))


def fingerprint(settings: Settings) -> str:
    """A SHA-256 that the same settings always get, and no others do."""
    chosen = [
        (key, value)
        for key, value in sorted(settings.items())
        if key not in _NAMING_ONLY_IF_SET or value != DEFAULTS[key]
    ]
    return hashlib.sha256(repr(chosen).encode()).hexdigest()


def update(config: ConfigDict, settings: Settings) -> None:
    """Sets each key, after checking it. Text, as on a command line, is read as the key's type."""
    for key, given in settings.items():
        known = DEFAULTS if key in DEFAULTS else {**_with_own_key(config, key, given), **DEFAULTS}
        if key not in known:
            raise InputError(f"There is no config key {key!r}. {_suggest(key, known)}")
        if key in AUTOMATIC and (given is None or (isinstance(given, str) and given == "auto")):
            config.update_from_flattened_dict({key: None})
            continue
        kind: Any = AUTOMATIC.get(key, type(known[key]))
        value = _parse(given, kind) if isinstance(given, str) and kind is not str else _plain(given)
        if not (type(value) is kind or (kind is float and type(value) is int)):
            raise InputError(f"{key} must be {_KINDS[kind]}; got {given!r}.")
        if key in _LIMITS and not _LIMITS[key][0](value):
            raise InputError(f"{key} must be {_LIMITS[key][1]}; got {given}.")
        config.update_from_flattened_dict({key: kind(value)})


def _with_own_key(config: ConfigDict, key: str, given: Any) -> Settings:
    """The config's settings. A number declares a new `model.own.NAME` or `data.own.NAME`.

    Text does not, so that a slip on the command line is still refused.
    """
    own = re.fullmatch(r"(model|data)\.own\.(\w+)", key)
    if own and key not in flatten(config):
        if not isinstance(_plain(given), int | float):
            raise InputError(
                f"There is no config key {key!r}. A config file declares one by setting it to a "
                f"number or a boolean. {_suggest(key, flatten(config), listing=False)}".strip()
            )
        with config.unlocked():
            config[own[1]].update({"own": ConfigDict({own[2]: _plain(given)})})
    return flatten(config)


def is_open(key: str, value: Any) -> bool:
    """Whether this value leaves the key for the data to settle."""
    return value is None or (value == "" and key in ("data.target", "data.text"))


def _plain(value: Any) -> Any:
    """A NumPy number, a list or a path as the built-in type that a config holds."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    value = value.tolist() if hasattr(value, "tolist") else value
    return tuple(map(_plain, value)) if isinstance(value, list | tuple) else value


def _parse(text: str, kind: type) -> Any:
    """The value that `text` spells, or `None`."""
    try:
        if kind is bool:
            return {"true": True, "1": True, "false": False, "0": False}.get(text.lower())
        if kind is tuple:
            return tuple(ast.literal_eval(f"[{text.strip('()[] ')}]"))
        return kind(text)
    except ValueError, SyntaxError:
        return None


def _suggest(key: str, keys: Settings, listing: bool = True) -> str:
    same_name = [known for known in keys if known.endswith("." + key.rpartition(".")[2])]
    close = same_name or difflib.get_close_matches(key, keys, n=1, cutoff=0.7)
    return f"Did you mean {close[0]!r}?" if close else f"The keys are {', '.join(keys)}." * listing


def bundled(kind: str) -> dict[str, Path]:
    """Each `config` or `experiment` of sacnn's: in the package in a wheel, beside it in a clone."""
    package = Path(__file__).parent
    files = [*package.glob(f"{kind}s/*.py")] or [*package.parent.glob(f"{kind}s/*.py")]
    return {file.stem: file for file in sorted(files)}


def find_file(kind: str, source: str) -> Path:
    """The file of the `config` or `experiment` with this name or path."""
    known = bundled(kind)
    path = known.get(source, local_path(f"--{kind}", source))
    if path.suffix != ".py" or not path.is_file():
        raise InputError(
            f"There is no {kind} file {source!r}. Give a .py file, or one of {', '.join(known)}."
        )
    return path


def load_config(spec: str, overrides: Settings | None = None) -> ConfigDict:
    """Loads `path/to/file.py:presets` or `name:presets`, and applies the overrides."""
    source, _, presets = spec.partition(":")
    made = run_file(find_file("config", source), presets)
    if "panels" in made:
        raise InputError(f"{source} is an experiment. Give it with --experiment.")
    # Rebuilding it checks any value that the file set by assignment.
    config = from_settings(flatten(made))
    update(config, overrides or {})
    return config


def run_file(path: Path, presets: str) -> ConfigDict:
    """What the `get_config` of a config or an experiment file gives."""
    folder = str(path.absolute().parent)
    is_bundled = path.absolute() in [*bundled("config").values(), *bundled("experiment").values()]
    if folder not in sys.path and not is_bundled:
        sys.path.append(folder)  # Its functions may import the files beside it, now or later.
    try:
        get_config = runpy.run_path(str(path)).get("get_config", lambda: None)
        takes_presets = presets or inspect.signature(get_config).parameters
        config = get_config(presets) if takes_presets else get_config()
    except InputError:
        raise
    except Exception as error:  # The user's own code, which can fail in any way.
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)
        ]
        where = f"{path}, line {lines[-1]}" if lines else path
        raise InputError(f"{where}: {describe(error)}") from error
    if not isinstance(config, ConfigDict):
        raise InputError(f"{path} must define get_config(presets), which returns a config.")
    return config
