"""One page that shows how a run trained, where it errs, and what its layers learned."""

from pathlib import Path

from sacnn import pages
from sacnn.inspection import curves, mistakes, structure
from sacnn.output import check_output, write_output
from sacnn.pages.figures import figure_style
from sacnn.train.console import scores
from sacnn.train.run import Run

_NOTE = "What the network learned, with the weights that were chosen on validation data."


def write_inspection(run: Run, path: Path, labelled: str | None = None) -> str:
    """Inspects the run on its test split, or on the `labelled` examples. Returns a summary."""
    check_output(path, f"{pages.SIGNATURE}.*<p>{_NOTE}".encode(), "an earlier page of a run")
    raw = run.labelled(labelled)
    examples = run.encoded(raw)
    outputs = run.outputs(examples)
    metrics = run.task.metrics(outputs, examples.targets)
    facts = {
        "Task": run.info.targets.describe(),
        "Network": run.model.describe(),
        "Layer": run.model.describe_layer(),
        "Examples": f"{examples.size:,}, from {labelled or 'the test split'}",
        "Scores": scores(metrics),
    }
    if warning := run.task.warning(metrics):
        facts["Warning"] = warning
    with figure_style():
        parts = [
            *curves.section(run.folder.history()),
            *mistakes.section(run.info, raw, examples, outputs),
            *structure.section(run, raw, examples),
        ]
    text = pages.page(f"Run {run.folder.path.name}", _NOTE, facts, parts)
    write_output(path, text.encode())
    return f"Wrote {path}"
