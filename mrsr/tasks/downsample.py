"""A coarse, noisy scan made from a fine one."""

from dataclasses import replace

import numpy as np

from mrsr.estimation import acquisition
from mrsr.estimation.acquisition import Overrides
from mrsr.estimation.content import Content
from mrsr.image import labels
from mrsr.image.acquisition import Profile
from mrsr.image.grid import TOLERANCE, Grid
from mrsr.image.intensity import Scale
from mrsr.image.kind import Kind
from mrsr.image.provenance import Provenance, RecordedAcquisition
from mrsr.image.volume import Volume
from mrsr.physics import noise
from mrsr.physics.operators import SeparableOperator
from mrsr.utils.errors import InputError


def scan(
    volume: Volume,
    coarse: Grid,
    kind: str = "fsl",
    thickness: float | None = None,
    percent: float = 0.0,
    model: str | None = None,
    seed: int = 0,
    width: float = 1.0,
    overrides: Overrides | None = None,
) -> Volume:
    """Scan `volume` on `coarse`, and record how.

    `thickness` is the slices' in mm, and `width` any other slice profile's in coarse voxels. `percent`
    is the noise's standard deviation relative to bright tissue. Its `model` is Rician unless the volume
    has negative values, which no magnitude image has.
    """
    factors = coarse.voxel / volume.grid.voxel
    if factors.min() < 1 - TOLERANCE:
        raise InputError(f"it has {volume.grid}, and {coarse} are finer; use `mrsr infer` to upsample")
    overrides = overrides or Overrides()
    content = Content.from_volume(volume, overrides.kind, overrides.named_kind)
    if percent and content.kind is Kind.LABELS and not (overrides.kind or overrides.named_kind):
        content = Content.from_volume(
            volume, Kind.MAGNITUDE
        )  # flat regions that are to get noise are a phantom
    content.check_intensities(labels_too=bool(percent))
    if content.kind is Kind.LABELS:
        return labels.onto(volume, coarse, Provenance("downsample", kind=content.kind))
    # Zeros are air, which a scanner blurs and adds noise to. Any other background is padding.
    padded = content.background != 0
    volume = content.continued(content.standard()) if padded else volume
    changed = factors > 1 + 1e-6
    profiles: tuple[Profile, ...] = (Profile(kind, width),) * 3
    if thickness is not None:
        axis = coarse.slice_axis
        if not changed[axis]:
            raise InputError("the slices stay as they are, so --slice-thickness has nothing to set")
        profiles = acquisition.with_thickness(profiles, coarse, axis, thickness)
    operator = SeparableOperator(volume.grid, coarse, [replace(profile, wraps=False) for profile in profiles])
    magnitude = content.kind is not Kind.SIGNED and volume.data.min() >= 0
    sigma = percent / 100 * Scale.from_data(volume.data).bright if percent else 0.0
    rng = np.random.default_rng(seed)

    def acquire(image: np.ndarray) -> np.ndarray:
        data = operator.forward(image)
        data = np.abs(data) if magnitude else data
        return (
            noise.add(data, sigma, model or ("rician" if magnitude else "gaussian"), rng) if sigma else data
        )

    earlier = acquisition.recorded(volume).profiles
    noted = [new if differs else old for new, old, differs in zip(profiles, earlier, changed, strict=True)]
    provenance = Provenance(
        "downsample", acquisition=RecordedAcquisition(tuple(noted), sigma), kind=content.kind
    )
    result = volume.map(acquire, coarse, provenance)
    return content.restored(result) if padded else result
