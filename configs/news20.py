"""20 Newsgroups (Lang 1995), in Rennie's split by date, without headers, footers or quotes.

python launch.py --config=configs/news20.py[:quick]

It takes 5 to 7 minutes on one AMD EPYC core. Test accuracy is 0.692, the mean of three seeds.
"""

from ml_collections import ConfigDict

from sacnn.config import PAPER, make_config

# The default recipe. The presets start from the settings below without it.
TUNED = {
    "data.words": 30_000,
    "data.vocabulary": "tfidf",
    "data.neighbours": 8,
    "augment.drop": 0.7,
    "model.order": 2,
    "model.channels": 2,
    "train.epochs": 8,
}


def get_config(presets: str = "") -> ConfigDict:
    return make_config(
        {
            "data.name": "news20",
            "data.encoding": "latin-1",
            "data.strip": "headers,footers,quotes",
            "data.neighbours": 16,
            "augment.drop": 0.3,
            "model.structure": "fixed",
            "model.channels": 8,
            "model.stages": (1,),
            "model.readout": "dense",
            "train.epochs": 5,
            **({} if presets else TUNED),
        },
        presets,
        paper={**PAPER, "train.epochs": 10},
        quick={"data.words": 3000, "train.epochs": 2},
    )
