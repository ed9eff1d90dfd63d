"""What a user would write with another library: python peers.py NAME ARGUMENT...

Each function imports only its own library, since start-up is part of its time.
"""

import sys


def fslpy(source, target):
    import numpy as np
    from fsl.data.image import Image
    from fsl.utils.image.resample import resample

    image = Image(source)
    data, affine = resample(image, [n // 2 for n in image.shape], dtype=np.float32, origin="corner")
    Image(data, xform=affine).save(target)


def scipy(source, like, target):
    import nibabel as nib
    from nibabel.processing import resample_from_to

    resample_from_to(nib.load(source), nib.load(like), mode="nearest").to_filename(target)


def simpleitk(source, like, target):
    import SimpleITK as sitk

    grid = sitk.ImageFileReader()
    grid.SetFileName(like)
    grid.ReadImageInformation()
    place = grid.GetOrigin(), grid.GetSpacing(), grid.GetDirection()
    image = sitk.Resample(sitk.ReadImage(source), grid.GetSize(), sitk.Transform(), sitk.sitkBSpline, *place)
    sitk.WriteImage(image, target)


def skimage(reference, estimate):
    import nibabel as nib
    import numpy as np
    from skimage import metrics

    a, b = (nib.load(path).get_fdata(dtype=np.float32) for path in (reference, estimate))
    print(metrics.peak_signal_noise_ratio(a, b, data_range=np.ptp(a)))
    print(metrics.structural_similarity(a, b, data_range=np.ptp(a)))


def _filter(source, target, function):
    import nibabel as nib

    image = nib.load(source)
    nib.Nifti1Image(function(image.get_fdata(dtype="f4")).astype("f4"), image.affine).to_filename(target)


def bm4d(source, sigma, target):
    """Told the true sigma, and with the Rician bias removed afterwards."""
    from bm4d import bm4d

    _filter(source, target, lambda x: (bm4d(x, float(sigma)) ** 2 - float(sigma) ** 2).clip(0) ** 0.5)


def dipy(source, sigma, target, method="blockwise"):
    """Told the true sigma. Blockwise is DIPY's default."""
    from dipy.denoise.nlmeans import nlmeans

    _filter(source, target, lambda x: nlmeans(x, float(sigma), rician=True, num_threads=-1, method=method))


def dipy_classic(*arguments):
    dipy(*arguments, method="classic")


def ants(source, _sigma, target):
    import ants

    ants.image_write(ants.denoise_image(ants.image_read(source), noise_model="Rician"), target)


def nibabel():
    import nibabel  # noqa: F401


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
