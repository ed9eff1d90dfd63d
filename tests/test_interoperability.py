"""mrsr among other tools."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from fsl.data.image import Image
from helpers import FLIPPED, OBLIQUE, load, mrsr, phantom, save
from scipy import ndimage

ROOT = Path(__file__).parents[1]
SCRIPTS = Path(sys.executable).parent


def centre_by_fslpy(path):
    image = Image(str(path))
    return image.getAffine("voxel", "world")[:3] @ [*ndimage.center_of_mass(image.data), 1]


def centre_by_itk(path):
    image = sitk.ReadImage(path)
    return image.TransformContinuousIndexToPhysicalPoint(
        ndimage.center_of_mass(sitk.GetArrayFromImage(image).T)
    )


@pytest.mark.parametrize(
    ("words", "affine"),
    [("infer --voxel 0.7", OBLIQUE), ("downsample --factor 1.3,2,3", FLIPPED), ("denoise", OBLIQUE)],
)
def test_other_readers_find_the_anatomy_where_it_was(words, affine, tmp_path, out):
    scan = save(tmp_path / "in.nii.gz", phantom(), affine @ np.diag([1, 1, 2, 1]))
    mrsr(*words.split(), scan, out)
    for centre in (centre_by_fslpy, centre_by_itk):
        np.testing.assert_allclose(centre(out), centre(scan), atol=0.05)


@pytest.mark.skipif(not shutil.which("niimath"), reason="needs niimath")
def test_niimath_pipes_in_and_out(scan, tmp_path, out):
    def niimath(*words, stdin=None):
        return subprocess.run(["niimath", *words], stdin=stdin, capture_output=True, check=True).stdout

    piped = tmp_path / "piped"
    piped.write_bytes(
        mrsr("downsample", "--factor", 2, "-", "-", stdin=niimath(scan, "-mul", "2", "-")).stdout
    )
    with piped.open("rb") as stream:  # niimath fails unless its input is already there when it starts
        niimath("-", "-div", "2", out, stdin=stream)
    mrsr("downsample", "--factor", 2, scan, tmp_path / "direct.nii")
    np.testing.assert_allclose(load(out), load(tmp_path / "direct.nii"), atol=1e-3)


@pytest.mark.parametrize(
    ("typed", "offered"), [("mrsr den", "denoise"), ("mrsr infer --model spa", "sparse")]
)
def test_the_shell_completes_commands_and_models(typed, offered):
    asked = {"_MRSR_COMPLETE": "bash_complete", "COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    done = subprocess.run([ROOT / "bin/mrsr"], env=os.environ | asked, capture_output=True, text=True)
    assert done.stdout == f"plain,{offered}\n"


def test_a_built_wheel_runs_elsewhere_with_no_home(tmp_path, out):
    scan = save(tmp_path / "in.nii", phantom((16, 18, 10)))
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT / "mrsr", source / "mrsr")
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
    ]
    subprocess.run([*pip, "--no-compile", "--target", site, source], check=True)
    shutil.rmtree(source)
    bare = {"PYTHONPATH": str(site), "HOME": "/nonexistent", "PYTHONDONTWRITEBYTECODE": "1"}
    where = subprocess.check_output(
        [sys.executable, "-c", "import mrsr; print(mrsr.__file__)"], env=bare, cwd="/"
    )
    assert str(site) in where.decode()
    installed = {*site.rglob("*")}
    subprocess.run(
        [
            site / "bin/mrsr",
            "infer",
            "--model",
            "unet",
            "--acquisition",
            "box",
            "--factor",
            "1,1,2",
            scan,
            out,
        ],
        env=bare,
        cwd="/",
        check=True,
    )
    subprocess.run(
        [site / "bin/mrsr", "report", tmp_path, tmp_path / "r.html"], env=bare, cwd="/", check=True
    )
    assert load(out).shape == (16, 18, 20) and {*site.rglob("*")} == installed
    assert {p.name for p in (site / "mrsr/weights").iterdir()} == {
        p.name for p in (ROOT / "mrsr/weights").iterdir()
    }
