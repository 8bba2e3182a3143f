"""Documents, as signals on a graph of words."""

import dataclasses
import functools
import re
import unicodedata
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import scipy.sparse
from ml_collections import ConfigDict

from sacnn.data.examples import Source, Split, objects
from sacnn.data.formats import records, reuters
from sacnn.data.formats.files import Entry, single_file, walk
from sacnn.data.formats.labels import match_key
from sacnn.data.formats.layout import by_class_folder, in_order, split_named
from sacnn.data.formats.tables import Table, find_tables, from_frame, read_table
from sacnn.data.formats.word_vectors import read_word_vectors
from sacnn.data.kinds.encoder import Encoder
from sacnn.errors import InputError, choose, local_path

EMBEDDING_SIZE = 100
_UNNAMED = ("0", "1")
_SUFFIXES = ("", ".txt", ".text", ".md", ".eml")


@dataclasses.dataclass(frozen=True)
class Words(Encoder):
    """Each word's (1 + log count) × idf, with each document scaled to length one."""

    kind = "words"
    allows_other_nodes = True
    vocabulary: list[str]
    idf: list[float]
    strip: str

    @classmethod
    def fit(cls, train: Split, config: ConfigDict) -> "Words":
        """Keeps the `data.words` words that are in most documents."""
        try:
            counts, words = _count(train.inputs, config.strip, None)
        except InputError:
            raise
        except ValueError:
            raise InputError("The training documents hold no words of two letters.") from None
        documents = (counts > 0).sum(0)
        kept = np.sort(np.argsort(-documents, kind="stable")[: config.words])
        idf = 1 + np.log((1 + train.size) / (1 + documents[kept]))
        return cls(words[kept].tolist(), idf.tolist(), config.strip)

    @property
    def default_graph(self) -> str:
        return "cosine"

    def encode(self, inputs: np.ndarray) -> Any:
        weights, _ = _count(inputs, self.strip, self.vocabulary)
        weights.data = (1 + np.log(weights.data)) * np.array(self.idf, np.float32)[weights.indices]
        weights.data /= np.repeat(np.sqrt(weights.power(2).sum(1)), np.diff(weights.indptr))
        return weights

    def read(self, path: Path, config: ConfigDict) -> Split:
        documents = _read_documents(path, config)
        if documents and not _are_tables(documents):
            if path.is_dir() or [*documents] != [PurePosixPath(path.name)]:
                return in_order(documents)
            (text,) = documents.values()
            return Split(objects(re.split(r"\r\n|\r|\n", text.rstrip())))
        if not (tables := find_tables(path)):
            return Split(objects([]))
        entry = tables.get("test", tables["train"])
        table = _read_table(entry, config, [config.text, config.target])
        return self._from_table(table, config)

    def accept(self, inputs: Any, config: ConfigDict) -> Split:
        if hasattr(inputs, "keys") and getattr(inputs, "ndim", 2) == 2:
            return self._from_table(from_frame(inputs), config)
        if not np.iterable(inputs) or not all(isinstance(text, str) for text in inputs):
            raise InputError("This run takes a list of texts.")
        return Split(objects(list(inputs)))

    def _from_table(self, table: Table, config: ConfigDict) -> Split:
        is_named = (
            config.text and config.text not in _UNNAMED and table.find(config.text) is not None
        )
        column = records.find_target(table, config.text) if is_named else _longest(table)
        others = [name for name in table.columns if name != column]
        return Split(
            table.column(column), names=records.row_names(table, records.id_columns(table, others))
        )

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
        return [f"the vertices are the {len(self.vocabulary):,} commonest words"]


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
    documents = _read_documents(path, config)
    if len({name.parent for name in documents}) > 1 or not (tables := find_tables(path)):
        if not documents:
            raise InputError(f"{path} holds no class folders of .txt files, and no CSV file.")
        splits, class_names = by_class_folder(documents, path)
        return Source(splits, Words.fit, class_names)

    splits, target, text = {}, config.target, config.text
    for name, entry in tables.items():
        table = _read_table(entry, config, [text, target])
        if name == "test" and target and table.find(target) is None:
            continue
        if not target and table.shape[1] == 2:
            (target,) = set(table.columns) - {text or _longest(table)}
        target = records.find_target(table, target)
        text = records.find_target(table, text or _longest(table, target))
        rows = records.labelled_rows(table, target, config.task)
        splits[name] = rows._replace(inputs=rows.inputs.column(text))
    note = f"the text is in column {text!r} and the target in {target!r}"
    return Source(
        splits, Words.fit, settings={"data.target": target, "data.text": text}, notes=[note]
    )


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
    splits = {}
    for split in ("train", "test"):
        chosen = {
            PurePosixPath(story.number): story
            for story in stories
            if story.split == split and len(story.topics) == 1 and story.topics[0] in reuters.R8
        }
        if ordered := in_order(chosen).inputs.tolist():
            texts, topics = zip(*((story.text, story.topics[0]) for story in ordered), strict=True)
            splits[split] = Split(objects(texts), objects(topics), in_order(chosen).names)
    return Source(splits, Words.fit, notes=["R8: the ModApte stories with one of eight topics"])


def _read_documents(path: Path, config: ConfigDict) -> dict[PurePosixPath, str]:
    def is_document(entry: Entry) -> bool:
        is_readme = entry.name.stem.lower() in ("readme", "license", "licence")
        known = entry.suffix in _SUFFIXES or entry.suffix[1:].isdigit()
        return known and not is_readme

    return {entry.name: entry.text(config.encoding) for entry in filter(is_document, walk(path))}


def _are_tables(documents: dict[PurePosixPath, str]) -> bool:
    """Whether they are R8's kind of file: one a split, with a label and a tab on each line."""
    return len(documents) <= 3 and all(
        split_named(name.name) and "\t" in text[:100] for name, text in documents.items()
    )


def _read_table(entry: Entry, config: ConfigDict, names: list[str]) -> Table:
    """The table below its header. Without one, its columns are numbered, as pandas does it.

    Args:
      names: columns that a header would have, as far as they are known.
    """
    table = read_table(entry, config.encoding, plain=entry.suffix == ".txt")
    first = [*map(match_key, table.cells[0])]
    is_named = any(match_key(name) in first for name in names if name not in ("", *_UNNAMED))
    if table.shape[1] <= 2 and not is_named and table.cells[0].tolist() != table.columns:
        text = int(_longest(table))
        # A header is not a sentence, and is not also one of the labels.
        labels = {*map(match_key, set(table.cells[1:, 1 - text]))} if table.shape[1] == 2 else {}
        if len(first[text].split()) > 2 or first[text - 1] in labels:
            return table
    return records.with_header(table)


def _longest(table: Table, other_than: str | None = None) -> str:
    if not (columns := [name for name in table.columns if name != other_than]):
        raise InputError(f"{table.source} needs a column of text beside {other_than!r}.")
    return max(
        columns, key=lambda name: sum(len(cell.split()) for cell in table.column(name)[:1000])
    )
