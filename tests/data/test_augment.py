import jax
import numpy as np

from sacnn.config import from_settings
from sacnn.data.augment import move_pixels, recolour, rotate, warp

IMAGE = np.arange(1.0, 41).reshape(4, 5, 2)


def outcomes(**settings):
    config = from_settings({f"augment.{key}": value for key, value in settings.items()}).augment
    images = jax.numpy.tile(IMAGE, (400, 1, 1, 1))
    return {
        tuple(image.ravel()) for image in np.asarray(move_pixels(jax.random.key(0), images, config))
    }


def test_by_default_nothing_changes():
    assert outcomes() == {tuple(IMAGE.ravel())}


def test_shifts_and_flips_are_the_crops_of_the_mirrored_image():
    padded = np.pad(IMAGE, ((1, 1), (1, 1), (0, 0)), "symmetric")
    crops = [padded[top : top + 4, left : left + 5] for top, left in np.ndindex(3, 3)]
    assert outcomes(shift=1) == {tuple(crop.ravel()) for crop in crops}
    mirrored = [crop[:, ::-1] for crop in crops]
    assert outcomes(shift=1, flip=True) == {tuple(crop.ravel()) for crop in crops + mirrored}


def test_cutout_blanks_one_square_centred_anywhere():
    expected = set()
    for row, column in np.ndindex(4, 5):
        image = IMAGE.copy()
        image[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2] = 0
        expected.add(tuple(image.ravel()))
    assert outcomes(cutout=3) == expected


def test_a_turn_is_rigid_bounded_and_leaves_unseen_joints_unseen():
    pose = np.array([[0, 1, 0, 1], [0, 0, 2, 1], [0, 0, 0, 0]], np.float32)
    turned = rotate(jax.random.key(0), jax.numpy.tile(pose, (200, 1, 1, 1)), 30)[:, 0]
    np.testing.assert_allclose(turned @ turned.mT, np.tile(pose @ pose.T, (200, 1, 1)), atol=1e-5)
    tilt, swing = np.degrees(np.arccos([turned[:, 0, 1], turned[:, 1, 2] / 2])).max(1)
    assert 8 < tilt < 15 and 25 < swing < 35


def test_a_warp_turns_and_stretches_within_its_bounds():
    # Each pixel holds its own offset from the centre, so the result shows where it was read.
    ramps = jax.numpy.tile(np.moveaxis(np.indices((9, 11)), 0, -1) - [4, 5], (300, 1, 1, 1))
    down, right = warp(jax.random.key(0), ramps, 30, 0)[:, 4, 7].T
    np.testing.assert_allclose(np.hypot(down, right), 2, rtol=1e-5)
    assert 28 < np.degrees(abs(np.arctan2(down, right))).max() <= 30
    stretched = warp(jax.random.key(0), ramps, 0, 0.25)[:, 6, 7]
    np.testing.assert_allclose([stretched.min(), stretched.max()], [1.5, 2.5], atol=0.02)


def test_recolouring_treats_the_pixels_of_an_image_alike():
    flat = jax.numpy.ones((50, 2, 2, 3)) * np.array([[[[1, 0, -1]]]])
    changed = np.asarray(recolour(jax.random.key(0), flat, 0.5))
    assert not np.ptp(changed, axis=(1, 2)).any()
    assert changed.std(0).min() > 0.2
    np.testing.assert_allclose(recolour(jax.random.key(0), flat, 0), flat)
