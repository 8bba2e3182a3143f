"""Documents, as signals on a graph of words."""

import collections
import dataclasses
import functools
import unicodedata
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
from ml_collections import ConfigDict

from sacnn.data.examples import Source, Split, objects
from sacnn.data.formats import documents, records, reuters
from sacnn.data.formats.delimited import find_tables
from sacnn.data.formats.files import single_file, walk
from sacnn.data.formats.labels import natural_order
from sacnn.data.formats.layout import by_class_folder
from sacnn.data.formats.tables import Table, from_frame, is_frame
from sacnn.data.formats.word_vectors import read_word_vectors
from sacnn.data.kinds.encoder import Encoder
from sacnn.errors import InputError, choose, local_path

EMBEDDING_SIZE = 100


@dataclasses.dataclass(frozen=True)
class Words(Encoder):
    """Each word's (1 + log count) × idf, with each document scaled to length one."""

    kind = "words"
    allows_other_nodes = True
    vocabulary: list[str]
    idf: list[float]
    strip: str

    @classmethod
    def fit(cls, train: Split, config: ConfigDict) -> tuple[Words, Any]:
        """Keeps the `data.words` words that rank highest by `data.vocabulary`."""
        rank = choose("data.vocabulary", config.vocabulary, _RANKINGS)
        try:
            counts, words = _count(train.inputs, config.strip, None)
        except InputError:
            raise
        except ValueError:
            raise InputError("The training documents hold no words of two letters.") from None
        spread = (counts > 0).sum(0)
        idf = 1 + np.log((1 + train.size) / (1 + spread))
        kept = np.sort(np.argsort(-rank(counts, idf), kind="stable")[: config.words])
        encoded = _weigh(counts[:, kept].sorted_indices(), idf[kept])
        return cls(words[kept].tolist(), idf[kept].tolist(), config.strip), encoded

    @property
    def default_graph(self) -> str:
        return "cosine"

    def encode(self, inputs: np.ndarray) -> Any:
        return _weigh(_count(inputs, self.strip, self.vocabulary)[0], self.idf)

    def read(self, path: Path, config: ConfigDict) -> Split:
        return documents.read_unlabelled(path, config.encoding, config.text, config.target)

    def accept(self, inputs: Any, config: ConfigDict) -> Split:
        if is_frame(inputs):
            return documents.from_table(from_frame(inputs), config.text)
        if not np.iterable(inputs) or not all(isinstance(text, str) for text in inputs):
            raise InputError("This run takes a list of texts.")
        return Split(objects(list(inputs)))

    def node_names(self) -> list[str]:
        return self.vocabulary

    def points(self, train: Any, rule: str, config: ConfigDict) -> np.ndarray:
        """The user's word vectors, or else a latent semantic analysis of the training text."""
        from sklearn.utils.extmath import randomized_svd

        if rule == "position":
            return super().points(train, rule, config)
        if config.embeddings:
            if not (path := local_path("data.embeddings", config.embeddings)).is_file():
                raise InputError(f"data.embeddings: there is no file {path}.")
            return read_word_vectors(single_file(path), self.vocabulary)
        _, strengths, directions = randomized_svd(train, EMBEDDING_SIZE, n_iter=3, random_state=0)
        return directions.T * strengths

    def notes(self) -> list[str]:
        return [f"the vertices are {len(self.vocabulary):,} words"]


def _weigh(counts: Any, idf: Any) -> Any:
    weights = counts.copy()
    weights.data = (1 + np.log(weights.data)) * np.array(idf, np.float32)[weights.indices]
    weights.data /= np.repeat(np.sqrt(weights.power(2).sum(1)), np.diff(weights.indptr))
    return weights


# (counts [texts, words], idf [words]) -> a score for each word. Neither sees a label.
_RANKINGS = {
    "common": lambda counts, idf: (counts > 0).sum(0),
    "tfidf": lambda counts, idf: _weigh(counts, idf).power(2).sum(0),
}


def _count(texts: np.ndarray, strip: str, vocabulary: list[str] | None) -> tuple[Any, np.ndarray]:
    """Sparse counts [texts, words], and the words."""
    from sklearn.feature_extraction.text import CountVectorizer

    if parts := [part.strip() for part in strip.split(",") if part.strip()]:
        # scikit-learn's own rules, so that scores compare with those published for its loader.
        from sklearn.datasets import _twenty_newsgroups as rules

        strippers = {
            "headers": rules.strip_newsgroup_header,
            "footers": rules.strip_newsgroup_footer,
            "quotes": rules.strip_newsgroup_quoting,
        }
        for stripper in [choose("data.strip", part, strippers) for part in parts]:
            texts = objects([stripper(text.replace("\r\n", "\n")) for text in texts])
    counter = CountVectorizer(
        token_pattern=_word_pattern(), vocabulary=vocabulary, dtype=np.float32
    )
    counts = counter.fit_transform(unicodedata.normalize("NFKC", text) for text in texts)
    return scipy.sparse.csr_array(counts), counter.get_feature_names_out()


@functools.cache
def _word_pattern() -> str:
    """Two or more letters or digits. Indic vowels are marks, which `\\w` alone would split at."""
    marks = [
        char for char in map(chr, range(0x300, 0x2000)) if unicodedata.category(char)[0] == "M"
    ]
    return rf"\w[\w{''.join(marks)}]+"


def read_text(path: Path, config: ConfigDict) -> Source:
    """Reads class folders of documents, or tables with a document in each row."""
    files = documents.read_files(path, config.encoding)
    if len({name.parent for name in files}) > 1 or not (entries := find_tables(path)):
        if not files:
            raise InputError(f"{path} holds no class folders of .txt files, and no CSV file.")
        splits, class_names = by_class_folder(files, path)
        return Source(splits, Words.fit, class_names)

    first = documents.read_document_table(
        entries.pop("train"), config.encoding, [config.text, config.target]
    )
    text, target = _text_and_target(first, config)
    tables = {"train": first} | {
        name: documents.read_document_table(entry, config.encoding, [text, target])
        for name, entry in entries.items()
    }
    splits, notes = records.labelled_splits(tables, target, config.task)
    return Source(
        {name: rows._replace(inputs=rows.inputs.column(text)) for name, rows in splits.items()},
        Words.fit,
        settings={"data.target": target, "data.text": text},
        notes=[f"the text is in column {text!r} and the target in {target!r}", *notes],
    )


def _text_and_target(table: Table, config: ConfigDict) -> tuple[str, str]:
    text, target = config.text and table.spelling(config.text), config.target
    if not target and table.shape[1] == 2:
        (other,) = set(table.columns) - {text or documents.wordiest(table)}
        target = "" if records.is_row_id(table, other) else other
    target = records.find_target(table, target)
    return text or documents.wordiest(table, target), target


def read_reuters(path: Path, config: ConfigDict) -> Source:
    """Picks R8 out of Reuters-21578's SGML files; without any, reads as `read_text` does."""
    stories = [
        story
        for entry in walk(path)
        if entry.suffix == ".sgm"
        for story in reuters.parse_stories(entry.text("latin-1"), entry.name)
    ]
    if not stories:
        return read_text(path, config)
    chosen = collections.defaultdict(list)
    for story in sorted(stories, key=lambda story: natural_order(story.number)):
        if story.split and len(story.topics) == 1 and story.topics[0] in reuters.R8:
            chosen[story.split].append((story.text, story.topics[0]))
    if not chosen:
        raise InputError(f"{path} holds no ModApte story with one of R8's topics.")
    splits = {name: Split(*map(objects, zip(*rows, strict=True))) for name, rows in chosen.items()}
    return Source(splits, Words.fit, notes=["R8: the ModApte stories with one of eight topics"])
