"""Finds each trial's data, and from its config and data, its run folder."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from sacnn.config import Settings, find_file, fingerprint, from_settings, load_config
from sacnn.data.catalogue import CATALOGUE, existing, read_source
from sacnn.data.download import cache_folder
from sacnn.data.examples import Source, digest
from sacnn.data.graphs import RULES
from sacnn.errors import InputError, describe, local_path
from sacnn.register import names_own_parts
from sacnn.study.plan import Trial
from sacnn.train.checkpoints import chosen_variables
from sacnn.train.folder import RunFolder

# These keys act on the examples after they have been read.
_AFTER_READING = ("train_examples", "test_examples", "validation_fraction", "shrink")


def locate(trials: Iterable[Trial], home: Path, data_root: Path | None, download: bool) -> None:
    """Gives each trial its folder in `home`, or the reason that it has none."""
    found: dict[tuple, tuple[str, str]] = {}
    for trial in trials:
        load_config(trial.spec)  # Two files may register different data under one name.
        try:
            _settle_paths(trial.settings, data_root, download)
        except InputError as error:
            trial.problem, trial.is_absent = str(error), True
            continue
        if (key := reading_key(trial)) not in found:
            try:
                found[key] = data_digest(read(trial.settings), trial.settings), ""
            except Exception as error:  # A data set of the user's own can fail in any way.
                found[key] = "", describe(error)
        trial.data, trial.problem = found[key]
        if trial.donor:
            trial.problem = trial.problem or trial.donor.problem
        if not trial.problem:
            try:
                trial.folder = home / f"{_config_name(trial)}-{_inputs_digest(trial)[:8]}"
            except InputError as error:
                trial.problem = str(error)


def locate_without_data(trials: Iterable[Trial], home: Path) -> None:
    """For a report on runs from another machine: takes a config's run if it has only one."""
    for trial in trials:
        if trial.problem and len(runs := [*home.glob(f"{_config_name(trial)}-*")]) == 1:
            trial.folder, trial.problem = runs[0], ""


def read(settings: Settings) -> Source:
    return read_source(from_settings(settings).data, settings["seed"])


def reading_key(trial: Trial) -> tuple:
    """Equal for trials that read the same examples."""
    settings, listing = trial.settings, CATALOGUE.get(trial.settings["data.name"])
    keys = [key for key in settings if key.startswith("data.")]
    if listing and listing.make:
        return settings["seed"], _own_code(trial), *((key, settings[key]) for key in keys)
    return tuple((k, settings[k]) for k in keys if k.removeprefix("data.") not in _AFTER_READING)


def data_digest(source: Source, settings: Settings) -> str:
    """Of the examples, of any graph that came with them, and of any graph or embedding file."""
    parts: list = [source.digest()]
    if source.adjacency is not None:
        matrix, _ = source.adjacency
        parts += [matrix.indptr.astype(int), matrix.indices.astype(int), matrix.data]
    for key in _side_files(settings):
        with existing(key, settings[key]).open("rb") as file:
            parts.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digest(parts)


def _side_files(settings: Settings) -> list[str]:
    return [key for key in ("data.graph", "data.embeddings") if settings[key] not in ("", *RULES)]


def _settle_paths(settings: dict, data_root: Path | None, download: bool) -> None:
    """Fills in `data.path`. Paths become absolute, since a worker may stand elsewhere."""
    name, listing = settings["data.name"], CATALOGUE.get(settings["data.name"])
    if listing and not listing.make and not settings["data.path"]:
        if data_root:
            settings["data.path"] = str(_under_root(data_root, name))
        elif isinstance(listing.origin, str):
            raise InputError(f"{listing.origin} in a folder {name} under --data_root.")
        elif not download and not (cache_folder() / name).exists():
            raise InputError(f"{name} has not been downloaded yet.")
    for key in ("data.path", "train.start_from", *_side_files(settings)):
        if settings[key]:
            settings[key] = str(local_path(key, settings[key]).absolute())


def _under_root(root: Path, name: str) -> Path:
    """The folder of that name, or the one file in it; or a file of that name, as in mnist.npz."""
    if (folder := root / name).is_dir():
        entries = [entry for entry in folder.iterdir() if not entry.name.startswith(".")]
        return entries[0] if len(entries) == 1 and entries[0].is_file() else folder
    files = sorted(file for file in root.iterdir() if file.name.startswith(f"{name}."))
    if len(files) > 1:
        raise InputError(f"--data_root has both {files[0].name} and {files[1].name}. Keep one.")
    if not files:
        raise InputError(f"--data_root has no folder {name}.")
    return files[0]


def _config_name(trial: Trial) -> str:
    """Some words for people, and a digest of the settings other than where files are."""
    settings = trial.settings
    paths = dict.fromkeys(["data.path", "train.start_from", *_side_files(settings)], "")
    identity = [fingerprint(settings | paths), _own_code(trial)]
    identity += [_config_name(trial.donor)] if trial.donor else []
    conv = settings["model.conv"]
    method = settings["model.layers"] or (settings["model.structure"] if conv == "sac" else conv)
    words = (re.sub(r"\W+", "_", w, flags=re.ASCII)[:40] for w in (settings["data.name"], method))
    label = "-".join(word.strip("_") for word in words)
    return f"{label}-seed{settings['seed']}-{digest(identity)[:8]}"


def _inputs_digest(trial: Trial) -> str:
    """Of the data, and of what the first weights come from."""
    if trial.donor:
        return digest([trial.data, _inputs_digest(trial.donor)])
    if start := trial.settings["train.start_from"]:
        weights = chosen_variables(RunFolder(existing("train.start_from", start)))
        return digest([trial.data, weights])
    return trial.data


def _own_code(trial: Trial) -> str:
    """A digest of the config file if the trial uses a part that it adds, so that edits count."""
    if not names_own_parts(trial.settings):
        return ""
    return hashlib.sha256(
        find_file("config", trial.spec.partition(":")[0]).read_bytes()
    ).hexdigest()
