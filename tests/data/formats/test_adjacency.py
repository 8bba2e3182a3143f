import contextlib
import io
import tracemalloc
from pathlib import PurePosixPath

import hypothesis
import hypothesis.strategies as st
import numpy as np
import pytest
import scipy.sparse

from sacnn.config import from_settings
from sacnn.data.formats import delimited
from sacnn.data.formats.adjacency import read_graph
from sacnn.data.formats.files import Entry, single_file
from sacnn.errors import InputError
from sacnn.graph import edges as limits
from tests.data.samples import write_text

MATRIX = [[0, 2, 0, 0], [2, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 0]]
ROWS = "0,2,0,0\n2,0,1,0\n0,1,0,0\n0,0,0,0\n"
CONFIGS = {way: from_settings({"data.directed": way}).data for way in (False, True)}


def read(path, directed=False):
    return read_graph(single_file(path), list("abcd"), CONFIGS[directed])[0].toarray().tolist()


def read_bytes(content, names="abcd", name="graph.csv", skip_unknown=False):
    entry = Entry(PurePosixPath(name), lambda: io.BytesIO(content))
    return read_graph(entry, list(names), CONFIGS[True], skip_unknown)[0].toarray()


def saved(save, *args, **kwargs):
    save(file := io.BytesIO(), *args, **kwargs)
    return file.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        ROWS,
        ROWS.replace(",", "  "),
        ("0,1,2,3\n" + ROWS).replace("\n", "\r\r\n"),
        ",d,c,b,A\nd,0,0,0,0\nb,0,1,0,2\nc,0,0,1,0\na,0,0,2,0\n",
        "0,1,2\n1,2,1\n",
        "0 1 2\n1 0 2\n1 2 1\n2 1 1\n",
        "u;v;w\n0.0;1.0;2\n2;1;1\n2;1;1\n",
        "Weight,To,From\n2,b,a\n1,C,b\n",
        "a,b,2\nb,c,1\n",
        ",u,v,w\n0,a,b,2\n1,b,c,1\n",
        "0,1,2\na,b,2\nb,c,1\n",
        "0,1,score\n0,1,2\n1,2,1\n",
        "# Nodes: 4, edges: 2\n# From\tTo\tWeight\n0\t1\t2\n1\t2\t1\n",
        "# Nodes: 4\n# Edges: 2\n0 1 2\n1 2 1\n",
        "Zones,,,\n" + ROWS,
        "d,0,0,0,0\nb,0,0,1,2\nc,0,1,0,0\na,0,2,0,0\n",
        ",u,v,w\n0,0,1,2\n1,1,0,2\n2,1,2,1\n3,2,1,1\n",
    ],
)
def test_one_graph_in_many_forms(text, tmp_path):
    assert read(write_text(tmp_path / "graph.txt", text)) == MATRIX


def test_arrays(tmp_path):
    np.save(tmp_path / "dense.npy", MATRIX)
    np.save(tmp_path / "edges.npy", [[0, 1, 2], [1, 2, 1]])
    scipy.sparse.save_npz(tmp_path / "sparse.npz", scipy.sparse.csr_array(MATRIX))
    assert [read(path) for path in tmp_path.glob("*.np?")] == [MATRIX] * 3


def test_direction_is_kept_if_asked_for_or_evident(tmp_path):
    assert np.argwhere(read(write_text(tmp_path / "g", "0,1\n"), True)).tolist() == [[0, 1]]
    edges = np.argwhere(read(write_text(tmp_path / "g", "0,1\n1,0\n2,3\n")))
    assert edges.tolist() == [[0, 1], [1, 0], [2, 3]]


@pytest.mark.parametrize(
    "text, message",
    [
        ("1,2\n3,4\n", "line 2: '4' is out of range. A vertex is a number from 0 to 3"),
        ("0,1\n-1,2\n", "'-1' is out of range"),
        ("a,b\nb,z\n", "'z' is out of range"),
        ("0,1,-0.67\n", "line 1: the edge from a to b has the weight -0.67"),
        ("0,1,1\n0,1,2\n", "line 2.*another weight"),
        (ROWS.replace("1", "nan"), "line 2: the edge from b to c has the weight nan"),
        ("0,1,2\n0,1,\n1,2,1\n", "line 2: the edge from a to b has the weight nan"),
        ("0,1,#DIV/0!\n1,2,1\n", r"line 1, column 3: '#DIV/0!' is not a finite number\.$"),
        ("0,1\n1,99999999999999999999\n", "line 2: '9+' is out of range"),
        ("0,5,9,7,6\n" + "".join(f"{n},0,0,0,0\n" for n in "5976"), "does not name them"),
        (",w,x,y,z\n" + "".join(f"{n},0,0,0,1\n" for n in "zyxw"), "in different orders"),
        (ROWS + "0,0,0,0\n", "does not name them"),
        (ROWS[8:], "matrix of 4×4"),
        ("one,other,distance\n0,1,5\n", "weight must shrink"),
        (",a,b,c,z\n" + "".join(f"{n},0,0,0,0\n" for n in "abcz"), "no row and column for 'd'"),
    ],
)
def test_a_bad_graph_is_refused_by_name(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(write_text(tmp_path / "graph.csv", text))


def test_words_are_matched_exactly_first_and_some_must_match():
    words = ["index", "01", "1", "Aa", "aa"]
    found = read_bytes(b"index,01,1\nAa,1,2\nzebra,aa,3\n", words, skip_unknown=True)
    assert np.argwhere(found).tolist() == [[0, 1], [3, 2]]
    with pytest.raises(InputError, match="no edge between two words"):
        read_bytes(b"aa,zebra\n", words, skip_unknown=True)


def sparse_file(**changes):
    fields = {"format": "csr", "shape": [4, 4], "data": [1.0], "indices": [1]}
    return saved(np.savez, **{**fields, "indptr": [0, 1, 1, 1, 1], **changes})


@pytest.mark.parametrize(
    "name, make, message",
    [
        ("g.npz", lambda: sparse_file(shape=[10**12] * 2), "the data has 4 vertices"),
        ("g.npz", lambda: sparse_file(indices=[10**9]), "Cannot read g.npz"),
        ("g.npz", lambda: sparse_file(indptr=[0, 10**9, 0, 0, 0]), "Cannot read g.npz"),
        ("g.npy", lambda: saved(np.save, [[0, 10**18]]), "out of range"),
        ("g.npy", lambda: saved(np.save, np.ones((999, 999), np.uint8)), "matrix of 4×4"),
        ("g.npy", lambda: saved(np.save, np.ones((2, 10**6), np.uint8)), "limit of 1,000 edges"),
        ("g.csv", lambda: b"0,1\n" * 10**7, "limit of 1,000 lines"),
        ("g.csv", lambda: b"1,1,1,1\n" * 4, "has 16 edges, and the limit is 15"),
    ],
)
def test_an_absurd_graph_is_refused_before_it_is_built(name, make, message, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_ROWS", 1000)
    monkeypatch.setattr(limits, "MAX_EDGES", 15)
    content = make()
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            read_bytes(content, name=name)
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()


NAMES = ["north", "Süd", "east, side", "St. John's", "w3", "id"]


@st.composite
def graph_files(draw):
    """A matrix of weights, and one of the ways to write it as text."""
    size = draw(st.integers(4, len(NAMES)))
    vertex, weight = st.integers(0, size - 1), st.sampled_from([1, 2, 0.5, 1e-7, 1234.5])
    edges = draw(st.dictionaries(st.tuples(vertex, vertex), weight, min_size=1, max_size=9))
    form = draw(st.sampled_from(["names", "numbers", "matrix", "named matrix"]))
    is_weighted = "matrix" in form or draw(st.booleans())
    matrix = np.zeros((size, size))
    for ends, value in edges.items():
        matrix[ends] = value if is_weighted else 1
    names = [f'"{name}"' for name in NAMES]
    if form == "matrix":
        rows = matrix.tolist()
    elif form == "named matrix":
        across, down = (draw(st.permutations(range(size))) for _ in range(2))
        rows = [["zone", *(names[n] for n in across)]]
        rows += [[names[n], *matrix[n, across].tolist()] for n in down]
    else:
        labels = names if form == "names" else range(size)
        rows = [["source", "target", "weight"]] * draw(st.booleans())
        rows += [[labels[a], labels[b], value] for (a, b), value in edges.items()]
        rows = [row[: 2 + is_weighted] for row in rows]
    separator = draw(st.sampled_from([",", ", ", ";", "\t", "|", " "]))
    lines = draw(st.sampled_from([[], ["# Made today"], [""]]))
    lines = lines + [separator.join(map(str, row)) for row in rows]
    return matrix, draw(st.sampled_from(["\n", "\r\n", "\r"])).join(lines).encode()


def assert_graph_or_message(content, size, name="graph.csv"):
    with contextlib.suppress(InputError):
        found = read_bytes(content, NAMES[:size], name)
        assert found.shape == (size, size) and np.isfinite(found).all() and found.min() >= 0


JUNK = ["", *',;\t "\n\r#-.\0é9', "nan", "inf", "1e999", "9" * 30, "sep=;\n", "```", "source"]
INTEGERS = st.lists(st.sampled_from([0, 1, 2, 4, -1, 2**31 - 1, 2**62]), max_size=6)


@hypothesis.settings(max_examples=100)
@hypothesis.given(graph_files())
def test_a_written_graph_is_read_back(file):
    matrix, content = file
    np.testing.assert_array_equal(read_bytes(content, NAMES[: len(matrix)]), matrix)


@hypothesis.settings(max_examples=100)
@hypothesis.given(graph_files(), st.data())
def test_a_mutated_file_gives_a_graph_or_a_message(file, data):
    matrix, content = file
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(content)))
        end = start + data.draw(st.sampled_from([0, 1, 3, 20, 999]))
        content = content[:start] + data.draw(st.sampled_from(JUNK)).encode() + content[end:]
    assert_graph_or_message(content, len(matrix))


@hypothesis.settings(max_examples=100)
@hypothesis.given(st.lists(st.sampled_from([*JUNK, *"012,,,\n"]), max_size=25), st.integers(1, 4))
def test_any_text_gives_a_graph_or_a_message(parts, size):
    assert_graph_or_message("".join(parts).encode(), size)


@hypothesis.settings(max_examples=50)
@hypothesis.given(st.sampled_from(["csr", "csc", "coo", "dia", "bsr"]), st.data())
def test_a_mutated_sparse_file_gives_a_graph_or_a_message(form, data):
    matrix = scipy.sparse.csr_array(MATRIX).asformat(form)
    arrays = dict(np.load(io.BytesIO(saved(scipy.sparse.save_npz, matrix))))
    key = data.draw(st.sampled_from(sorted(arrays)))
    arrays[key] = data.draw(INTEGERS | st.sampled_from(["lil", 1.5, [[1]], ["a"] * 4]))
    assert_graph_or_message(saved(np.savez, **arrays), 4, "graph.npz")
