"""Whose a scan is, and of what contrast, by its path or its row in a table."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from mrsr.io import files, table

# Parts of a path that say nothing about whose scan it is.
CONTRAST = re.compile(r"(?<![a-z0-9])(t[12]w?|pdw?|flair|mprage)(?![a-z0-9])", re.IGNORECASE)
VISIT = re.compile(
    r"^anat$|^ses-.*|(?<![a-z0-9])(ses-[a-z0-9]+|(ses|session|visit|run|echo)[-_]?\d+)(?![a-z0-9])",
    re.IGNORECASE,
)
# A column's name in lower case with only its letters, from the surest sign of a person to the least sure.
PERSON = "(subject|subj|sub|participant|patient|pat|person|individual|animal)"
COLUMNS = ("subject", f"({PERSON}|case|pt)(id|no|nr|number|code|label|name)|[pre]id|mrn", f"{PERSON}s?")
SURE_COLUMNS = (*COLUMNS[:2], "participant")  # beside scores, `patient` or `animal` may name a group
# A word with any number after it, a number, or a hash. Siemens names its sequences with a lone `p2`.
TERM = re.compile(
    rf"(?P<person>(?:(?:{PERSON}|case|pt|id)[-_ ]?|^p|p(?=\d\d))\d+)|(?P<date>(?:19|20)\d{{6}}(?!\d))"
    r"|(?P<long>(?=[\da-f]*[a-f]\d)[\da-f]{8,}|[^\W\d_]*\d\d+)|(?P<short>[^\W\d_]*\d)|(?P<word>[^\W\d_]+)",
    re.IGNORECASE,
)
NUMBERS = ("person", "long", "short")  # TERM's groups, from the likeliest to stand for a person
# With this many times as many numbers as folders, the folders are visits, sites or sequences.
MANY = 5


class Term(NamedTuple):
    text: str
    kind: str
    part: str  # the name of the folder or file that it is in


def from_name(path: Path) -> tuple[str, str]:
    """The subject and contrast in a BIDS or IXI path. Each is empty if it does not tell."""
    name = files.stem(path)
    if match := re.match(r"(sub-[^_]+)_(?:.*_)?(.+)", name) or re.match(r"(IXI\d+)-(?:.*-)?(.+)", name):
        return match[1], match[2]
    return next((folder for folder in path.parent.parts if folder.startswith("sub-")), ""), ""


def from_row(row: Mapping[str, str], columns: Sequence[str] = COLUMNS) -> str:
    """The cell under `subject`, `participant_id`, `Patient ID` or the like; or empty."""
    known = {
        column: cell
        for column, cell in row.items()
        if column == "subject" or cell.lower() not in table.MISSING
    }
    cells = [(re.sub("[^a-z]", "", column), cell) for column, cell in known.items() if cell]
    return next((cell for name in columns for column, cell in cells if re.fullmatch(name, column)), "")


def distinctive(paths: Sequence[Path]) -> list[list[str]]:
    """Each path's folders and name, without the folders that all share."""
    shared = set.intersection(*(set(path.parent.parts) for path in paths)) if paths else set()
    return [[*(name for name in path.parent.parts if name not in shared), files.stem(path)] for path in paths]


def identifying(names: Iterable[str]) -> tuple[str, ...]:
    """What is left of these parts of a path without contrasts, sessions and runs."""
    rests = (re.sub(r"([_. -])[_. -]+", r"\1", VISIT.sub("", CONTRAST.sub("", name))) for name in names)
    return tuple(filter(None, (rest.strip("_-. ") for rest in rests)))


def telling(paths: Sequence[Sequence[str]]) -> list[list[Term]]:
    """The terms that tell whose each scan is, given the `identifying` parts of all the paths.

    That is a path's first term that differs between scans, or else a later one that numbers the people.
    Where it could be either, both are given: joining two people does less harm than parting one.
    """
    found = _differing(paths)
    pairs = [(terms[0], min(terms[1:], key=_rank)) for terms in found if terms[1:]]
    firsts, laters = (len({pair[side].text for pair in pairs}) for side in (0, 1))
    numbered = any(first.kind in ("person", "date", "long") for first, _ in pairs)

    def choose(first: Term, *rest: Term) -> list[Term]:
        if first.kind == "person" or not rest:
            return [first]
        later = min(rest, key=_rank)
        if later.kind == "person":
            return [first, later] if numbered and laters <= firsts else [later]
        if laters <= firsts:
            return [first]
        prefixed = first.kind == "word" and first.part == later.part
        if later.kind in NUMBERS and not numbered and (prefixed or laters >= MANY * firsts):
            return [later]
        return [first, later]

    return [terms and choose(*terms) for terms in found]


def _differing(paths: Sequence[Sequence[str]]) -> list[list[Term]]:
    """Each path's terms, from the first that differs between paths; of the rest, those that some lack."""
    found = [
        [Term(m[0].casefold(), str(m.lastgroup), part) for part in parts for m in TERM.finditer(part)]
        for parts in paths
    ]
    texts = [[term.text for term in terms] for terms in found if terms] or [[]]
    start = len([*takewhile(lambda column: len({*column}) == 1, zip(*texts, strict=False))])
    shared = set.intersection(*({*own[start:]} for own in texts))
    return [[t for n, t in enumerate(terms[start:]) if not n or t.text not in shared] for terms in found]


def _rank(term: Term) -> int:
    return NUMBERS.index(term.kind) if term.kind in NUMBERS else len(NUMBERS)


def key(subject: str) -> str:
    """Equal for `sub-P01` and `p01`."""
    return subject.casefold().removeprefix("sub-")


def unified(subjects: Sequence[str], clues: Sequence[Iterable[Hashable]]) -> list[str]:
    """Give one name, the first, to all scans that their subjects' names or any of their `clues` connect."""
    from scipy.cluster.hierarchy import DisjointSet  # only now, since it is slow to load

    people = DisjointSet()
    for subject, own in zip(subjects, clues, strict=True):
        people.add(key(subject))
        for clue in filter(None, own):
            people.add(clue)
            people.merge(key(subject), clue)
    names: dict[Hashable, str] = {}
    return [names.setdefault(people[key(subject)], subject) for subject in subjects]
