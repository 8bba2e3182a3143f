import contextlib

import hypothesis
import hypothesis.strategies as st
import numpy as np
import pytest
import scipy.sparse

from sacnn.config import from_settings
from sacnn.data.formats.adjacency import read_graph
from sacnn.data.formats.files import single_file
from sacnn.errors import InputError
from tests.data.samples import write_text

MATRIX = [[0, 2, 0, 0], [2, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 0]]
ROWS = "0,2,0,0\n2,0,1,0\n0,1,0,0\n0,0,0,0\n"


def read(path, directed=False):
    config = from_settings({"data.directed": directed}).data
    return read_graph(single_file(path), list("abcd"), config)[0].toarray().tolist()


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
        ("0,1,-0.67\n", "from a to b has the weight -0.67"),
        ("0,1,1\n0,1,2\n", "line 2.*another weight"),
        (ROWS.replace("1", "nan"), "from b to c has the weight nan"),
        (ROWS + "0,0,0,0\n", "does not name them"),
        (ROWS[8:], "matrix of 4×4"),
        ("one,other,distance\n0,1,5\n", "weight must shrink"),
        (",a,b,c,z\n" + "".join(f"{n},0,0,0,0\n" for n in "abcz"), "no row and column for 'd'"),
    ],
)
def test_a_bad_graph_is_refused_by_name(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(write_text(tmp_path / "graph.csv", text))


@hypothesis.settings(max_examples=200)
@hypothesis.given(st.text('012a-.,; \n"', max_size=30))
def test_any_text_gives_a_graph_or_a_message(tmp_path_factory, text):
    with contextlib.suppress(InputError):
        assert np.min(read(write_text(tmp_path_factory.getbasetemp() / "fuzz.csv", text))) >= 0
