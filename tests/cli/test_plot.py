import re

import pytest
from helpers import mrsr, refusal

ODD = r"_$\oops$ <b>"
SCORES = "subject,method,factor,ssim\n" + "".join(
    f"s{s},{method},{f},{1 - f / 20 - s * spread}\n"
    for s in range(4)
    for f in (2, 3)
    for method, spread in ((ODD, 0.01), ("flat", 0))
)


@pytest.mark.parametrize("words", [["violin", "--by", "factor"], ["factors"]])
def test_labels_stay_text(words, tmp_path):
    mrsr("plot", *words, "-", tmp_path / "a.svg", stdin=SCORES.encode())
    assert r"_$\oops$ &lt;b&gt;" in (tmp_path / "a.svg").read_text()


def test_a_training_log_is_drawn_under_its_label(tmp_path):
    log = b"step,train_loss,val_loss,val_gain_db\n0,,2,0\n5,1,1,3\n"
    mrsr("plot", "training", "--label", ODD, "-", tmp_path / "a.svg", stdin=log)
    assert r"_$\oops$ &lt;b&gt;" in (tmp_path / "a.svg").read_text()


def test_a_forgotten_output_does_not_overwrite_a_scan(scan):
    before = scan.read_bytes()
    assert "last argument" in refusal("plot", "slices", scan, scan)
    assert scan.read_bytes() == before


def test_slices_take_a_reference_a_map_and_a_point(scan, tmp_path):
    words = ["plot", "slices", "--plane", "axial", "--reference", scan, "--uncertainty", scan]
    mrsr(*words, scan, tmp_path / "a.svg")
    texts = re.findall(">([^<>]+)</text>", (tmp_path / "a.svg").read_text())
    assert [texts.count(text) for text in ("|difference|", "uncertainty", "L", "P")] == [1, 1, 1, 0]
    assert "0,0,500 mm is outside" in refusal(*words, "--at", "0,0,500", scan, tmp_path / "b.svg")
