import gzip

import numpy as np
import pytest

from sacnn.data.formats import delimited, records
from sacnn.data.formats.delimited import read_table
from sacnn.data.formats.files import single_file
from sacnn.errors import InputError
from tests.data.samples import write_text

CLEAN = "name,size\nrené,1.5\nb,\nc,3\nd,4\n"


def read(path, encoding="utf-8"):
    table = records.with_header(read_table(single_file(path), encoding))
    return table.column("name").tolist(), np.nan_to_num(table.numbers("size"), nan=-1).tolist()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", ").replace("name", " NAME "),
        "\n\n" + CLEAN.replace("\n", ",\n  \n,,\n"),
        '"size","name"\n"15e-1","rené"\nN/A,b\n３,c\n4.0,d',
        CLEAN.replace("1.5", "１．５"),
        f"```csv\n{CLEAN}```\n",
    ],
)
def test_a_table_as_people_save_it(text, tmp_path):
    assert read(write_text(tmp_path / "t.csv", text)) == (["rené", *"bcd"], [1.5, -1, 3, 4])


def test_another_encoding_must_be_named_and_gzip_need_not(tmp_path):
    (path := tmp_path / "t.csv.gz").write_bytes(gzip.compress(CLEAN.encode("cp1252")))
    with pytest.raises(InputError, match=r"data\.encoding"):
        read(path)
    assert read(path, "cp1252")[0][0] == "rené"


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "is empty"),
        ("name,size\n", "no rows"),
        ("size\n1,5\n2,5\n", "line 2 has 2 cells, from '1' on, but line 1 has 1"),
        ("name,size\n1,a,1.5\n2,b,3\n", "line 2 has 3 cells"),
        (CLEAN + "\nof,mean,most\nsize,2.8,4\n", "line 7 has 3 cells"),
        ("Sales\n\n" + CLEAN + "e,5\n" * 9 + "f\n", "line 17 has 1 cells.*line 3 has 2"),
        ("sep=;\n" + CLEAN.replace(",", ";").replace("3", "x"), "line 5, column 'size'"),
        (CLEAN.replace("3", "3.0-"), "line 4.*'3.0-'.*like -1234.5"),
        (CLEAN.replace("3", "1.79e308"), "line 4.*too large"),
        (CLEAN + "e,5\n" * 20 + "name,size,more\n" + "f,6,7\n" * 30, "line 26 has 3 cells"),
        (CLEAN + "e\n" + CLEAN + "f,6\n" * 30, "line 6 has 1 cells"),
        ("#a,up\n" * 8 + "#b, c,down\n" + "#d,up\n" * 30, "line 9 has 3 cells"),
        ("%%MatrixMarket matrix\n3 3 1\n1 2 1\n", "Matrix Market"),
        (CLEAN + "e\n", "line 6 has 1 cells"),
        (CLEAN + '"e,5\nf,6\n', "line 6: a quote"),
        (CLEAN + "Total,8.5\n", "line 6 is a row of totals"),
        (CLEAN.replace("size\n", "size\n,cm\n"), "line 2, column 'size': 'cm'"),
        (CLEAN.replace(",", ";").replace(".", ","), "line 2.*'1,5'.*decimal point"),
        (CLEAN.replace("3", "inf"), "line 4.*not a finite number"),
        (CLEAN.replace("size", "name"), "two columns are named"),
        (CLEAN.replace("size", "mass"), "no column 'size'. It has 'name', 'mass'"),
        ("5.1,3.5,a\n4.9,3,b\n", "no header"),
    ],
)
def test_what_is_unclear_is_named(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(write_text(tmp_path / "t.csv", text))


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    "above, note",
    [
        ("Sales\n", "all above line 2, from 'Sales' on"),
        ("Sales,\n,\n", "all above line 3, from 'Sales' on"),
        ("# Exported: 2024-01-31\n# By: a, b, c\n" * 6, "all above line 13, from '# Exported"),
        ("Station,Zürich,north\nHeight,400,m\n\n", "all above line 4"),
        ("sep=,\n", "the line 'sep="),
        ('"sep=,"\r\nSales\r\n', "all above line 3"),
        (",,\n---\n", "all above line 3"),
    ],
)
def test_what_stands_above_the_table_is_passed_over_and_noted(above, note, separator, tmp_path):
    path = write_text(tmp_path / "t.csv", (above + CLEAN).replace(",", separator))
    assert read(path) == (["rené", *"bcd"], [1.5, -1, 3, 4])
    assert note in read_table(single_file(path), "utf-8").notes[-1]


@pytest.mark.parametrize(
    "text, first, rows",
    [
        ("#,a\n1,2\n", ["#", "a"], 2),
        ("#a tweet,up\n#another,down\n", ["#a tweet", "up"], 2),
        ("#label\ttext\na\tgood, long\nb\tbad, old\n", ["#label", "text"], 3),
        ("#,kinds\n1,x|y|z\n2,u|v|w\n", ["#", "kinds"], 3),
        ("text\nso; bad\nso; good\n", ["text"], 3),
        ("up\tgood, long, new\ndown\tbad, old\n", ["up", "good, long, new"], 2),
        ("1;0,5;2,5\n2;1,5;3,5\n", ["1", "0,5", "2,5"], 2),
        ("1,2,3\t\n4,5,6\t\n", ["1", "2", "3\t"], 2),
        ("1,2,\n3,4,5\n", ["1", "2", ""], 2),
        ("Sales report\n\n1,2\n3,4\n", ["1", "2"], 2),
    ],
)
def test_the_separator_and_the_first_row_are_the_tables_own(text, first, rows, tmp_path):
    table = read_table(single_file(write_text(tmp_path / "t.csv", text)), "utf-8")
    assert (table.cells[0].tolist(), table.shape[0]) == (first, rows)


@pytest.mark.parametrize(
    "above, first",
    [
        ("# to from\n", ["to", "from"]),
        ("# Made today, by us\n# to from\n", ["to", "from"]),
        ("# a\n", ["#", "a"]),
        ("# Made today by us\n", ["1", "2"]),
        ("# Some notes\nx y\n", ["x", "y"]),
    ],
)
def test_between_spaces_a_comment_that_names_each_column_is_the_header(above, first, tmp_path):
    path = write_text(tmp_path / "t.txt", above + "1 2\n3 4\n")
    assert read_table(single_file(path), "utf-8", spaces=True).cells[0].tolist() == first


def test_too_many_lines_are_refused_before_any_is_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_ROWS", 4)
    with pytest.raises(InputError, match="over the limit of 4 lines"):
        read(write_text(tmp_path / "t.csv", '"' + CLEAN))
