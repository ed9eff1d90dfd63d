import numpy as np
import pytest
from scipy import ndimage

from mrsr.estimation import kind
from mrsr.image.kind import Kind

NOISE = np.random.default_rng(0).normal(size=(72, 80, 84))


def tissue_classes(x):
    return np.digitize(ndimage.gaussian_filter(x, 0.7), [20, 60, 95])


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda x: x, Kind.MAGNITUDE),
        (lambda x: np.round(x / 4), Kind.MAGNITUDE),
        (lambda x: np.round(ndimage.gaussian_filter(x, 5)), Kind.MAGNITUDE),
        (lambda x: ndimage.shift(x, 0.3), Kind.MAGNITUDE),
        (lambda x: ndimage.gaussian_filter(np.float32(x > 90), 1), Kind.MAGNITUDE),
        (lambda x: x + 5 * NOISE, Kind.SIGNED),
        (lambda x: 8 * x - 1000, Kind.SIGNED),
        (lambda x: NOISE, Kind.SIGNED),
        (lambda x: NOISE > 4, Kind.LABELS),
        (lambda x: 255 * (x > 90), Kind.LABELS),
        (lambda x: x.repeat(3, 2), Kind.MAGNITUDE),
        (lambda x: x.repeat(2, 0).repeat(2, 1).repeat(2, 2), Kind.MAGNITUDE),
        (lambda x: np.angle(np.exp(0.05j * x)), Kind.PHASE),
        (lambda x: ndimage.label(NOISE > 3)[0], Kind.LABELS),
        (lambda x: np.round(tissue_classes(x) * 17 / 0.2008) * 0.2008, Kind.LABELS),
        (tissue_classes, Kind.LABELS),
        (lambda x: 1000 * tissue_classes(x)[..., ::5], Kind.LABELS),
        (lambda x: ndimage.zoom(np.arange(512).reshape(8, 8, 8), 5, order=0), Kind.LABELS),
    ],
)
def test_values_alone_tell_the_kind(make, expected, brain):
    data = np.float32(make(brain.data))
    assert kind.decide(data, data[data != 0], 0, None) is expected


def test_a_contrast_phase_is_a_scan(brain):
    assert kind.decide(brain.data, brain.data.ravel(), 0, Kind.PHASE) is Kind.MAGNITUDE


def test_a_name_does_not_make_labels_of_fractions_and_an_intent_code_is_heeded(brain):
    fractions = brain.data / 255
    assert kind.decide(fractions, fractions.ravel(), 0, Kind.LABELS) is Kind.MAGNITUDE
    assert kind.decide(fractions, fractions.ravel(), 3, None) is Kind.SIGNED
    assert kind.decide(brain.data, brain.data.ravel(), 1002, None) is Kind.LABELS


def test_a_sidecars_image_type_names_a_map(tmp_path):
    (tmp_path / "a.json").write_text('{"ImageType": ["DERIVED", "PRIMARY", "DIFFUSION", "ADC"]}')
    assert kind.named(tmp_path / "a.nii") is Kind.MAP


def test_an_echo_of_a_mapping_sequence_is_no_map(tmp_path):
    (tmp_path / "t2_map_e1.json").write_text('{"ImageType": ["ORIGINAL", "PRIMARY", "M", "ND"]}')
    assert kind.named(tmp_path / "t2_map_e1.nii") is None
