import numpy as np
import pytest

from sacnn.config import from_settings
from sacnn.data.kinds import encoder as encoders
from sacnn.errors import InputError
from sacnn.graph import edges
from tests.data.samples import custom, load, write_text

HEADER = "PersonId,row,name,same,height,colour,label\n"
ROWS = [
    f"{7 * n:03},{n},p{n},1,{'' if n == 3 else n % 4},"
    f"{['red', 'Blue'][n % 2]},{['no', 'None'][n < 6]}\n"
    for n in range(12)
]


def write(folder, train=None, test=None):
    write_text(folder / "train.csv", train or HEADER + "".join(ROWS))
    write_text(folder / "test.csv", test or "LABEL,Colour,height\nno,blue,100\nNone,green,\n")
    return folder


def test_columns_are_sorted_out_and_matched_by_name(tmp_path):
    dataset = custom("table", write(tmp_path))
    encoder = dataset.info.encoder
    assert encoder.ids == ["PersonId", "row", "name"]
    assert encoder.vertex_columns() == ["height", "height", "colour", "colour"]
    assert dataset.info.class_names == ["None", "no"]
    heights = [n % 4 for n in range(12) if n != 3]
    expected = [[(100 - np.mean(heights)) / np.std(heights), 0, 1, 0], [0, 1, 0, 0]]
    np.testing.assert_allclose(dataset.test.inputs[..., 0], expected, rtol=1e-6)
    assert dataset.test.targets.tolist() == [1, 0]


def test_a_graph_of_columns_reaches_each_of_their_vertices(tmp_path):
    graph = write_text(tmp_path / "edges.csv", "source,target\nheight,colour\nsame,height\n")
    adjacency = custom("table", write(tmp_path / "data"), graph=graph).graph.adjacency
    assert adjacency.toarray().tolist() == [[0, 0, 1, 1]] * 2 + [[1, 1, 0, 0]] * 2


def test_unlabelled_rows_and_an_unlabelled_test_file_are_left_out(tmp_path):
    train = HEADER + "".join(ROWS) + "999,12,q,1,2,red,\n"
    dataset = custom("table", write(tmp_path, train, "height,colour\n1,red\n"))
    assert (dataset.train.size, dataset.test.size) == (10, 2)
    assert sum("no target" in note for note in dataset.notes) == 2


@pytest.mark.parametrize("form", ["2024-03-{:02}", "{}/03/2024", "3/{}/24", "{} Mar 2024", "453{}"])
def test_dates_count_as_days(form, tmp_path):
    days = np.arange(10, 30, 2)
    rows = "when,y\n" + "".join(f"{form.format(day)},{day % 4}\n" for day in days)
    inputs = custom("table", write(tmp_path, rows, rows)).test.inputs
    np.testing.assert_allclose(inputs.ravel(), (days - days.mean()) / days.std(), atol=1e-5)


def test_a_date_may_be_in_any_year(tmp_path):
    rows = "when,y\n" + "1970-01-01,0\n9999-12-31,1\n" * 2
    assert custom("table", write(tmp_path, rows, rows)).info.encoder.mean == [2_932_896 / 2]


def test_a_date_that_could_be_two_is_refused(tmp_path):
    rows = "when,y\n" + "".join(f"0{day}/03/2024,{day % 2}\n" for day in range(1, 9))
    with pytest.raises(InputError, match="day or the month"):
        custom("table", write(tmp_path, rows, rows))


@pytest.mark.parametrize("other, classes", [("yes", ["EU", "yes"]), ("AS", ["AS", "EU", "NA"])])
def test_na_is_a_missing_label_except_among_codes(other, classes, tmp_path):
    rows = "".join(f"{n % 5},{['EU', 'NA', other][n % 3]}\n" for n in range(15))
    assert custom("table", write_text(tmp_path / "t", "x,y\n" + rows)).info.class_names == classes


def test_ids_that_would_leak_are_not_features_and_patients_stay_together(tmp_path):
    rows = "".join(
        f"{n},{n // 4},{n // 4 * 3},{['AA', 'Aa'][n % 2]},{n // 50}\n" for n in range(100) if n != 9
    )
    dataset = custom("table", write_text(tmp_path / "t", "row,patient_id,age,gene,y\n" + rows))
    assert dataset.info.encoder.vertex_columns() == ["age", "gene", "gene"]
    assert not {*dataset.train.inputs[:, 0, 0]} & {*dataset.test.inputs[:, 0, 0]}


def test_numbered_labels_keep_their_spelling(tmp_path):
    rows = "".join(f"{n % 5},{['01', '02', '2.0'][n % 3]}\n" for n in range(12))
    dataset = custom("table", write_text(tmp_path / "t.csv", "x,y\n" + rows))
    assert dataset.info.class_names == ["01", "02"]


@pytest.mark.parametrize(
    "old, new, settings, message",
    [
        ("label", "outcome", {}, "Say which column.*'outcome'"),
        ("", "", {"target": "lable"}, "no column 'lable'"),
        (
            "p11,1,3,Blue,no",
            "p11,1,3,Blue,No",
            {},
            "line 13: the label 'No' is spelt 'no' on line 8",
        ),
        ("p4,1,0", "p4,1,#DIV/0!", {}, "line 6, column 'height'.*data.ignore"),
        ("", "", {"ignore": "height, colour"}, "no column to learn from"),
        ("", "", {"task": "regression"}, "Regression needs numbers"),
    ],
)
def test_mistakes_are_named(old, new, settings, message, tmp_path):
    write(tmp_path, (HEADER + "".join(ROWS)).replace(old, new))
    with pytest.raises(InputError, match=message):
        custom("table", tmp_path, **settings)


def test_mercks_files_have_different_descriptors_and_share_a_folder(tmp_path):
    rows = "".join(f"M_{n},{n / 7},{n % 3 + 1},{int(n < 19)},1\n" for n in range(30))
    write_text(tmp_path / "DPP4_training_disguised.csv", "MOLECULE,Act,D_1,D_2,D_3\n" + rows)
    write_text(tmp_path / "DPP4_test_disguised.csv", "MOLECULE,Act,D_3,D_9\nM_99,5,7,2\n")
    write_text(tmp_path / "CB1_training_disguised.csv", "other")
    dataset = load("dpp4", tmp_path)
    assert dataset.info.encoder.kept == ["D_1", "D_3"]
    np.testing.assert_allclose(dataset.test.inputs.ravel(), np.log([1, 8]), rtol=1e-6)
    np.testing.assert_allclose(dataset.info.targets.restore(dataset.test.targets), [[5]], 1e-6)


def test_a_title_changes_only_the_notes(tmp_path):
    clean = custom("table", write(tmp_path))
    titled = custom("table", write(tmp_path, "Survey,,,,,,\n\n" + HEADER + "".join(ROWS)))
    assert titled.info == clean.info
    assert "passed over in train.csv: all above line 3, from 'Survey' on" in titled.notes


@pytest.mark.parametrize(
    "text",
    [
        "when,town,x\n2024-03-13,St. John’s,−1\n",
        "when,town,x\n13/03/2024,St. John's,-1\n",
        "sep=;\nwhen;town;x\n-;;-\n13 Mar 2024;St. John's;-1\n",
    ],
)
def test_rows_to_predict_as_a_spreadsheet_saves_them(text, tmp_path):
    towns = ["St. John's", "York", "ST. JOHN'S"]
    rows = "".join(f"2024-03-{n + 10},{towns[n % 3]},{n % 4},{n % 2}\n" for n in range(12))
    encoder = custom("table", write_text(tmp_path / "t", "when,town,x,y\n" + rows)).info.encoder
    assert encoder.categories == {"town": ["st. john's", "york"]}
    config = from_settings({}).data
    expected = encoder.accept({"when": ["2024-03-13"], "town": towns[:1], "x": [-1]}, config)
    found = encoder.read(write_text(tmp_path / "new.csv", text), config)
    np.testing.assert_array_equal(encoder.encode(found.inputs), encoder.encode(expected.inputs))


def test_categories_that_were_fitted_apart_stay_apart(tmp_path):
    rows = "".join(f"{['18-25', '18–25', '26+'][n % 3]},{n % 2}\n" for n in range(30))
    encoder = custom("table", write_text(tmp_path / "t", "age,y\n" + rows)).info.encoder
    found = encoder.accept({"age": ["18-25", "18–25"]}, from_settings({}).data)
    first, second = encoder.encode(found.inputs)
    assert (first != second).any()


def test_a_typographic_minus_leaves_a_target_a_number(tmp_path):
    rows = "x,y\n" + "".join(f"{n % 3},−{n % 4}.5\n" for n in range(12))
    assert custom("table", write(tmp_path, rows, rows)).info.targets.mean == [-2]


def test_a_minus_after_numbers_is_named_unless_they_are_a_few_codes(tmp_path):
    rows = "age,x,y\n" + "".join(f"{18 + n % 2}-,{n}.5-,{n % 2}\n" for n in range(12))
    with pytest.raises(InputError, match=r"line 2, column 'x'.*like -1234\.5"):
        custom("table", write(tmp_path, rows, rows))
    rows = rows.replace(".5-", ".5")
    assert "age" in custom("table", write(tmp_path, rows, rows)).info.encoder.categories


def test_categories_cannot_expand_past_the_limits(tmp_path, monkeypatch):
    graph = write_text(tmp_path / "edges.csv", "source,target\nheight,colour\n")
    monkeypatch.setattr(edges, "MAX_EDGES", 7)
    with pytest.raises(InputError, match=r"each category, data\.graph has 8 edges"):
        custom("table", write(tmp_path / "data"), graph=graph)
    monkeypatch.setattr(encoders, "MAX_ENCODED_BYTES", 12 * 4 * 4 - 1)
    with pytest.raises(InputError, match=r"train\.csv: 12 rows of 4 .* limit .* data\.ignore"):
        custom("table", tmp_path / "data")
