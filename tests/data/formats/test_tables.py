import gzip

import numpy as np
import pytest

from sacnn.data.formats import records
from sacnn.data.formats.files import single_file
from sacnn.data.formats.tables import read_table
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
        ("Sales\n\n" + CLEAN, "line 3 has 2 cells, but line 1 has 1.*title"),
        ("Sales,\n" + CLEAN, "title"),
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
