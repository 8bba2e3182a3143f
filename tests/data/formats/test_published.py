import gzip
import shutil
import struct

import pytest

from sacnn.errors import InputError
from tests.data.samples import PUBLISHED, assert_holds, cifar10, load, mnist, write_files


@pytest.mark.parametrize("name", PUBLISHED)
@pytest.mark.parametrize("form", ["folder", "gztar", "zip"])
def test_unpacked_files_and_archives(name, form, tmp_path):
    data, contents = PUBLISHED[name]()
    path = write_files(tmp_path / "data" / "inner", contents).parent
    if form != "folder":
        path = shutil.make_archive(tmp_path / "archive", form, path)
    assert_holds(load(name, path), data)


@pytest.mark.parametrize(
    "resave",
    [
        lambda name, content: {f"{name}.gz": gzip.compress(content)},
        lambda name, content: {name.upper().replace("-IDX", ".idx"): content},
        lambda name, content: {name: content, f"{name}.gz": gzip.compress(content)},
        lambda name, content: {f"{name}/{name}": content, f"__MACOSX/{name}": b"junk"},
    ],
    ids=["gzipped", "renamed", "both", "each in a folder"],
)
def test_idx_as_people_keep_it(resave, tmp_path):
    data, contents = mnist()
    for item in contents.items():
        write_files(tmp_path, resave(*item))
    assert_holds(load("mnist", tmp_path), data)


def test_a_folder_that_holds_the_archive_and_its_class_names(tmp_path):
    data, contents = cifar10()
    inner = write_files(tmp_path / "inner", contents)
    shutil.make_archive(tmp_path / "data" / "cifar-10-binary", "gztar", inner)
    dataset = load("cifar10", tmp_path / "data")
    assert_holds(dataset, data)
    assert dataset.info.class_names == list("abcdefghij")


@pytest.mark.parametrize(
    "name, file, change, message",
    [
        ("mnist", "t10k-labels-idx1-ubyte", lambda b: b[:-1] + b"\x0a", "example 2 has label 10"),
        ("mnist", "t10k-labels-idx1-ubyte", lambda b: b"<html>", "not an IDX file"),
        ("mnist", "t10k-images-idx3-ubyte", lambda b: b[:-1], "damaged"),
        ("mnist", "t10k-images-idx3-ubyte", lambda b: b[:4] + b"\xff" * 12, "damaged"),
        ("mnist", "t10k-labels-idx1-ubyte", lambda b: struct.pack(">2IB", 2049, 1, 0), "1 labels"),
        ("cifar10", "data_batch_2.bin", lambda b: b"\x0a" + b[1:], "out of range"),
        ("cifar10", "test_batch.bin", lambda b: b[:-5], "damaged"),
        ("cifar10", "batches.meta.txt", lambda b: b"one\n", "lists 1 classes"),
        ("stl10", "test_y.bin", lambda b: b"\0" + b[1:], "from 1 to 10"),
    ],
)
def test_a_damaged_file_is_named(name, file, change, message, tmp_path):
    _, contents = PUBLISHED[name]()
    write_files(tmp_path, {**contents, file: change(contents[file])})
    with pytest.raises(InputError, match=f"{file}.*{message}"):
        load(name, tmp_path)


def test_missing_doubled_and_truncated_files(tmp_path):
    folder = write_files(tmp_path / "data", cifar10()[1])
    archive = tmp_path / shutil.make_archive(tmp_path / "archive", "gztar", folder)
    archive.write_bytes(archive.read_bytes()[:9000])
    with pytest.raises(InputError, match=r"Cannot read"):
        load("cifar10", archive)
    (folder / "data_batch_3.bin").unlink()
    with pytest.raises(InputError, match=r"lacks data_batch_3\.bin"):
        load("cifar10", folder)
    write_files(folder, {"old/test_batch.bin": b"other"})
    with pytest.raises(InputError, match=r"two different copies of test_batch\.bin"):
        load("cifar10", folder)
