import shutil
import tarfile

import pytest

from sacnn.data.formats.imagenet import SUBSETS
from sacnn.errors import InputError
from tests.data.samples import load, write_files, write_images

CLASSES = sorted(SUBSETS["image10"].split())


def assert_reads_the_subset(path):
    dataset = load("image10", path, image_size=4)
    assert dataset.info.class_names == CLASSES
    assert dataset.test.inputs[:, 0, 0, 0].tolist() == list(range(10, 210, 10))
    assert dataset.test.targets.tolist() == sorted([*range(10)] * 2)


@pytest.mark.parametrize("layout", ["{0}/{0}_{1}.png", "train/{0}/images/{1}.png", "{0}_{1}.png"])
def test_only_the_subsets_training_images_are_read(layout, tmp_path):
    write_images(tmp_path, [layout.format(c, n) for c in CLASSES for n in (1, 2)])
    unread = ["n01440764/n01440764_1.JPEG", "n01440764.tar", f"val/{CLASSES[0]}/1.JPEG"]
    write_files(tmp_path, dict.fromkeys(unread, b"damaged"))
    assert_reads_the_subset(tmp_path)


def test_archives_for_each_class_alone_beside_their_folders_or_in_one_archive(tmp_path):
    folder = tmp_path / "imagenet"
    write_images(folder, [f"{c}/{c}_{n}.png" for c in CLASSES for n in (1, 2)])
    for name in CLASSES:
        shutil.make_archive(folder / name, "tar", folder / name)
    write_files(folder, {f"{c}/{c}_1.png": b"its archive's copy is read instead" for c in CLASSES})
    assert_reads_the_subset(folder)
    for name in CLASSES:
        shutil.rmtree(folder / name)
    assert_reads_the_subset(folder)
    with tarfile.open(tmp_path / "ILSVRC2012_img_train.tar", "w") as archive:
        for file in folder.iterdir():
            archive.add(file, file.name)
    assert_reads_the_subset(tmp_path / "ILSVRC2012_img_train.tar")


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_of_two_copies_in_one_archive_the_later_name_counts(order, tmp_path):
    write_images(tmp_path, [f"{copy}/{c}/1.png" for copy in "ab" for c in CLASSES])
    with tarfile.open(tmp_path / "both.tar", "w") as archive:
        for copy in order:
            archive.add(tmp_path / copy, copy)
    images = load("image10", tmp_path / "both.tar", image_size=4).test.inputs
    assert images[:, 0, 0, 0].tolist() == list(range(110, 210, 10))


def test_a_missing_class_and_a_damaged_archive_are_named(tmp_path):
    write_images(tmp_path, [f"{c}/1.png" for c in CLASSES[1:]])
    with pytest.raises(InputError, match=f"no training images of {CLASSES[0]}\\."):
        load("image10", tmp_path)
    write_files(tmp_path, {f"{CLASSES[0]}.tar": b"damaged"})
    with pytest.raises(InputError, match=f"Cannot read {CLASSES[0]}.tar"):
        load("image10", tmp_path)
