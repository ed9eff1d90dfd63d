import csv

import nibabel as nib
from helpers import image_of, mrsr, phantom, refusal, save

from mrsr import api


def test_a_model_with_nothing_to_perturb_names_what_works(scan, out):
    assert "predicted or flips" in refusal(
        "uncertainty", "--model", "wiener", "--method", "dropout", scan, out
    )
    flips = "uncertainty", "--model", "spline", "--method", "flips", "--factor", 2
    assert b"says nothing" in mrsr(*flips, scan, out).stderr


def test_a_cohort_is_ranked_even_when_resumed(tmp_path):
    for factor in (2, 4):
        nib.save(api.Downsample(factor=factor)(image_of(phantom())), tmp_path / f"f{factor}.nii")
    words = ["uncertainty", "--skip-existing", "--report", "-", "--out-dir", tmp_path / "sd"]
    mrsr(*words, tmp_path / "f2.nii")
    done = mrsr(*words, tmp_path / "f2.nii", tmp_path / "f4.nii")
    first, second = csv.DictReader(done.stdout.decode().splitlines())
    assert 0 < float(first["sd_percent"]) < float(second["sd_percent"])


def test_outputs_never_share_a_name(scan, out, tmp_path):
    mrsr("uncertainty", "--mean", out, scan, out, status=2)
    mrsr("uncertainty", "--report", scan, save(tmp_path / scan.name, phantom()), out, status=2)


def test_a_report_with_no_name_never_replaces_a_scan(scan, scans, tmp_path):
    before = scan.read_bytes()
    done = mrsr("uncertainty", "--out-dir", tmp_path / "out", "--report", scan, scans, status=2)
    assert b"a scan's name" in done.stderr and scan.read_bytes() == before
