"""Makes a config from settings, presets and overrides, and checks each value."""

import ast
import difflib
import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ml_collections import ConfigDict

from sacnn.config.keys import AUTOMATIC, DEFAULTS, LIMITS, NAMING_ONLY_IF_SET, Settings
from sacnn.errors import InputError, choose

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
        if key not in NAMING_ONLY_IF_SET or value != DEFAULTS[key]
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
        if key in LIMITS and not LIMITS[key][0](value):
            raise InputError(f"{key} must be {LIMITS[key][1]}; got {given}.")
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
