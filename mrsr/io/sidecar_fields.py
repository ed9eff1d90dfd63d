"""Which of a sidecar's fields still hold once its scan is on another grid."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mrsr.image.grid import TOLERANCE, Grid

AXES = "ijk"
DIRECTIONS = [axis + sign for axis in AXES for sign in ("", "-")]
# BIDS's and dcm2niix's fields that hold on any grid. Only these are copied, so no name, date or place is.
ACQUISITION = """
    Manufacturer ManufacturersModelName MagneticFieldStrength ImagingFrequency ReceiveCoilName
    ReceiveCoilActiveElements NumberReceiveCoilActiveElements CoilCombinationMethod MatrixCoilMode
    GradientSetType NonlinearGradientCorrection BodyPart Modality Units SkullStripped SpatialReference Type
    PulseSequenceType ScanningSequence SequenceVariant ScanOptions SequenceName ContrastBolusIngredient
    NegativeContrast WaterSuppression WaterSuppressionTechnique B0ShimmingTechnique B1ShimmingTechnique
    RepetitionTime RepetitionTimeExcitation RepetitionTimePreparation EchoTime EchoTime1 EchoTime2 EchoNumber
    EchoTrainLength InversionTime MixingTime FlipAngle DwellTime PixelBandwidth NumberShots
    ParallelReductionFactorInPlane ParallelReductionFactorOutOfPlane ParallelAcquisitionTechnique
    MultibandAccelerationFactor PartialFourier PartialFourierDirection B0FieldIdentifier B0FieldSource
    SpoilingState SpoilingType SpoilingRFPhaseIncrement SpoilingGradientMoment SpoilingGradientDuration
    MTState MTOffsetFrequency MTPulseBandwidth MTNumberOfPulses MTPulseShape MTPulseDuration
    MultipartID BigDelta SmallDelta DiffusionScheme
    TaskName TaskDescription Instructions CogAtlasID CogPOID VolumeTiming DelayTime DelayAfterTrigger
    AcquisitionDuration FrameAcquisitionDuration SliceTimingCorrected StartTime
    NumberOfVolumesDiscardedByScanner NumberOfVolumesDiscardedByUser
    ArterialSpinLabelingType PostLabelingDelay M0Type M0Estimate TotalAcquiredPairs AcquisitionVoxelSize
    BackgroundSuppression BackgroundSuppressionNumberPulses BackgroundSuppressionPulseTime LookLocker
    VascularCrushing VascularCrushingVENC LabelingOrientation LabelingDistance LabelingEfficiency
    LabelingDuration LabelingPulseAverageGradient LabelingPulseMaximumGradient LabelingPulseAverageB1
    LabelingPulseDuration LabelingPulseFlipAngle LabelingPulseInterval LabelingSlabThickness
    PCASLType CASLType PASLType BolusCutOffFlag BolusCutOffDelayTime BolusCutOffTechnique
""".split()  # noqa: SIM905
READOUT = "TotalReadoutTime"
OF_PHASE_SAMPLING = ("EffectiveEchoSpacing", "ReconMatrixPE")
OF_SLICES = ("MRAcquisitionType", "SliceThickness", "SpacingBetweenSlices")
OF_AXES = ("PhaseEncodingDirection", "SliceTiming", "SliceEncodingDirection")
OF_GRID = (READOUT, *OF_PHASE_SAMPLING, *OF_SLICES, *OF_AXES)

Fields = dict[str, Any]


def carried(found: Mapping[str, Any], source: Grid, target: Grid, perfusion: bool = False) -> Fields:
    """The fields for a scan taken from `source` to `target`, with directions named by the new axes.

    `perfusion` is for arterial spin labelling, which cannot be quantified without each slice's time.
    """
    fields = _only(found, *ACQUISITION)
    if target.matches(source):
        return fields | _only(found, *OF_GRID)
    fields |= _readout(found, source, target)
    return fields | _phase_encoding(found, source, target) | _slices(found, source, target, perfusion)


def _only(found: Mapping[str, Any], *keys: str) -> Fields:
    return {key: found[key] for key in keys if key in found}


def _readout(found: Mapping[str, Any], source: Grid, target: Grid) -> Fields:
    """The effective readout time is the shift in voxels for each hertz, so it grows as the voxels shrink."""
    time, direction = found.get(READOUT), found.get("PhaseEncodingDirection")
    axes = [AXES.index(direction[0])] if direction in DIRECTIONS else sorted({0, 1, 2} - {source.slice_axis})
    # How many of the target's voxels a shift of one of the source's spans, along each axis that it may take.
    spans = np.linalg.norm(source.indices_in(target)[:3, axes], axis=0)
    if not isinstance(time, int | float) or np.ptp(spans) > TOLERANCE * spans.max():
        return {}
    return {READOUT: float(f"{time * spans.mean():.6g}")}


def _phase_encoding(found: Mapping[str, Any], source: Grid, target: Grid) -> Fields:
    direction = found.get("PhaseEncodingDirection")
    if direction not in DIRECTIONS or not (planes := target.planes_across(source, AXES.index(direction[0]))):
        return {}
    axis, lines = planes
    kept = _only(found, *OF_PHASE_SAMPLING) if lines.is_selection and lines.count == lines.length else {}
    return kept | {"PhaseEncodingDirection": AXES[axis] + "-" * (direction.endswith("-") != (lines.step < 0))}


def _slices(found: Mapping[str, Any], source: Grid, target: Grid, perfusion: bool) -> Fields:
    times, direction = found.get("SliceTiming"), found.get("SliceEncodingDirection")
    if direction not in DIRECTIONS:
        direction = AXES[2 if times else source.slice_axis]
    axis = AXES.index(direction[0])
    planes = target.planes_across(source, axis)
    whole = planes is not None and planes[1].is_selection
    fields = _only(found, *OF_SLICES) if whole else _only(found, "MRAcquisitionType") if perfusion else {}
    if not isinstance(times, list) or not all(isinstance(time, int | float) for time in times):
        return fields
    if whole or perfusion:
        own, nearest = _nearest_slices(source, target, axis)
        if len(times) == source.shape[axis]:
            ordered = times[::-1] if direction.endswith("-") else times
            fields |= {"SliceTiming": [ordered[n] for n in nearest], "SliceEncodingDirection": AXES[own]}
    elif "VolumeTiming" in found and "AcquisitionDuration" not in found and len(set(times)) > 1:
        # Sparse sampling must then say how long a volume takes.
        duration = round(max(times) + float(np.diff(sorted(set(times))).min()), 6)
        fields["FrameAcquisitionDuration"] = found.get("FrameAcquisitionDuration", duration)
    return fields


def _nearest_slices(source: Grid, target: Grid, axis: int) -> tuple[int, list[int]]:
    """The target's axis that best crosses the source's slices, and the slice nearest each of its planes."""
    row = target.indices_in(source)[axis]
    own = int(np.argmax(np.abs(row[:3]) / target.voxel))
    centre = np.subtract(target.shape, 1) / 2
    positions = row @ [*centre, 1] + row[own] * (np.arange(target.shape[own]) - centre[own])
    return own, np.clip(positions.round(), 0, source.shape[axis] - 1).astype(int).tolist()
