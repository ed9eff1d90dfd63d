"""What a file's name says of its image, as BIDS, dcm2niix, FSL, FreeSurfer, SPM and AFNI name them."""

import re
from pathlib import Path

from mrsr.image.kind import Kind
from mrsr.io import bids, files

START = r"(?:^|[_+. -])"
# What dcm2niix appends: an echo, coil, instance or trigger time; a letter against a clash; a resampling.
POSTFIXES = r"(?:_(?:[eci]?\d+[a-z]?|t\d\d+|(?:eq|tilt|crop)_\d+))*"
# What people append to a mask: a number, a side, or what was done to it.
QUALIFIERS = r"(?:[_.-]?\d+|[_.-](?:[lr]h?|left|right|bin|dil|dilated|ero|eroded|edit|edited|manual|final))*"
# And to a map.
PROCESSED = r"(?:[_.-](?:masked|brain|bet|stripped|reg|coreg|\d+mm))*"

# Dixon's images and the phases of a contrast injection are magnitudes, and so is FreeSurfer's stripped scan.
LOOKALIKES = (
    rf"{START}(in|out|out.?of|opp|opposed|art|arterial|venous|portal|delay(ed)?|early|late"
    rf"|dce|dyn(amic)?|cine|cardiac|hepatobiliary|nephrographic)[_ -]phase\d*"
    rf"{POSTFIXES}$|{START}(no|un)_?mask$"
)
FREESURFER_SCANS = ("brainmask.mgz", "wm.seg.mgz")
FIELD_MAPS = (
    rf"{START}(fieldmaphz{POSTFIXES}|(field_?map|fmap)_?(hz|rads?)|field_?map|b0_?map|unwrapped_phase)$"
)
FRACTIONS = rf"{START}(probseg|(pve|prob)_\d+)$"
# dcm2niix's `_phMag` holds phase and magnitude in one series.
PHASES = rf"_part-phase_|{START}(ph(mag)?[a-h]?|phase(_?diff|_?map|1|2)?){POSTFIXES}$"
# A lower-case `_roi` after another word is usually a scan that fslroi cropped.
LABELS = (
    rf"{START}([a-z]*masks?|(a|d|pve|synth|first|orig)?seg|segmentation|label(s|_?map)?|parc(ellation)?"
    rf"|ribbon|mixeltype|(?-i:ROIs?)|(lesion|tumou?r)_roi){QUALIFIERS}$"
    rf"|^rois?{QUALIFIERS}$|^(aseg|aparc)[.+]|{START}(wmparc|aparc|aseg)($|[.+])"
)
SIGNED_MAPS = (
    rf"_part-(real|imag)_|{START}((real|imaginary){POSTFIXES}|statmap|[tz]_?map|([tz]stat|cope)\d*)$"
    r"|^[a-z]?(spmt|con|beta)_\d{4}$"
)
# The shortest take no number after them, since `fa_20` is a flip angle; and `spine_L1` is no eigenvalue.
QUANTITIES = (
    rf"{START}(([tr][12](_?(star|s|rho))?|pd|[ms]0|mtr|mtv|mwf|adc|fa|[tr]?b1|dwi)_?map|[de]?adc|mtr|mtsat"
    rf"|r?cb[fv]|ktrans|perfusion_calib|icvf|odi|pdff|unit1|(uni|t1)_images|uni|diff_fa)"
    rf"{POSTFIXES}{PROCESSED}$|(^|_)(fa|md|rd|mk|dti_(ad|l[123])){PROCESSED}$|apparent_diffusion_coeff"
)
ASL = r"(?<![a-z])(p?c|p|vs)?asl(?![a-z])"
# FSL's images of directions, by their number of volumes.
DIRECTIONS = {3: rf"{START}(V[123]|dyads\d)(_|$)", 6: rf"{START}tensor(_|$)"}
# The first that fits decides.
KINDS = {
    LOOKALIKES: None,
    FIELD_MAPS: Kind.SIGNED,
    FRACTIONS: Kind.SIGNED,
    PHASES: Kind.PHASE,
    LABELS: Kind.LABELS,
    SIGNED_MAPS: Kind.SIGNED,
    QUANTITIES: Kind.MAP,
}


def kind(path: files.Location) -> Kind | None:
    """None where the name does not tell."""
    pattern = _pattern(path)
    return KINDS[pattern] if pattern else None


def is_ancillary(path: files.Location) -> bool:
    """Whether it is a mask, a segmentation, a phase image or a field map: kept beside scans, but not one."""
    return _pattern(path) in (FIELD_MAPS, FRACTIONS, PHASES, LABELS)


def is_asl(path: files.Location) -> bool:
    return bool(re.search(ASL, files.stem(path), re.IGNORECASE))


def holds_directions(path: files.Location, volumes: int) -> bool:
    """Whether its volumes are the components of vectors or tensors along the image's own axes."""
    return volumes in DIRECTIONS and bool(re.search(DIRECTIONS[volumes], files.stem(path)))


def _pattern(path: files.Location) -> str | None:
    stem = re.sub(r"\+(orig|acpc|tlrc)$", "", files.stem(path))
    if Path(path).name in FREESURFER_SCANS:
        return None
    if bids.is_name(stem) and stem.endswith("_roi"):
        return LABELS
    return next((pattern for pattern in KINDS if re.search(pattern, stem, re.IGNORECASE)), None)
