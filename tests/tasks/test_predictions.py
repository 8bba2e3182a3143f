import csv
import io

import numpy as np
import pytest

from sacnn.tasks import Classification
from sacnn.tasks.predictions import to_csv
from sacnn.train import console


def read_back(label):
    """A label's header, and its cells as a file's name and as a class."""
    task = Classification(class_names=[label, "other"])
    text = to_csv(task.columns(np.array([label], object), np.array([[1.0, 0]])))
    header, row = csv.reader(io.StringIO(text.encode().decode(), newline=""))
    return header[2], row[0], row[1]


@pytest.mark.parametrize("label", ["=1+1", "@x", "-2+3", "+x", "\t=1", "\r\n=1", " =1", "＝1+1"])
def test_a_formula_gets_an_apostrophe(label):
    assert read_back(label) == (f"probability_{label}", f"'{label}", f"'{label}")


@pytest.mark.parametrize(
    "label",
    ["-1.5e3", "-", "\tx", 'a,"b"\n=c', "a\rb", "\\", "猫😀", "\x1b[2J", "../x", "x" * 9999],
)
def test_any_other_label_is_written_as_it_is(label):
    assert read_back(label) == (f"probability_{label}", label, label)


def test_a_name_that_is_not_utf8_leaves_the_table_readable():
    assert read_back("caf\udce9\ud800")[1] == r"caf\xe9\ud800"


def test_a_label_cannot_control_the_terminal_or_start_a_line(capsys):
    console.say("Task", "\x1b]0;title\x07 \x9b2J \u202e\r\nTest  猫😀 caf\udce9")
    shown = r"Task        \x1b]0;title\x07 \x9b2J \u202e  Test  猫😀 caf\xe9"
    assert capsys.readouterr().out == shown + "\n"
