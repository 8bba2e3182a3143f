"""Scores a simple scikit-learn model on the inputs and splits that a config's network gets.

python -m benchmarks.floors --config=reuters --path=PATH [--set=KEY=VALUE]

Each model tries nine settings, and the best on validation data is scored on the test split.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse
from absl import app, flags, logging
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC

from sacnn.config import load_config
from sacnn.data import DatasetInfo, Split, load_dataset
from sacnn.errors import choose
from sacnn.tasks import make_task

CONFIG = flags.DEFINE_string("config", "reuters", "A config on text, molecules, series or clips.")
PATH = flags.DEFINE_string("path", "", "Its data.")
SET = flags.DEFINE_multi_string("set", [], "KEY=VALUE, to override the config.")

_FOREST = functools.partial(RandomForestRegressor, random_state=0)
# For each kind of data: the model that a setting makes, and the settings.
MODELS: dict[str, tuple[Callable[[float], Any], np.ndarray]] = {
    "words": (lambda c: LinearSVC(C=c, random_state=0), np.geomspace(0.05, 12.8, 9)),
    "descriptors": (lambda share: _FOREST(max_features=share), np.geomspace(0.01, 0.33, 9)),
    "windows": (Ridge, np.geomspace(10, 100_000, 9)),
    "poses": (lambda a: LogisticRegression(alpha=a, max_iter=500), np.geomspace(1, 10_000, 9)),
}


def features(split: Split, info: DatasetInfo) -> Any:
    """[examples, any]. liblinear takes only 32-bit indices."""
    if scipy.sparse.issparse(x := split.inputs):
        return scipy.sparse.csr_array((x.data, *scipy.sparse.safely_cast_index_arrays(x)), x.shape)
    return np.asarray(info.standardise(x)).reshape(split.size, -1)


def main(_: list[str]) -> None:
    logging.set_verbosity(logging.WARNING)
    overrides = dict(setting.split("=", 1) for setting in SET.value)
    config = load_config(CONFIG.value, {"data.path": PATH.value, **overrides})
    dataset = load_dataset(config.data, config.seed)
    info, task = dataset.info, make_task(dataset.info, config.train)
    make, settings = choose("The kind of data", info.encoder.kind, MODELS)

    def score(model: Any, split: Split) -> dict[str, float]:
        predict = model.decision_function if info.class_names else model.predict
        outputs = predict(features(split, info))
        if len(info.class_names) == 2:  # There is one score, which is the second class's lead.
            outputs = np.stack([np.zeros_like(outputs), outputs], axis=1)
        return task.metrics(outputs.reshape(split.size, *info.targets.shape), split.targets)

    x, y = features(dataset.train, info), dataset.train.targets
    models = (make(setting).fit(x, y.reshape(len(y), -1).squeeze()) for setting in settings)
    best = max(models, key=lambda model: task.merit(score(model, dataset.validation)))
    print(best)
    for name in ("validation", "test"):
        print(name, {k: round(v, 4) for k, v in score(best, getattr(dataset, name)).items()})


if __name__ == "__main__":
    app.run(main)
