import shutil

import numpy as np
import pytest
from PIL import Image

from sacnn.data.formats.files import walk
from sacnn.data.formats.pictures import read_pictures
from sacnn.errors import InputError
from tests.data.samples import load, raw, write_files, write_images


def summary(path):
    """{split: [(class name, pixel value)]}"""
    return {
        key: [(y, x[0, 0, 0]) for x, y in zip(split.inputs, split.targets, strict=True)]
        for key, split in raw("images", path).splits.items()
    }


@pytest.mark.parametrize("wrapper", ["", "download/set/"])
@pytest.mark.parametrize("archive", [None, "zip", "xztar"])
def test_splits_in_any_case_with_stray_files(wrapper, archive, tmp_path):
    names = ["seg_Train/cat/a.png", "seg_Train/dog/images/b.PNG", "TEST/dog/c.jpg", "val/cat/d.png"]
    path = write_images(tmp_path / "data", [wrapper + name for name in names])
    write_files(
        path / wrapper, {"README": b"", "seg_Train/cat/._a.png": b"", "seg_Train/Thumbs.db": b""}
    )
    if archive:
        path = tmp_path / shutil.make_archive(tmp_path / "archive", archive, path)
    assert summary(path) == {
        "train": [("cat", 10), ("dog", 20)],
        "test": [("dog", 30)],
        "validation": [("cat", 40)],
    }


def test_a_doubled_folder_and_unlabelled_test_images_are_passed_over(tmp_path):
    write_images(tmp_path, ["train/train/cat/a.png", "test/b.png"])
    assert summary(tmp_path) == {"train": [("cat", 10)]}


def test_a_class_may_be_called_train(tmp_path):
    write_images(tmp_path, ["bus/a.png", "train/b.png"])
    assert summary(tmp_path) == {"train": [("bus", 10), ("train", 20)]}


def test_numbered_classes_are_in_order_and_a_test_split_is_held_out(tmp_path):
    write_images(tmp_path, [f"{name}/{n}.png" for name in ("10", "2") for n in range(5)])
    dataset = load("cifar10", tmp_path)
    assert dataset.info.class_names == ["2", "10"]
    assert sorted(dataset.test.targets) == [0, 1]
    assert dataset.train.inputs.shape == (8, 32, 32, 3)


def test_linked_folders_are_followed_but_not_round_a_loop(tmp_path):
    write_images(tmp_path, ["data/cat/a.png", "elsewhere/b.png"])
    (tmp_path / "data/dog").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "data/cat/loop").symlink_to(tmp_path / "data")
    assert summary(tmp_path / "data") == {"train": [("cat", 10), ("dog", 20)]}


def test_classes_may_keep_their_images_in_a_folder_and_a_tar_may_link_them(tmp_path):
    folder = write_images(tmp_path / "data", ["cat/images/a.png", "dog/images/b.png"])
    (folder / "dog/images/c.png").hardlink_to(folder / "dog/images/b.png")
    (folder / "dog/images/d.png").symlink_to("b.png")
    archive = tmp_path / shutil.make_archive(tmp_path / "archive", "tar", folder)
    assert summary(archive) == {"train": [("cat", 10), *[("dog", 20)] * 3]}


def test_any_way_of_saving_a_picture_gives_the_same_pixels(tmp_path):
    pixels = np.array([[0, 60], [120, 255]], np.uint8)
    image, folder = Image.fromarray(pixels), tmp_path / "class"
    folder.mkdir()
    image.convert("RGB").save(folder / "colour.bmp")
    image.convert("P").save(folder / "palette.gif")
    Image.fromarray(pixels.astype(np.uint16) * 257).save(folder / "sixteen_bits.png")
    Image.fromarray(np.dstack([0 * pixels, 255 - pixels])).save(folder / "ink_on_nothing.png")
    exif = Image.Exif()
    exif[0x0112] = 6  # Turn clockwise to view.
    image.rotate(90).save(folder / "on_its_side.png", exif=exif)
    image.rotate(90).save(folder / "on_its_side.TIF", exif=exif)
    exif[0x011A] = 72.0  # The resolution, which is then marked as text.
    odd = exif.tobytes().replace(b"\x01\x1a\x00\x05", b"\x01\x1a\x00\x02")
    image.rotate(90).save(folder / "odd_camera.png", exif=odd)
    image.convert("CMYK").save(folder / "for_print.tiff")
    Image.fromarray(pixels.astype(np.uint16) * 257).save(folder / "sixteen_bits.pgm")
    Image.fromarray((pixels.astype(np.uint16) * 257).astype(">u2")).save(folder / "big_end.tif")
    for name in ("animated.gif", "animated.png", "animated.webp", "pages.tif"):
        image.save(folder / name, append_images=[image.rotate(90)], lossless=True)
    inputs = raw("images", tmp_path).splits["train"].inputs
    np.testing.assert_array_equal(inputs, np.broadcast_to(pixels[..., None], (14, 2, 2, 3)))


def test_a_photo_for_print_keeps_its_colour(tmp_path):
    Image.new("RGB", (8, 8), "red").convert("CMYK").save(tmp_path / "a.JPG")
    (pixels,) = read_pictures(walk(tmp_path), 1, grey=False).values()
    np.testing.assert_allclose(pixels.ravel(), [255, 0, 0], atol=2)


def test_postscript_under_another_name_is_not_run(tmp_path):
    Image.new("L", (2, 2)).save(tmp_path / "a.png", "EPS")
    with pytest.raises(InputError, match=r"a\.png: it is a PostScript program"):
        raw("images", tmp_path)


@pytest.mark.parametrize(
    "names, message",
    [
        (["a.png", "b.png"], "a.png is not in a class folder"),
        (
            ["train/cat/a.png", "test/cat/c.png", "test/b.png"],
            "test/b.png is not in a class folder",
        ),
        (["train/cat/a.png", "test/Cat/b.png"], "test class 'Cat' has no training examples"),
        (["train/cat/a.png", "extra/cat/b.png"], "outside train, validation and test"),
        ([f"fold_{s}/{c}/a.png" for s in (1, 2) for c in "xy"], "not clear which"),
        (["cat/a.png", "cat/b.png"], "at least two classes"),
        ([], "no class folders of images, and none of data_batch_1.bin"),
    ],
)
def test_an_unclear_layout_is_refused(names, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load("cifar10", write_images(tmp_path, names))


@pytest.mark.parametrize("length", [0, 45])
def test_a_damaged_image_is_named(length, tmp_path):
    file = write_images(tmp_path, ["cat/a.png", "dog/b.png"]) / "dog/b.png"
    file.write_bytes(file.read_bytes()[:length])
    with pytest.raises(InputError, match=r"Cannot read dog/b\.png"):
        load("cifar10", tmp_path)


def test_mixed_sizes_are_brought_to_a_typical_one(tmp_path):
    for number, size in enumerate([(10, 30), (12, 12), (500, 400)]):
        Image.new("RGB", size).save(write_images(tmp_path, ["a/0.png"]) / f"a/{number}1.jpg")
    assert raw("images", tmp_path).splits["train"].inputs.shape == (4, 10, 10, 3)
