"""The command line. It loads JAX only once the flags and the config are known to be good."""

import hashlib
import io
import json
import re
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absl import flags

from sacnn.config import DEFAULTS, Settings, bundled_configs, flatten, load_config
from sacnn.errors import DivergenceError, InputError, choose, local_path
from sacnn.train import allocator

_USAGE = """\
Trains and tests a structure-aware convolutional network, or uses a trained one.

usage: {program} --config=CONFIG[:PRESETS] [--workdir=DIR] [--config.KEY=VALUE ...]
       {program} --mode=eval --workdir=DIR [--input=PATH] [--config=CONFIG]
       {program} --mode=predict --workdir=DIR --input=PATH [--output=FILE.csv] [--config=CONFIG]

  --config      a config file, or one of {configs}.
                Presets, such as quick and paper, follow a colon and combine with commas.
                For your own data: custom:images, text, table, series, skeletons or arrays.
                A trained run needs it again only if it adds parts of your own.
  --workdir     the run folder; by default a folder under runs/ named after the config.
                The same command on the same folder resumes.
  --config.KEY  overrides one key of the config.
  --input       raw data to predict for, or labelled data to score in place of the test split.
  --output      where to write the predictions; by default they are printed.
  --flagfile    reads more flags from a file, one a line.

keys: {keys}
"""


# A new key goes here, so that after an upgrade a command still finds its default folder.
_NAMING_ONLY_IF_SET = (
    "data.clusters",
    "data.vocabulary",
    "data.noise",
    "augment.zoom",
    "augment.colour",
    "model.network",
    "model.layers",
    "model.eigenvectors",
    "model.groups",
    "model.shift",
    "train.consistency",
    "train.thresholds",
)


def main(argv: Sequence[str] | None = None) -> None:
    """Runs the command line `argv`, which starts with the program's name."""
    for stream in (sys.stdout, sys.stderr):  # A label that the terminal lacks must not end a run.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        _run(list(sys.argv if argv is None else argv))
    except (InputError, DivergenceError, flags.Error, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        print("Interrupted. The same command resumes from the last checkpoint.", file=sys.stderr)
        sys.exit(130)


def _run(argv: list[str]) -> None:
    options, overrides = _parse(argv)
    if options.help:
        names, keys = ", ".join(bundled_configs()), ", ".join(DEFAULTS)
        names = textwrap.fill(names, 55).replace("\n", "\n" + " " * 16)
        keys = textwrap.fill(keys, 90, subsequent_indent="  ")
        print(_USAGE.format(program=Path(argv[0]).name, configs=names, keys=keys), end="")
        return
    run, takes = choose("--mode", options.mode, _MODES)
    for flag in ("config", "input", "output"):
        if options[flag].value and flag not in takes:
            raise InputError(f"--mode={options.mode} takes no --{flag}. --help shows each mode.")
    allocator.keep_freed_memory()
    run(options, overrides)


def _train(options: flags.FlagValues, overrides: Settings) -> None:
    if not options.config:
        raise InputError("Give a config, as in --config=digits. --help lists the flags.")
    config = load_config(options.config, overrides)

    from sacnn.train.loop import train

    train(config, options.workdir or _default_workdir(options.config, flatten(config)))


def _evaluate(options: flags.FlagValues, overrides: Settings) -> None:
    print(json.dumps(_load(options, overrides).evaluate(options.input)))


def _predict(options: flags.FlagValues, overrides: Settings) -> None:
    if not options.input:
        raise InputError("--mode=predict needs --input=PATH.")

    from sacnn.tasks.predictions import check_output, to_csv, write_csv

    if output := options.output and local_path("--output", options.output):
        check_output(output, local_path("--input", options.input))
    columns = _load(options, overrides).predictions(options.input)
    if output:
        write_csv(to_csv(columns), output)
        print(f"Wrote {len(columns['id']):,} predictions to {output}")
    else:
        sys.stdout.write(to_csv(columns))


def _load(options: flags.FlagValues, overrides: Settings) -> Any:
    if not options.workdir:
        raise InputError(f"--mode={options.mode} needs the --workdir of a trained run.")

    from sacnn.train.run import load

    return load(options.workdir, overrides, options.config)


_MODES = {
    "train": (_train, ["config"]),
    "eval": (_evaluate, ["config", "input"]),
    "predict": (_predict, ["config", "input", "output"]),
}


def _parse(argv: list[str]) -> tuple[flags.FlagValues, Settings]:
    """The flags, and the overrides wherever they stand, in a flag file too."""
    options = flags.FlagValues()
    flags.DEFINE_string("mode", "train", "", flag_values=options)
    for name in ("config", "workdir", "input", "output"):
        flags.DEFINE_string(name, None, "", flag_values=options)
    flags.DEFINE_bool("help", False, "", short_name="h", flag_values=options)

    overrides, others = {}, []
    arguments = iter(options.read_flags_from_files(argv[1:]))
    for argument in arguments:
        if override := re.fullmatch(r"--?config\.([^=]*)(?:=(.*))?", argument, re.DOTALL):
            key, value = override.groups()
            if value is None and " " in key:  # A line of a flag file.
                key, value = key.split(maxsplit=1)
            if value is None:
                value = "true" if isinstance(DEFAULTS.get(key), bool) else next(arguments, None)
            if value is None or value.startswith("--"):
                raise InputError(f"--config.{key} needs a value, as in --config.{key}=VALUE.")
            overrides[key] = value
        else:
            others.append(argument)
    if unused := options([argv[0], *others])[1:]:
        raise InputError(f"Unexpected argument {unused[0]!r}. Flags look like --config=digits.")
    return options, overrides


def _default_workdir(spec: str, settings: Settings) -> Path:
    """The same config always gets the same folder, and any other config another."""
    chosen = [
        (key, value)
        for key, value in sorted(settings.items())
        if key not in _NAMING_ONLY_IF_SET or value != DEFAULTS[key]
    ]
    digest = hashlib.sha256(repr(chosen).encode()).hexdigest()
    return Path("runs", f"{Path(spec.partition(':')[0]).stem}-{digest[:8]}")
