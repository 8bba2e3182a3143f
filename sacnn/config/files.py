"""Finds a config or an experiment by its name or path, and runs its file."""

import inspect
import runpy
import sys
import traceback
from pathlib import Path

from ml_collections import ConfigDict

from sacnn.config.keys import Settings
from sacnn.config.settings import flatten, from_settings, update
from sacnn.errors import InputError, describe, local_path


def bundled(kind: str) -> dict[str, Path]:
    """Each `config` or `experiment` of sacnn's: in the package in a wheel, beside it in a clone."""
    package = Path(__file__).parents[1]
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
