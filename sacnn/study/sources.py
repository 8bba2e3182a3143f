"""Finds each trial's data, and from its config and data, its run folder."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from sacnn.config import Settings, fingerprint, from_settings, load_config
from sacnn.data.catalogue import CATALOGUE, existing, read_source
from sacnn.data.download import cache_folder
from sacnn.data.examples import Source, digest
from sacnn.data.graphs import RULES
from sacnn.errors import InputError, describe, local_path
from sacnn.register import files_of_parts
from sacnn.study.experiment import load_experiment
from sacnn.study.plan import Trial
from sacnn.train.checkpoints import chosen_variables
from sacnn.train.checksums import file_digest
from sacnn.train.folder import RunFolder, movable_keys

# These keys act on the examples after they have been read.
_AFTER_READING = ("train_examples", "test_examples", "validation_fraction", "shrink")


class _AbsentError(InputError):
    """No data was given, as opposed to data that is wrong."""


def locate(trials: Iterable[Trial], home: Path, data_root: Path | None, download: bool) -> None:
    """Gives each trial its folder in `home`, or the reason that it has none."""
    digests: dict[tuple, str | Exception] = {}
    for trial in trials:
        register_parts(trial)
        try:
            trial.code = "".join(sorted({*map(file_digest, files_of_parts(trial.settings))}))
            _settle_paths(trial.settings, data_root, download)
            trial.data = _digest_once(trial, digests)
            if trial.donor and trial.donor.problem:
                raise (_AbsentError if trial.donor.is_absent else InputError)(trial.donor.problem)
            trial.folder = home / f"{_config_name(trial)}-{_inputs_digest(trial)[:8]}"
        except Exception as error:  # A data set of the user's own can fail in any way.
            trial.problem, trial.is_absent = describe(error), isinstance(error, _AbsentError)


def locate_without_data(trials: Sequence[Trial], home: Path) -> None:
    """For a report on runs from another machine: takes a config's run if it has only one."""
    taken = {trial.folder for trial in trials}
    for trial in trials:
        runs = [*home.glob(f"{_config_name(trial)}-*")] if trial.is_absent else []
        if len(runs) == 1 and runs[0] not in taken:
            trial.folder, trial.problem = runs[0], ""


def register_parts(trial: Trial) -> None:
    """Runs its files again, since two may have registered different parts under one name."""
    if files_of_parts(trial.settings) or trial.code:
        load_experiment(trial.experiment)
    load_config(trial.spec)


def _digest_once(trial: Trial, known: dict[tuple, str | Exception]) -> str:
    """A failure is remembered too: one download that times out is enough."""
    if (key := reading_key(trial)) not in known:
        try:
            known[key] = data_digest(read(trial.settings), trial.settings)
        except Exception as error:
            known[key] = error
    if isinstance(found := known[key], Exception):
        raise found
    return found


def read(settings: Settings) -> Source:
    return read_source(from_settings(settings).data, settings["seed"])


def reading_key(trial: Trial) -> tuple:
    """Equal for trials that read the same examples."""
    settings, listing = trial.settings, CATALOGUE.get(trial.settings["data.name"])
    keys = [key for key in settings if key.startswith("data.")]
    if listing and listing.make:
        return settings["seed"], trial.code, *((key, settings[key]) for key in keys)
    return tuple((k, settings[k]) for k in keys if k.removeprefix("data.") not in _AFTER_READING)


def data_digest(source: Source, settings: Settings) -> str:
    """Of the examples, of any graph that came with them, and of any graph or embedding file."""
    parts: list = [source.digest()]
    if source.adjacency is not None:
        matrix, _ = source.adjacency
        parts += [matrix.indptr.astype(int), matrix.indices.astype(int), matrix.data]
    return digest(parts + [file_digest(existing(k, settings[k])) for k in _side_files(settings)])


def _side_files(settings: Settings) -> list[str]:
    return [key for key in ("data.graph", "data.embeddings") if settings[key] not in ("", *RULES)]


def _settle_paths(settings: dict, data_root: Path | None, download: bool) -> None:
    """Fills in `data.path`. Paths become absolute, since a worker may stand elsewhere."""
    name, listing = settings["data.name"], CATALOGUE.get(settings["data.name"])
    if listing and not listing.make and not settings["data.path"]:
        if data_root:
            settings["data.path"] = str(_under_root(data_root, name))
        elif isinstance(listing.origin, str):
            raise _AbsentError(f"{listing.origin} in a folder {name} under --data_root.")
        elif not download and not (cache_folder() / name).exists():
            raise _AbsentError(f"{name} has not been downloaded yet.")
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
        raise _AbsentError(f"--data_root has no folder {name}.")
    return files[0]


def _config_name(trial: Trial) -> str:
    """Some words for people, and a digest of the settings other than where files are."""
    settings = trial.settings
    paths = dict.fromkeys(movable_keys(settings), "")
    identity = [fingerprint(settings | paths), trial.code]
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
