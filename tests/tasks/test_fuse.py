import json

import nibabel as nib
import numpy as np
import pytest
import torch
from helpers import image_of, psnr, rician, voxels, world
from scipy import ndimage
from stacks import GRID, INNER, cut, error, rigid, shaken, truth

from mrsr import api

LIKE = image_of(np.zeros(GRID.shape), GRID.affine)


@pytest.fixture(scope="module")
def fuse():
    return api.Fuse(like=LIKE, slice_thickness=4, uncertainty=True)


@pytest.fixture(scope="module")
def stacks():
    coronal = cut(1, tilt=(15, 0, 10), moved=rigid((2, 0, -3), (1, -2, 1)))
    return [cut(2), image_of(voxels(coronal) * 700, coronal.affine), cut(0, moved=rigid(shift=(0, 1.5, 1)))]


@pytest.fixture(scope="module")
def fused(fuse, stacks):
    return [voxels(image) for image in fuse.outputs(stacks)]


@pytest.fixture(scope="module")
def alone(stacks):
    return voxels(api.Infer(like=LIKE, slice_thickness=4)(stacks[0]))


def test_three_stacks_beat_infer_in_the_first_ones_place_and_units(fused, alone):
    assert error(fused[0]) < 0.7 * error(alone)
    assert fused[0][INNER].mean() == pytest.approx(truth()[INNER].mean(), rel=0.005)


def test_the_uncertainty_holds_the_error_and_ranks_it(fused):
    errors, deviation = np.abs(fused[0] - truth())[INNER], fused[1][INNER]
    # This truth has no noise of its own, unlike the scans that the map was fitted to.
    assert np.mean(errors < 1.645 * deviation) > 0.88 > np.mean(errors < 0.8 * deviation)
    assert np.corrcoef(errors.ravel(), deviation.ravel())[0, 1] > 0.2


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_agrees_with_the_cpu_and_with_itself(stacks):
    cuda, again, cpu = (
        voxels(api.Fuse(like=LIKE, slice_thickness=4, runtime=api.Runtime(device))(stacks))
        for device in ("cuda", "cuda", "cpu")
    )
    assert psnr(cuda, cpu) > 50
    assert cuda.tobytes() == again.tobytes()


def test_the_order_after_the_first_changes_no_byte(fuse, stacks, fused):
    assert voxels(fuse([stacks[0], stacks[2], stacks[1]])).tobytes() == fused[0].tobytes()


def test_one_stack_gives_what_infer_gives(fuse, stacks, alone):
    assert voxels(fuse(stacks[:1])).tobytes() == alone.tobytes()


def test_parallel_stacks_half_a_slice_apart_beat_one(fuse, stacks, alone):
    assert error(voxels(fuse([stacks[0], cut(2, shift=(0, 0, 2))]))) < 0.9 * error(alone)


def test_interleaved_stacks_with_gaps_are_not_drawn_onto_each_other(fuse, stacks):
    odd, even = (stacks[0].slicer[:, :, n::2] for n in (0, 1))
    assert error(voxels(fuse([odd, even]))) < 0.7 * error(voxels(fuse([odd])))


@pytest.mark.parametrize(
    ("left", "beyond"), [(0, 14), (0, 2), (0.1, 8)], ids=["defaced", "masked", "saturated"]
)
def test_signal_that_one_stack_lost_does_not_darken_the_image(left, beyond, fuse, stacks, alone):
    clean = cut(0, noise=0)
    _, y, z = np.moveaxis(world(clean.shape, clean.affine), -1, 0)
    gains = np.where(y - z > beyond, left, 1)
    result = voxels(
        fuse([stacks[0], image_of(rician(voxels(clean) * gains, 0.015, 0) * (gains > 0), clean.affine)])
    )
    assert np.abs((result - truth())[INNER].mean(axis=(0, 1))).max() < 0.015
    assert error(result) < error(alone)


def test_strong_shading_does_not_pass_for_another_person(fuse, stacks, alone):
    shaded = cut(1)
    voxels(shaded)[...] *= 10 ** (world(shaded.shape, shaded.affine)[..., 0] / 44)
    assert error(voxels(fuse([stacks[0], shaded]))) < error(alone)


def test_a_very_noisy_stack_is_not_deformed_and_does_no_harm(fuse, stacks, alone):
    fused = fuse([stacks[0], cut(1, noise=0.07)])
    record = json.loads(fused.header.extensions[0].content.rstrip(b"\0"))["mrsr"]
    assert record["stacks"][1]["warp_mm"] == 0
    assert error(voxels(fused)) < error(alone)


def test_slabs_need_overlap_only_the_first_stack(fuse, stacks, alone):
    shifted = cut(2, shift=(0, 0, 2))
    assert error(voxels(fuse([stacks[0], shifted.slicer[:, :, :4], shifted.slicer[:, :, 5:]]))) < error(alone)


def test_slices_that_moved_or_went_dark_still_beat_a_still_stack(fuse, alone):
    stacks = [cut(axis, moved=shaken(GRID.shape[axis] // 4, axis)) for axis in (2, 1, 0)]
    voxels(stacks[0])[..., 5] *= 0.3
    assert error(voxels(fuse(stacks))) < 0.9 * error(alone)


def test_an_artefact_in_one_of_three_stacks_is_outvoted(fuse, stacks):
    spoilt = image_of(voxels(stacks[2]).copy(), stacks[2].affine)
    voxels(spoilt)[np.linalg.norm(world(spoilt.shape, spoilt.affine), axis=-1) < 5] += 0.4
    centre = np.linalg.norm(world(GRID.shape, GRID.affine), axis=-1) < 4
    assert (voxels(fuse([*stacks[:2], spoilt])) - truth())[centre].mean() < 0.4 / 4


@pytest.mark.parametrize("first", [False, True])
def test_wrap_around_in_one_stack_is_not_painted_into_the_anatomy(first, fuse, alone):
    axial, wide = (cut(axis, shape=(68, 48, 40)) for axis in (2, 1))
    folded = image_of(voxels(wide)[11:-11].copy(), wide.slicer[11:-11].affine)
    voxels(folded)[:11] += voxels(wide)[-11:]
    voxels(folded)[-11:] += voxels(wide)[:11]
    assert error(voxels(fuse([folded, axial] if first else [axial, folded]))) < error(alone)


def test_a_tiny_lesion_keeps_more_contrast_than_infer_leaves(fuse):
    points = world(GRID.shape, GRID.affine)
    flat = ndimage.gaussian_gradient_magnitude(truth(), 2)[INNER]
    centre = points[INNER][np.unravel_index(flat.argmin(), flat.shape)]

    def spot(points):
        return 0.1 * np.exp(-np.square(points - centre).sum(axis=-1) / (2 * 1.1**2))

    def sliced(image):
        depths = np.linspace(-0.45, 0.45, 10)[:, None, None, None, None] * image.affine[:3, 2]
        return spot(world(image.shape, image.affine) + depths).mean(axis=0)

    plain = [cut(2), cut(1)]
    marked = [image_of(voxels(image) + sliced(image), image.affine) for image in plain]
    fused, alone = (voxels(fuse(marked[:count])) - voxels(fuse(plain[:count])) for count in (2, 1))
    assert fused[INNER].max() > alone[INNER].max()


def test_a_faint_small_lesion_keeps_its_contrast(fuse):
    def lesion(points):
        return 0.12 * (np.linalg.norm(points - (3, -4, 1), axis=-1) < 2.5)

    def with_lesion(image):
        depths = np.linspace(-0.45, 0.45, 10)[:, None, None, None, None] * image.affine[:3, 2]
        points = world(image.shape, image.affine) + depths
        return image_of(voxels(image) + lesion(points).mean(axis=0), image.affine)

    plain = [cut(2), cut(1), cut(0)]
    change = voxels(fuse([with_lesion(image) for image in plain])) - voxels(fuse(plain))
    assert change[lesion(world(GRID.shape, GRID.affine)) > 0].mean() > 0.65 * 0.12


@pytest.mark.parametrize(("level", "radius"), [(2.5, 2.5), (6, 4)])
def test_a_very_bright_lesion_keeps_its_level_and_its_slices(level, radius, fuse):
    def with_lesion(image):
        depths = np.linspace(-0.45, 0.45, 10)[:, None, None, None, None] * image.affine[:3, 2]
        share = (distance(world(image.shape, image.affine) + depths) < radius).mean(axis=0)
        return image_of(voxels(image) * (1 - share) + level * share, image.affine)

    def distance(points):
        return np.linalg.norm(points - (0.5, 0.5, 1.5), axis=-1)

    result = voxels(fuse([with_lesion(cut(2)), with_lesion(cut(1))]))
    centre = distance(world(GRID.shape, GRID.affine)) < radius / 2
    assert result[centre].mean() == pytest.approx(level, rel=0.08)


def test_the_output_covers_every_stack_with_no_seam_where_one_ends():
    slab, longer = cut(2, shape=(44, 48, 24)), cut(0, shape=(44, 48, 48))
    result = api.Fuse(slice_thickness=4)([slab, image_of(voxels(longer) * 1.3, longer.affine)])
    np.testing.assert_allclose(nib.affines.voxel_sizes(result.affine), 1)
    assert np.abs(np.subtract(result.shape, (44, 48, 48))).max() <= 2
    difference = (voxels(result) - truth(type(GRID)(result.shape, result.affine)))[4:-4, 4:-4, 3:-3]
    assert np.abs(difference.mean(axis=(0, 1))).max() < 0.012
    assert difference.std(axis=(0, 1)).max() < 0.06


def test_the_image_does_not_ring_beyond_a_quiet_slabs_last_slice(fuse, alone):
    result = voxels(fuse([cut(2), cut(1, shape=(44, 16, 40), noise=0.005)]))
    with_slab, without = ((image - truth())[INNER].std(axis=(0, 2)) for image in (result, alone))
    assert (with_slab / without).max() < 1.08


def test_maps_with_random_values_for_air_are_fused(fuse, alone, rng):
    def unmasked(image):
        tissue = np.linalg.norm(world(image.shape, image.affine), axis=-1) < 36
        return image_of(np.where(tissue, voxels(image), rng.uniform(0, 2, image.shape)), image.affine)

    result = voxels(fuse([unmasked(cut(axis, shape=(84, 84, 80))) for axis in (2, 1)]))
    assert error(result) < error(alone)


def test_a_warning_says_that_the_first_stacks_dark_parts_are_filled_in(fuse, stacks, caplog):
    fuse(stacks[::2])
    assert "stand in" not in caplog.text
    first = cut(2)
    voxels(first)[:14] *= 0.2
    fuse([first, stacks[2]])
    assert "stack 1: in places it is far darker" in caplog.text


def test_very_noisy_stacks_still_beat_infer(fuse):
    noisy = [cut(axis, noise=0.2) for axis in (2, 1)]
    assert error(voxels(fuse(noisy))) < error(voxels(api.Infer(like=LIKE, slice_thickness=4)(noisy[0])))


def test_a_background_and_stripping_come_back_as_they_were(fuse):
    def stripped(image):
        inside = np.linalg.norm(world(image.shape, image.affine), axis=-1) < 17
        return image_of(np.where(inside, voxels(image) * 500, -1024), image.affine)

    result, radius = (
        voxels(fuse([stripped(cut(2)), stripped(cut(1))])),
        np.linalg.norm(world(GRID.shape, GRID.affine), axis=-1),
    )
    assert (result[radius > 22] == -1024).all()
    assert np.abs(result / 500 - truth())[radius < 12].mean() < 0.03


def test_stacks_masked_beforehand_keep_their_values_and_size_at_the_cut(fuse):
    def masked(image):
        inside = np.linalg.norm(world(image.shape, image.affine), axis=-1) < 17
        return image_of(inside * (voxels(image) + 1), image.affine)

    result = voxels(fuse([masked(cut(2)), masked(cut(1, moved=rigid(shift=(1, 0, 0))))]))
    radius = np.linalg.norm(world(GRID.shape, GRID.affine), axis=-1)
    assert np.abs(result - 1 - truth())[(result > 0) & (radius > 15)].mean() < 0.04
    assert np.count_nonzero(result) == pytest.approx(np.count_nonzero(radius < 17), rel=0.12)


def test_signed_stacks_that_cover_different_anatomy_get_one_sign_and_one_zero(fuse):
    first, other = cut(2), cut(1, shift=(14, -10, -10))
    result = fuse(
        [image_of(voxels(first) - 0.6, first.affine), image_of(2 * voxels(other) - 1, other.affine)]
    )
    assert error(voxels(result) + 0.6) < 0.02


def test_what_no_stack_covers_is_air_in_a_z_scored_scan():
    def scored(image):
        head = np.linalg.norm(world(image.shape, image.affine), axis=-1) < 17
        return image_of(rician(voxels(image) * head, 0.01, 0) * 4 - 1, image.affine)

    result = voxels(api.Fuse(slice_thickness=4)([scored(cut(2)), scored(cut(1, shift=(8, 0, 8)))]))
    assert result[0, 20, -1] == pytest.approx(-1, abs=0.1)


def test_an_oblong_field_of_view_padded_to_a_square_is_fused_as_if_cropped(fuse):
    padded = cut(1)
    voxels(padded)[:9] = voxels(padded)[-9:] = 0
    result = voxels(fuse([cut(2), padded]))
    np.testing.assert_allclose(result, voxels(fuse([cut(2), padded.slicer[9:-9]])), atol=0.02)


@pytest.mark.parametrize("place", [0, 2])
def test_a_stranger_is_named_and_not_a_stack_that_was_compared_with_it(fuse, place):
    given = [cut(2), cut(2, shift=(0, 0, 1))]
    given.insert(place, cut(1, moved=rigid((70, 40, 90), (15, -20, 10))))
    with pytest.raises(api.InputError, match=f"^stack {place + 1}: it does not match"):
        fuse(given)


def moved_away(image):
    return image_of(voxels(image), rigid(shift=(300, 0, 0)) @ image.affine)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (moved_away, "too little anatomy"),
        (lambda _: cut(0, moved=rigid((70, 40, 90), (15, -20, 10))), "does not match"),
        (lambda image: image_of(1.3 - voxels(image), image.affine), "does not match"),
        (lambda _: cut(2), "same scan as stack 1"),
        (lambda image: image_of(0 * voxels(image), image.affine), "blank"),
        (lambda image: image_of(voxels(image) > 0.6, image.affine), "labels"),
        (lambda image: image.slicer[:, :, :1], "needs 3 slices"),
        (lambda image: image_of(np.stack([voxels(image)] * 2, -1), image.affine), "series"),
    ],
)
def test_a_stack_that_cannot_be_fused_is_refused_by_name(fuse, stacks, spoil, reason):
    with pytest.raises(api.InputError, match=f"^stack 2: .*{reason}"):
        fuse([stacks[0], spoil(stacks[2]), stacks[1]])


def test_bad_masks_grids_and_limits_are_refused(fuse, stacks):
    with pytest.raises(api.InputError, match="one for each stack"):
        fuse(stacks, [LIKE, LIKE])
    with pytest.raises(api.InputError, match="stack 1: its mask is empty"):
        fuse(stacks, LIKE)
    with pytest.raises(api.InputError, match="wholly outside"):
        api.Fuse(like=moved_away(LIKE))(stacks)
    with pytest.raises(api.InputError, match="allow more memory"):
        api.Fuse(voxel=0.1, runtime=api.Runtime(max_memory=2**31))(stacks)
