"""Scores k-means on the pixels of a clustering config's images, as a floor for DAC.

python -m benchmarks.kmeans --config=mnist:clustering --path=PATH
"""

import numpy as np
from absl import app, flags
from sklearn.cluster import KMeans

from sacnn.config import load_config
from sacnn.data import load_dataset
from sacnn.tasks.clustering import agreement

CONFIG = flags.DEFINE_string("config", "mnist:clustering", "A config whose task is clustering.")
PATH = flags.DEFINE_string("path", "", "Its data, with labels.")


def main(_: list[str]) -> None:
    config = load_config(CONFIG.value, {"data.path": PATH.value})
    dataset = load_dataset(config.data, config.seed)
    test = dataset.test
    pixels = np.asarray(dataset.info.standardise(test.inputs)).reshape(test.size, -1)
    clusters = KMeans(config.data.clusters, n_init=10, random_state=config.seed).fit_predict(pixels)
    print({name: round(score, 4) for name, score in agreement(clusters, test.targets).items()})


if __name__ == "__main__":
    app.run(main)
