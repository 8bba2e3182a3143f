"""The command line. It loads JAX only once the flags and the config are known to be good."""

import io
import json
import os
import re
import signal
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from absl import flags

from sacnn.config import DEFAULTS, Settings, bundled, fingerprint, flatten, load_config
from sacnn.errors import (
    DivergenceError,
    IncompleteError,
    InputError,
    Interrupted,
    choose,
    is_out_of_memory,
    local_path,
)
from sacnn.output import check_output, write_output
from sacnn.pages.text import visible
from sacnn.train import allocator

_USAGE = """\
Trains and tests a structure-aware convolutional network, uses a trained one, or runs a sweep.

usage: {program} --config=CONFIG[:PRESETS] [--workdir=DIR] [--config.KEY=VALUE ...]
       {program} --mode=eval --workdir=DIR [--input=PATH] [--config=CONFIG]
       {program} --mode=predict --workdir=DIR --input=PATH [--output=FILE.csv] [--config=CONFIG]
       {program} --mode=inspect --workdir=DIR [--input=PATH] [--output=FILE.html] [--config=CONFIG]
       {program} --mode=export --workdir=DIR [--output=FILE] [--config=CONFIG]
       {program} --experiment=EXPERIMENT[:PRESETS] [--workdir=DIR] [--data_root=DIR]
                 [--set=KEY=VALUE ...] [--dry_run | --mode=report]

  --config      a config file, or one of {configs}.
                Presets, such as quick and paper, follow a colon and combine with commas.
                For your own data: custom:images, text, table, series, skeletons or arrays.
                A trained run needs it again only if it adds parts of your own.
  --workdir     the run folder; by default a folder under runs/ named after the config.
                The same command on the same folder resumes.
  --config.KEY  overrides one key of the config.
  --input       raw data to predict for, or labelled data to score in place of the test split.
  --output      where to write the predictions, which by default are printed; or the page of what
                was learned, or the jax.export artifact, which by default go in the run folder.
  --flagfile    reads more flags from a file, one a line.

  --experiment  an experiment file, or one of {experiments}.
                It trains the trials that --workdir lacks, by default runs/experiments, and
                draws a report. --dry_run lists them; --mode=report draws what has finished.
  --data_root   a folder that holds a folder for each data set. With it nothing is downloaded.
  --set         overrides a key, or seeds, in every trial.
  --workers     how many trials run at once here; by default one for each device.
  --scheduler   the address of a Dask scheduler to run them on instead.

  --coordinator trains one run on several hosts: HOST:PORT, with --processes=COUNT and
                --process=INDEX; or auto, under Slurm or MPI or on a TPU pod.

keys: {keys}
"""


def main(argv: Sequence[str] | None = None) -> None:
    """Runs the command line `argv`, which starts with the program's name."""
    for stream in (sys.stdout, sys.stderr):  # A label that the terminal lacks must not end a run.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        _run(list(sys.argv if argv is None else argv))
    except Interrupted as stop:
        _end(stop.signal, "Saved and stopped. The same command carries on.\n")
    except KeyboardInterrupt:
        _end(signal.SIGINT, "Interrupted.\n")
    except BrokenPipeError:  # As after `| head`.
        _end(signal.SIGPIPE)
    except (InputError, DivergenceError, IncompleteError, flags.Error, OSError) as error:
        sys.exit(visible(f"Error: {error}"))
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        sys.exit(
            f"Error: out of memory ({str(error).partition('\n')[0]}). Lower train.batch_size, "
            "model.channels or data.train_examples."
        )


def _end(number: int, message: str = "") -> NoReturn:
    """Exits with a signal's status, which Python would change if it could not flush its output."""
    for stream, text in ((sys.stdout, ""), (sys.stderr, message)):
        try:
            print(text, end="", file=stream, flush=True)
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(128 + number)


def _run(argv: list[str]) -> None:
    options, overrides = _parse(argv)
    if options.help:
        print(_usage(Path(argv[0]).name), end="")
        return
    modes = _EXPERIMENT_MODES if options.experiment else _MODES
    if options.mode == "report" and not options.experiment:
        raise InputError("--mode=report needs --experiment.")
    run, takes = choose("--mode", options.mode, modes)
    for flag in sorted({*options} - {"mode", "workdir"}):
        if options[flag].value not in ("", options[flag].default) and flag not in takes:
            subject = "--experiment " * bool(options.experiment) + f"--mode={options.mode}"
            raise InputError(f"{subject} takes no --{flag}. --help shows each mode.")
    allocator.keep_freed_memory()
    allocator.collect_garbage_seldom()
    run(options, overrides)


def _usage(program: str) -> str:
    names = {
        f"{kind}s": textwrap.fill(", ".join(bundled(kind)), 52).replace("\n", "\n" + " " * 16)
        for kind in ("config", "experiment")
    }
    keys = textwrap.fill(", ".join(DEFAULTS), 90, subsequent_indent="  ")
    return _USAGE.format(program=program, keys=keys, **names)


def _train(options: flags.FlagValues, overrides: Settings) -> None:
    if not options.config:
        raise InputError("Give a config, as in --config=digits. --help lists the flags.")
    config = load_config(options.config, overrides)
    _check_hosts(options.coordinator, options.processes, options.process)

    from sacnn.train import compilation, hosts
    from sacnn.train.loop import train

    if options.coordinator:
        hosts.join(options.coordinator, options.processes, options.process)
    else:  # Only the first host would store its programs, and they all wait for the slowest.
        compilation.keep_compiled_programs()
    train(config, options.workdir or _default_workdir(options.config, flatten(config)))


def _check_hosts(coordinator: str | None, processes: int | None, process: int | None) -> None:
    if coordinator in (None, "auto"):
        if (processes, process) != (None, None):
            raise InputError("--processes and --process go with --coordinator=HOST:PORT.")
    elif not re.fullmatch(r".+:\d+", coordinator or ""):
        raise InputError(f"--coordinator must be HOST:PORT or auto; got {coordinator!r}.")
    elif processes is None or process is None or not 0 <= process < processes:
        raise InputError("--coordinator needs --processes=N, and --process from 0 to N - 1.")


def _sweep(options: flags.FlagValues, overrides: Settings) -> None:
    from sacnn.study.experiment import load_experiment
    from sacnn.study.plan import Plan

    if overrides:
        raise InputError(f"An experiment takes overrides as --set={next(iter(overrides))}=VALUE.")
    if lacking := [pair for pair in options.set if "=" not in pair]:
        raise InputError(f"--set needs KEY=VALUE, as in --set=train.epochs=3; got {lacking[0]!r}.")
    if options.workers and options.scheduler:
        raise InputError("--workers is for this machine. A scheduler has its own workers.")
    plan = Plan(load_experiment(options.experiment), dict(p.split("=", 1) for p in options.set))

    from sacnn.study.run import Sweep

    workdir = local_path("--workdir", options.workdir or "runs/experiments")
    sweep = Sweep(plan, workdir, options.data_root and local_path("--data_root", options.data_root))
    if options.mode == "report":
        sweep.report()
    elif options.dry_run:
        sweep.dry_run()
    else:
        sweep.run(options.workers, options.scheduler)


def _evaluate(options: flags.FlagValues, overrides: Settings) -> None:
    print(json.dumps(_load(options, overrides).evaluate(options.input)))


def _predict(options: flags.FlagValues, overrides: Settings) -> None:
    if not options.input:
        raise InputError("--mode=predict needs --input=PATH.")

    from sacnn.tasks.predictions import CSV_SIGNATURE, to_csv

    if output := options.output and local_path("--output", options.output):
        source = local_path("--input", options.input)
        check_output(output, CSV_SIGNATURE, "earlier predictions", source)
    columns = _load(options, overrides).predictions(options.input)
    table = to_csv(columns)
    if output:
        write_output(output, table.encode())
        print(visible(f"Wrote {len(columns['id']):,} predictions to {output}"))
    elif sys.stdout.isatty():
        print(*map(visible, table.splitlines()), sep="\n")
    else:
        sys.stdout.write(table)


def _inspect(options: flags.FlagValues, overrides: Settings) -> None:
    run = _load(options, overrides)

    from sacnn.inspection import write_inspection

    output = local_path("--output", options.output or run.folder.path / "inspect.html")
    print(visible(write_inspection(run, output, options.input)))


def _export(options: flags.FlagValues, overrides: Settings) -> None:
    run = _load(options, overrides)

    from sacnn.train.export import write_export

    output = local_path("--output", options.output or run.folder.path / "model.jax")
    print(visible(write_export(run, output)))


def _load(options: flags.FlagValues, overrides: Settings) -> Any:
    if not options.workdir:
        raise InputError(f"--mode={options.mode} needs the --workdir of a trained run.")

    from sacnn.train import compilation
    from sacnn.train.run import load

    compilation.keep_compiled_programs()
    return load(options.workdir, overrides, options.config)


_MODES = {
    "train": (_train, ["config", "coordinator", "processes", "process"]),
    "eval": (_evaluate, ["config", "input"]),
    "predict": (_predict, ["config", "input", "output"]),
    "inspect": (_inspect, ["config", "input", "output"]),
    "export": (_export, ["config", "output"]),
}
_EXPERIMENT_MODES = {
    "train": (_sweep, ["experiment", "data_root", "set", "dry_run", "workers", "scheduler"]),
    "report": (_sweep, ["experiment", "data_root", "set"]),
}


def _parse(argv: list[str]) -> tuple[flags.FlagValues, Settings]:
    """The flags, and the overrides wherever they stand, in a flag file too."""
    options = flags.FlagValues()
    flags.DEFINE_string("mode", "train", "", flag_values=options)
    for name in ("config", "experiment", "workdir", "input", "output", "data_root"):
        flags.DEFINE_string(name, None, "", flag_values=options)
    for name in ("scheduler", "coordinator"):
        flags.DEFINE_string(name, None, "", flag_values=options)
    for name, least in {"workers": 1, "processes": 1, "process": 0}.items():
        flags.DEFINE_integer(name, None, "", lower_bound=least, flag_values=options)
    flags.DEFINE_multi_string("set", [], "", flag_values=options)
    flags.DEFINE_bool("dry_run", False, "", flag_values=options)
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
    return Path("runs", f"{Path(spec.partition(':')[0]).stem}-{fingerprint(settings)[:8]}")
