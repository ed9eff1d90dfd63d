"""What an image's values mean, which decides how they may be filtered."""

from enum import StrEnum


class Kind(StrEnum):
    MAGNITUDE = "magnitude"  # an ordinary scan
    MAP = "map"  # a fitted quantity, such as T1 or ADC: never negative, but with no Rician bias to remove
    SIGNED = "signed"  # a statistical, difference or field map, whose two signs count alike
    LABELS = "labels"  # a mask or a segmentation
    PHASE = "phase"  # wrapped angles
