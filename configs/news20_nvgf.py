"""20 Newsgroups on a graph of 3,000 words, with the networks of Gama et al. (2018).

python launch.py --config=configs/news20_nvgf.py[:gc]

It takes half a minute on one AMD EPYC core, and its test accuracy is 0.636.
"""

from ml_collections import ConfigDict

from sacnn.config import make_config


def get_config(presets: str = "") -> ConfigDict:
    return make_config(
        {
            "data.name": "news20",
            "data.encoding": "latin-1",
            "data.strip": "headers,footers,quotes",
            "data.words": 3000,
            "data.vocabulary": "tfidf",
            "data.neighbours": 16,
            "augment.drop": 0.3,
            "model.network": "layered",
            "model.layers": "GL[5,1500]",
            "train.epochs": 10,
            "train.learning_rate": 0.003,
            "train.weight_decay": 1.0,
        },
        presets,
        gc={"model.layers": "GC[5,32]", "train.weight_decay": 5.0},
        paper={},  # The slides state no settings beyond these.
        quick={"train.epochs": 2},
    )
