"""Configs: their keys and defaults, presets, overrides and files."""

from sacnn.config.files import bundled, find_file, load_config, run_file
from sacnn.config.keys import AUTOMATIC, DEFAULTS, Settings
from sacnn.config.recipes import CLUSTERING, CPU, PAPER, PAPER_CLUSTERING, RESNETS
from sacnn.config.settings import (
    choose_presets,
    fingerprint,
    flatten,
    from_settings,
    is_open,
    make_config,
    update,
)

__all__ = [
    "AUTOMATIC",
    "CLUSTERING",
    "CPU",
    "DEFAULTS",
    "PAPER",
    "PAPER_CLUSTERING",
    "RESNETS",
    "Settings",
    "bundled",
    "choose_presets",
    "find_file",
    "fingerprint",
    "flatten",
    "from_settings",
    "is_open",
    "load_config",
    "make_config",
    "run_file",
    "update",
]
