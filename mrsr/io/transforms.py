"""Linear transforms in the files of ITK and ANTs, through SimpleITK; and of FSL, through fslpy.

In memory, a transform is the 4x4 map from a point of the fixed scan to the same anatomy in the moving one, in
NIfTI's world: mm towards the right, the front and the top.
"""

import io
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np

from mrsr.image.grid import Grid
from mrsr.io import files
from mrsr.utils.errors import InputError, concerning

SUFFIXES = (".tfm", ".txt", ".h5", ".mat")
TO_ITK = np.diag([-1.0, -1.0, 1.0, 1.0])  # its world runs towards the left and the back
MAX_BYTES = 2**20


@dataclass(frozen=True, eq=False)
class Transform:
    """FSL's matrices are in the two scans' own coordinates, so they mean nothing without both grids."""

    matrix: np.ndarray
    fsl: bool = False

    def __post_init__(self) -> None:
        affine = self.matrix.shape == (4, 4) and np.allclose(self.matrix[3], [0, 0, 0, 1])
        if not (affine and np.isfinite(self.matrix).all() and np.linalg.matrix_rank(self.matrix) == 4):
            raise InputError("a transform is an invertible 4x4 matrix whose last row is 0 0 0 1")

    def between(self, fixed: Grid, moving: Grid) -> np.ndarray:
        if not self.fsl:
            return self.matrix
        from fsl.transform import flirt

        return np.linalg.inv(
            flirt.fromFlirt(self.matrix, _for_fsl(moving), _for_fsl(fixed), "world", "world")
        )


def given(transform: Any) -> Transform:
    """From a file's name, or from a matrix."""
    if isinstance(transform, str | Path):
        return read(transform)
    try:
        return Transform(np.array(transform, float))
    except (TypeError, ValueError) as error:
        raise InputError("a transform is a file's name or a 4x4 matrix") from error


def read(source: files.Location) -> Transform:
    """The bytes decide the format, since FSL and ANTs both use .mat."""
    with files.reading(source) as stream:
        content = stream.read(MAX_BYTES)
        if not content.strip():
            raise InputError("it is empty")
        with suppress(ValueError):
            return Transform(np.loadtxt(io.StringIO(content.decode("utf-8-sig"))), fsl=True)
        return Transform(TO_ITK @ _from_itk(content) @ TO_ITK)


def check_target(target: files.Location, layout: str | None) -> None:
    if target != files.PIPE:
        files.check_writable(target)
        if Path(target).suffix not in (SUFFIXES[1::2] if layout == "fsl" else SUFFIXES):
            raise InputError(
                f"{target}: end the name in .tfm, .txt or .h5 for ITK and ANTs, or in .mat for FSL"
            )


def write(
    matrix: np.ndarray, fixed: Grid, moving: Grid, target: files.Location, layout: str | None, force: bool
) -> None:
    """With no `layout`, a name that ends in .mat gets FSL's, and any other ITK's."""
    suffix = Path(target).suffix or SUFFIXES[0]
    if fsl := layout == "fsl" or (layout is None and suffix == ".mat"):
        from fsl.transform import flirt

        rows = flirt.toFlirt(np.linalg.inv(matrix), _for_fsl(moving), _for_fsl(fixed), "world", "world")
        content = "".join(" ".join(f"{value:.9g}" for value in row) + "\n" for row in rows).encode()
    else:
        content = _to_itk(TO_ITK @ matrix @ TO_ITK, suffix)
    if not (force or files.is_stream(target)) and Path(target).exists() and Path(target).stat().st_size:
        with suppress(InputError):
            held = read(target)
            force = held.fsl == fsl and np.allclose(held.between(fixed, moving), matrix, atol=1e-4)
        if not force:
            raise InputError(
                f"{target}: it holds something else; choose another name, or replace it with --force"
            )
    with files.writing(target, binary=False) as stream:
        stream.write(content)


def _for_fsl(grid: Grid) -> Any:
    from fsl.data.image import Nifti

    return Nifti(nib.Nifti1Image(np.broadcast_to(np.uint8(0), grid.shape), grid.affine).header)


def _from_itk(content: bytes) -> np.ndarray:
    import SimpleITK as sitk

    # ITK goes by a file's suffix.
    suffix = ".h5" if content.startswith(b"\x89HDF") else ".tfm" if b"#Insight" in content[:64] else ".mat"
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, f"transform{suffix}")).write_bytes(content)
        try:
            transform = sitk.ReadTransform(str(path)) if suffix != ".mat" or b"Transform" in content else None
        except RuntimeError:
            transform = None
    if transform is None or transform.GetDimension() != 3 or not transform.IsLinear():
        raise InputError("not a linear 3D transform of ITK, ANTs or FSL; warps cannot be applied")
    origin, *ends = (np.array(transform.TransformPoint(point)) for point in np.eye(4, 3, -1).tolist())
    return nib.affines.from_matvec((ends - origin).T, origin)


def _to_itk(matrix: np.ndarray, suffix: str) -> bytes:
    import SimpleITK as sitk

    with tempfile.TemporaryDirectory() as folder, concerning("a temporary file"):
        path = Path(folder, f"transform{suffix}")
        sitk.WriteTransform(
            sitk.AffineTransform(matrix[:3, :3].ravel().tolist(), matrix[:3, 3].tolist()), str(path)
        )
        return path.read_bytes()
