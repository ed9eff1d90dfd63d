"""Phantoms, and the real command."""

import csv
import io
import sys
from pathlib import Path

import forked
import nibabel as nib
import numpy as np
from scipy.spatial.transform import Rotation

COLIN = Path(__file__).parent / "data" / "colin27.nii.gz"
MRSR = [sys.executable, "-m", "mrsr"]

STRAIGHT = np.diag([1.0, 1.0, 1.0, 1.0])
FLIPPED = np.array([[0, 0, -1.0, 20], [1.0, 0, 0, -7], [0, -1.0, 0, 11], [0, 0, 0, 1]])
OBLIQUE = nib.affines.from_matvec(
    Rotation.from_euler("xyz", [20, -12, 31], degrees=True).as_matrix(), [4, -9, 2]
)
SHEARED = OBLIQUE @ np.array([[1, 0.15, 0, 0], [0, 1, 0, 0], [0, 0, 1.2, 0], [0, 0, 0, 1]])
AFFINES = {"straight": STRAIGHT, "flipped": FLIPPED, "oblique": OBLIQUE, "sheared": SHEARED}


def mrsr(*arguments, stdin=b"", status=0):
    done = forked.run(list(map(str, arguments)), stdin)
    assert done.returncode == status, done.stderr.decode()
    assert b"Traceback" not in done.stderr
    return done


def refusal(*arguments, stdin=b""):
    """Run a command that must refuse its input; return the one line that says why."""
    done = mrsr(*arguments, "--quiet", stdin=stdin, status=1)
    assert done.stdout == b""
    (line,) = done.stderr.decode().splitlines()
    return line


def rows(done):
    return list(csv.DictReader(io.StringIO(done.stdout.decode())))


def save(path, data, affine=STRAIGHT):
    nib.save(nib.Nifti1Image(data, affine), path)
    return path


def load(path):
    return nib.load(path).get_fdata(dtype=np.float32)


def world(shape, affine):
    """The position of every voxel, as (x, y, z, 3)."""
    return nib.affines.apply_affine(affine, np.moveaxis(np.indices(shape), 0, -1))


def phantom(shape=(30, 34, 38), seed=0):
    """Ellipsoids of several brightnesses in a head, in air."""
    rng = np.random.default_rng(seed)
    at = np.stack(np.meshgrid(*(np.linspace(-1, 1, n) for n in shape), indexing="ij"), -1)

    def inside(centre, radii):
        return np.clip(
            (1 - np.linalg.norm((at - centre) / radii, axis=-1)) * np.mean(radii * np.array(shape)) / 2, 0, 1
        )

    data = np.full(shape, 400.0)
    for _ in range(14):
        data += (rng.uniform(150, 900) - data) * inside(rng.uniform(-0.6, 0.6, 3), rng.uniform(0.12, 0.4, 3))
    return (data * inside(0, np.full(3, 0.88))).astype(np.float32)


def psnr(estimate, truth):
    return 10 * np.log10(np.ptp(truth) ** 2 / np.mean((estimate - truth) ** 2))


def rician(data, sigma, seed=0):
    real, imaginary = np.random.default_rng(seed).normal(size=(2, *data.shape)) * sigma
    return np.hypot(data + real, imaginary).astype(np.float32)


def image_of(data, affine=STRAIGHT):
    return nib.Nifti1Image(np.asarray(data, np.float32), affine)


def voxels(image):
    return np.asarray(image.dataobj)


# Five subjects' scores under two methods.
SCORES_A, SCORES_B = [28.5, 30.4, 32.6, 34.5, 36.5], [28, 30, 32, 34, 36]


def score_table(columns, header="subject,method,psnr", tag=""):
    lines = [
        f"s{i},{method},{tag}{value}" for method, values in columns.items() for i, value in enumerate(values)
    ]
    return "\n".join([header, *lines, ""])


def put_scan(path, seed=0, affine=None, frames=0, **beside):
    """A tiny scan of 2 mm voxels, or a series. Keywords give the ending and text of files beside it."""
    path, data = Path(path), phantom((8, 9, 10), seed)
    path.parent.mkdir(parents=True, exist_ok=True)
    affine = np.diag([2, 2, 2, 1]) if affine is None else affine
    for ending, text in beside.items():
        path.with_suffix(f".{ending}").write_text(text)
    return save(path, np.stack([data] * frames, -1) if frames else data, affine)


def held_under(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


def other_contrast(t1):
    """Something like a T2 of the same head: fluid bright, white matter dark, and air still black."""
    return np.float32(np.interp(t1, [0, 8, 30, 85, 115, 255], [0, 0, 200, 120, 70, 160]))


def rigid(degrees, millimetres):
    return nib.affines.from_matvec(Rotation.from_rotvec(degrees, degrees=True).as_matrix(), millimetres)
