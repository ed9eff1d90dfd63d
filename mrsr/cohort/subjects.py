"""Whose a scan is, and of what contrast, by its path or its row in a table."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import Path

from scipy.cluster.hierarchy import DisjointSet

from mrsr.io import files

# Parts of a path that say nothing about whose scan it is.
CONTRAST = re.compile(r"(?<![a-z0-9])(t[12]w?|pdw?|flair|mprage)(?![a-z0-9])", re.IGNORECASE)
VISIT = re.compile(
    r"^anat$|^ses-.*|(?<![a-z0-9])(ses-[a-z0-9]+|(ses|session|visit|run|echo)[-_]?\d+)(?![a-z0-9])",
    re.IGNORECASE,
)
# A column's name in lower case with only its letters, from the surest sign of a person to the least sure.
PERSON = "(subject|subj|sub|participant|patient|pat|person|individual|animal)"
COLUMNS = ("subject", f"({PERSON}|case|pt)(id|no|nr|number|code|label|name)|[pre]id|mrn", f"{PERSON}s?")


def from_name(path: Path) -> tuple[str, str]:
    """The subject and contrast in a BIDS or IXI path. Each is empty if it does not tell."""
    name = files.stem(path)
    if match := re.match(r"(sub-[^_]+)_(?:.*_)?(.+)", name) or re.match(r"(IXI\d+)-(?:.*-)?(.+)", name):
        return match[1], match[2]
    return next((folder for folder in path.parent.parts if folder.startswith("sub-")), ""), ""


def from_row(row: Mapping[str, str]) -> str:
    """The cell under `subject`, `participant_id`, `Patient ID` or the like; or empty."""
    cells = [(re.sub("[^a-z]", "", column), cell) for column, cell in row.items() if cell]
    return next((cell for name in COLUMNS for column, cell in cells if re.fullmatch(name, column)), "")


def distinctive(paths: Sequence[Path]) -> list[list[str]]:
    """Each path's folders and name, without the folders that all share."""
    shared = set.intersection(*(set(path.parent.parts) for path in paths)) if paths else set()
    return [[*(name for name in path.parent.parts if name not in shared), files.stem(path)] for path in paths]


def identifying(names: Iterable[str]) -> tuple[str, ...]:
    """What is left of these parts of a path without contrasts, sessions and runs."""
    rests = (re.sub(r"([_. -])[_. -]+", r"\1", VISIT.sub("", CONTRAST.sub("", name))) for name in names)
    return tuple(filter(None, (rest.strip("_-. ") for rest in rests)))


def key(subject: str) -> str:
    """Equal for `sub-P01` and `p01`."""
    return subject.casefold().removeprefix("sub-")


def unified(subjects: Sequence[str], clues: Sequence[Iterable[Hashable]]) -> list[str]:
    """Give one name, the first, to all scans that their subjects' names or any of their `clues` connect."""
    people = DisjointSet()
    for subject, own in zip(subjects, clues, strict=True):
        people.add(key(subject))
        for clue in filter(None, own):
            people.add(clue)
            people.merge(key(subject), clue)
    names: dict[Hashable, str] = {}
    return [names.setdefault(people[key(subject)], subject) for subject in subjects]
