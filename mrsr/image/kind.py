"""What an image's values mean, which decides how they may be filtered."""

from enum import StrEnum


class Kind(StrEnum):
    MAGNITUDE = "magnitude"  # an ordinary scan
    SIGNED = "signed"  # a statistical, difference or quantitative map, whose two signs count alike
    LABELS = "labels"  # a mask or a segmentation
    PHASE = "phase"  # wrapped angles
