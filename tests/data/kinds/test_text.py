import numpy as np
import pytest
import scipy.sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from sacnn.config import from_settings
from sacnn.data.examples import Split, objects
from sacnn.data.formats.files import single_file
from sacnn.data.formats.word_vectors import read_word_vectors
from sacnn.data.kinds.text import Words
from sacnn.errors import InputError
from tests.data.samples import custom, load, raw, write_text

TRAIN = [("pets", "cat cat dog"), ("food", '"rice, beans'), ("pets", "dog CAT"), ("food", "rice")]
TEST = [("pets", "cat zebra rice rice"), ("food", "")]


def write_r8(folder):
    for split, rows in {"train": TRAIN, "test": TEST}.items():
        write_text(folder / f"r8-{split}-all-terms.txt", "".join(f"{a}\t{b}\n" for a, b in rows))
    return folder


def test_documents_are_sparse_tf_idf_fitted_on_the_training_text(tmp_path):
    dataset = load("reuters", write_r8(tmp_path))
    reference = TfidfVectorizer(sublinear_tf=True).fit(text for _, text in TRAIN)
    assert dataset.info.encoder.vocabulary == ["beans", "cat", "dog", "rice"]
    assert scipy.sparse.issparse(dataset.train.inputs)
    expected = reference.transform(text for _, text in TEST).toarray()
    np.testing.assert_allclose(dataset.test.batch([0, 1]).inputs[..., 0], expected, rtol=1e-6)
    assert dataset.test.targets.tolist() == [1, 0]


def test_fitting_encodes_the_training_text_as_any_other_is():
    texts = objects([text for _, text in TRAIN + TEST])
    words, fitted = Words.fit(Split(texts), from_settings({"data.words": 3}).data)
    np.testing.assert_array_equal(fitted.toarray(), words.encode(texts).toarray(), strict=True)


def test_words_that_occur_together_are_neighbours(tmp_path):
    adjacency = load("reuters", write_r8(tmp_path), neighbours=1).graph.adjacency
    assert adjacency.toarray().argmax(0).tolist() == [3, 2, 1, 0]


@pytest.mark.parametrize("form", ["text", "glove", "binary"])
def test_a_users_word_vectors_make_the_graph(form, tmp_path):
    vectors = {"Cat": [1, 0], "rice": [1, 0.1], "beans": [0, 1], "zebra": [5, 5]}
    if form == "binary":
        lines = [f"{word} ".encode() + np.float32(v).tobytes() for word, v in vectors.items()]
    else:
        lines = [f"{word} {x} {y}".encode() for word, (x, y) in vectors.items()]
    path = tmp_path / ("vectors.bin" if form == "binary" else "vectors.vec")
    path.write_bytes(b"\n".join([b"4 2"] * (form != "glove") + lines))
    dataset = load("reuters", write_r8(tmp_path / "data"), neighbours=1, embeddings=path)
    assert np.argwhere(dataset.graph.adjacency.toarray()).tolist() == [[1, 3], [3, 0], [3, 1]]


def test_newsgroups_are_latin_1_and_lose_headers_footers_and_quotes(tmp_path):
    message = "From: someone\n\n> quoted\ncafé opinion\n--\nsignature"
    for name in ("train/a/1", "train/b/2", "test/a/3"):
        write_text(tmp_path / f"20news-bydate-{name}", message, "latin-1")
    assert load("news20", tmp_path).info.encoder.vocabulary == ["café", "opinion"]
    with pytest.raises(InputError, match=r"data\.encoding"):
        custom("text", tmp_path)


def test_r8_is_picked_from_the_sgml(tmp_path):
    def story(number, split, topics, flag="YES"):
        return (
            f'<REUTERS TOPICS="{flag}" LEWISSPLIT="{split}" NEWID="{number}">\n<TOPICS>'
            + "".join(f"<D>{topic}</D>" for topic in topics.split())
            + f"</TOPICS><PLACES><D>usa</D></PLACES><TEXT>&#2;<TITLE>title{number} &lt;AB></TITLE>"
            "<DATELINE>place</DATELINE><BODY>body</BODY></TEXT></REUTERS>\n"
        )

    kept = story(1, "TRAIN", "earn") + story(2, "TRAIN", "acq") + story(3, "TEST", "acq")
    others = story(4, "TRAIN", "acq earn") + story(5, "TRAIN", "cocoa")
    others += story(6, "NOT-USED", "acq") + story(7, "TRAIN", "acq", "NO")
    path = write_text(tmp_path / "reut2-000.sgm", kept + others)
    dataset = load("reuters", tmp_path)
    assert dataset.info.encoder.vocabulary == ["ab", "body", "title1", "title2"]
    assert (dataset.train.targets.tolist(), dataset.test.targets.tolist()) == ([1, 0], [0])
    with pytest.raises(InputError, match="damaged: the story on line 5 has no"):
        load("reuters", write_text(path, kept[:-20]))


@pytest.mark.parametrize(
    "text",
    [
        'id,Review,label\n1,"good, and\nlong",up\n2,bad one,down\n3,so good,up\n',
        'review;mood\n"good, and\nlong";up\nbad one;down\nso good;up\n',
        'Reviews\n\nreview;mood\n"good, and\nlong";up\nbad one;down\nso good;up\n',
        'up\t"good, and\nlong"\ndown\tbad one\nup\tso good\n',
    ],
)
def test_the_text_and_the_label_are_found_in_a_table(text, tmp_path):
    inputs, targets, *_ = raw("text", write_text(tmp_path / "t.csv", text)).splits["train"]
    assert inputs.tolist() == ["good, and\nlong", "bad one", "so good"]
    assert targets.tolist() == ["up", "down", "up"]


@pytest.mark.parametrize(
    "files",
    [
        {"new/blood test.txt": "one good film", "new/train_1.txt": "so\tbad"},
        {"new.txt": "one good film\r\nso\tbad\r\n"},
        {"new.csv": "text,id\none good film,7\nso\tbad,8\n"},
        {"new.csv": "one good film\nso bad\n"},
    ],
)
def test_every_document_to_predict_is_read_whole(files, tmp_path):
    for name, text in files.items():
        write_text(tmp_path / name, text)
    words, config = Words(["good"], [1], ""), from_settings({"data.text": "1"}).data
    found = words.read(next(tmp_path.iterdir()), config).inputs
    assert [text.split() for text in found] == [["one", "good", "film"], ["so", "bad"]]
    assert words.accept({"text": found}, config).size == 2


def test_vowel_marks_do_not_split_words():
    words, _ = Words.fit(Split(objects(["यह फ़िल्म अच्छी है"])), from_settings({}).data)
    assert len(words.vocabulary) == 4 and "अच्छी" in words.vocabulary


@pytest.mark.parametrize("vocabulary, expected", [("common", ["the"]), ("tfidf", ["cat"])])
def test_which_words_are_kept(vocabulary, expected):
    texts = objects(["the cat cat cat", "the cat cat cat", "the dog ran"])
    config = from_settings({"data.words": 1, "data.vocabulary": vocabulary}).data
    assert Words.fit(Split(texts), config)[0].vocabulary == expected


def test_ids_are_taken_neither_for_the_target_nor_for_the_text(tmp_path):
    with pytest.raises(InputError, match="Say which column to predict"):
        raw("text", write_text(tmp_path / "t.csv", "id,review\n1,so good\n2,so bad\n"))
    words, config = Words(["good"], [1], ""), from_settings({"data.text": "review"}).data
    with pytest.raises(InputError, match="no column of text, only 'id'"):
        words.read(write_text(tmp_path / "t.csv", "id\n1\n2\n"), config)
    with pytest.raises(InputError, match="is empty"):
        words.read(write_text(tmp_path / "new.txt", "\n"), config)


def test_whatever_is_left_out_of_a_table_of_text_is_noted(tmp_path):
    write_text(tmp_path / "train.csv", "# Of today\ntext,label\nso good,up\nso so,\n")
    write_text(tmp_path / "test.csv", "text\nso bad\n")
    assert raw("text", tmp_path).notes[1:] == [
        "passed over in train.csv: all above line 2, from '# Of today' on",
        "1 rows of train.csv have no target and are left out",
        "test.csv has no target, and is left out",
    ]


def vectors_in(path, content):
    path.write_bytes(content)
    return read_word_vectors(single_file(path), ["at", "café"]).tolist()


@pytest.mark.parametrize(
    "text", ["at 1 2\rcafé 3 4\r", "at 1 2\ncafe\u0301 3 4", "at 1 2\nat home 5 6\ncafé 3 4\n"]
)
def test_word_vectors_as_people_keep_them(text, tmp_path):
    assert vectors_in(tmp_path / "v.txt", text.encode()) == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("v.txt", "at 1 2\ncafé 3", "line 2: this vector has 1 numbers"),
        ("v.txt", "2 2\nat 1,5 2\n", "line 2: .*'1,5'"),
        ("v.txt", "at 1 nan\n", "line 1: this vector is not finite"),
        ("v.bin", "9" * 18 + " 0\n", "1 to 65,536 numbers; got 0"),
        ("v.bin", "2 1\nat AAAA", "breaks off at word 2 of 2"),
        ("v.bin", "<html>", "does not start with word2vec's"),
    ],
)
def test_bad_word_vectors_are_named(name, content, message, tmp_path):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        vectors_in(tmp_path / name, content.encode())
