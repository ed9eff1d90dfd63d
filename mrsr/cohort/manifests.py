"""The scans to train on, from a manifest or a folder, split by subject."""

import hashlib
import logging
import os
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mrsr.cohort import plan, subjects
from mrsr.io import files, table
from mrsr.utils.errors import InputError, concerning

log = logging.getLogger(__name__)

SPLITS = ("train", "val", "test")  # a run learns the less from a subject, the later its split comes here
SPELLINGS = {split: split for split in SPLITS} | {
    "training": "train",
    "valid": "val",
    "validation": "val",
    "testing": "test",
    "holdout": "test",
}
VAL_SHARE, TEST_SHARE = 0.12, 0.18
COLUMNS = ("path", "subject", "contrast", "split")
SHOWN = 4  # of a subject's scans, in a note


@dataclass(frozen=True)
class Entry:
    path: Path
    subject: str
    contrast: str
    split: str = ""


def load(source: Path, seed: int, only: str | None = None) -> list[Entry]:
    """List the scans. Unless `only` or the source gives a split, subjects are split 70/12/18 by `seed`."""
    if only:
        return [replace(entry, split=only) for entry in _scans(source)]
    entries = read(source)
    with concerning(source):
        return split(entries, seed)


def read(source: Path) -> list[Entry]:
    """List the scans, all with the split that the source gives them, or all with none."""
    entries = _scans(source)
    if not any(entry.split for entry in entries):
        return entries
    with concerning(source):
        for needed in ("train", "val"):
            if not any(entry.split == needed for entry in entries):
                raise InputError(f"no scan has the split {needed!r}; give some, or give no splits at all")
        if others := {entry.split for entry in entries} - set(SPLITS):
            log.info("%s: left out scans whose split is %s", source, " or ".join(map(repr, sorted(others))))
        entries = [entry for entry in entries if entry.split in SPLITS]
        seen: dict[str, Entry] = {}
        for entry in entries:
            if (first := seen.setdefault(entry.subject, entry)).split != entry.split:
                raise InputError(
                    f"subject {entry.subject} is in two splits, so scores would flatter: "
                    f"{first.path} is in {first.split} and {entry.path} in {entry.split}"
                )
    return entries


def split(entries: Sequence[Entry], seed: int) -> list[Entry]:
    """Split the subjects 70/12/18, unless they are split already."""
    if any(entry.split for entry in entries):
        return list(entries)
    people = sorted(
        {e.subject for e in entries},
        key=lambda s: hashlib.sha256(f"{seed} {s}".encode(errors="surrogateescape")).digest(),
    )
    if len(people) < 2:
        raise InputError(
            "its scans may all be one subject's, and training needs two or more; "
            "if they are several people's, give a manifest with the columns path and subject"
        )
    val, test = max(1, round(VAL_SHARE * len(people))), round(TEST_SHARE * len(people))
    splits = dict(zip(people, ["val"] * val + ["test"] * test + ["train"] * len(people), strict=False))
    return [replace(entry, split=splits[entry.subject]) for entry in entries]


def as_before(entries: Sequence[Entry], manifest: Path) -> tuple[list[Entry], list[Entry]]:
    """Keep each subject in the split that `manifest` gave it; and return its scans of absent subjects too.

    A new subject is trained on, unless it has a split. None can be held out once the run has learnt from it.
    """
    earlier = _from_manifest(manifest)
    both = _unified([*entries, *earlier])
    now, before = both[: len(entries)], both[len(entries) :]
    splits: dict[str, set[str]] = defaultdict(set)
    for entry in before:
        splits[entry.subject] |= {entry.split} & {*SPLITS}
    kept = []
    with concerning(manifest):
        for entry in now:
            had = sorted(splits[entry.subject], key=SPLITS.index) or [entry.split or "train"]
            if (latest := max([*had, entry.split or "train"], key=SPLITS.index)) != had[0]:
                raise InputError(
                    f"the run has used subject {entry.subject} in {had[0]}, so it cannot be in {latest} too; "
                    "start a new run"
                )
            kept.append(replace(entry, split=latest))
        if not {"train", "val"} <= {entry.split for entry in kept}:
            raise InputError("the run used other subjects than these; start from it with --init")
    present = {entry.subject for entry in now}
    return kept, [entry for entry in before if entry.subject not in present]


def save(entries: Sequence[Entry], target: Path) -> None:
    """Write a manifest that `load` reads back. A relative path there is from the manifest's folder."""
    rows = [(e.path.as_posix(), e.subject, e.contrast, e.split) for e in entries]
    table.write([dict(zip(COLUMNS, row, strict=True)) for row in rows], target)


def _scans(source: Path) -> list[Entry]:
    if source.name.lower().endswith(files.SUFFIXES):
        raise InputError(f"{source}: this is one scan; give a folder of scans, or a CSV manifest")
    entries = _from_folder(source) if source.is_dir() else _from_manifest(source)
    if not entries:
        raise InputError(f"{source}: {files.NONE_FOUND}")
    people = defaultdict(list)
    for entry in entries:
        people[entry.subject].append(str(entry.path).removeprefix(f"{source}{os.sep}"))
    examples = (", ".join(own[:SHOWN]) + ", ..." * (len(own) > SHOWN) for own in [*people.values()][:2])
    message = "%s: found %d subjects in %d scans; one has %s"
    log.info(message, source, len(people), len(entries), "; another has ".join(examples))
    return entries


def _from_folder(folder: Path) -> list[Entry]:
    paths = plan.scans_in(folder, [folder / "code"], anatomy_only=True)
    names = subjects.distinctive(paths)
    splits = _by_folder(names) or [SPELLINGS.get(path.parts[0].lower(), "") for path in paths]
    named = [subjects.from_name(path) for path in paths]
    rests = [
        () if subject else subjects.identifying(name for name in own if name.lower() not in SPELLINGS)
        for own, (subject, _) in zip(names, named, strict=True)
    ]
    told = subjects.telling(rests)
    entries = []
    for path, own, (subject, contrast), rest, terms, given in zip(
        paths, names, named, rests, told, splits, strict=True
    ):
        found = subjects.CONTRAST.search("/".join(own))
        subject = subject or (terms[0].part if terms else next(iter(rest), path.as_posix()))
        entries.append(Entry(folder / path, subject, contrast or (found[0] if found else ""), given))
    return _unified(entries, _guesses(told, splits))


def _from_manifest(manifest: Path) -> list[Entry]:
    found = table.read(manifest, required=["path"])
    rows = found.rows
    paths = [Path(row["path"]) for row in rows]
    names, stated = subjects.distinctive(paths), [subjects.from_row(row) for row in rows]
    splits = _by_column(rows) or _by_folder(names) or [""] * len(rows)
    entries = []
    clues: list[list[Hashable]] = []
    rests = []
    for line, row, path, own, subject, given in zip(
        found.lines, rows, paths, names, stated, splits, strict=True
    ):
        named, contrast = subjects.from_name(path)
        subject = subject or named
        if not subject and any(stated) and not any(splits):
            raise InputError(
                f"{manifest}: row {line}: {path} has no subject, though other rows do; say whose it is"
            )
        # A column called just `id` may number the scans or the people, so it only ever joins scans.
        clues.append([] if any(stated) else [row.get("id") and ("id", row["id"])])
        rests.append(() if subject else subjects.identifying(own))
        clues[-1].append(rests[-1] and ("path", *rests[-1]))
        entries.append(
            Entry(manifest.parent / path, subject or row["path"], row.get("contrast") or contrast, given)
        )
    guesses = _guesses(subjects.telling(rests), splits)
    return _unified(entries, [own + more for own, more in zip(clues, guesses, strict=True)])


def _guesses(told: Sequence[Sequence[subjects.Term]], splits: Sequence[str]) -> list[list[Hashable]]:
    """Clues that may join two people, so they do not overrule a split that is given."""
    return [[] if any(splits) else [("term", term.text) for term in terms] for terms in told]


def _unified(entries: Sequence[Entry], clues: Sequence[Sequence[Hashable]] = ()) -> list[Entry]:
    """One file is one person's, under however many names it is listed."""
    pairs = zip(entries, clues or [()] * len(entries), strict=True)
    every = [[Path(os.path.realpath(entry.path)), *own] for entry, own in pairs]
    names = subjects.unified([entry.subject for entry in entries], every)
    return [replace(entry, subject=name) for entry, name in zip(entries, names, strict=True)]


def _by_column(rows: Sequence[dict[str, str]]) -> list[str]:
    """Each row's split: from `split`, or else from a column of any name that holds only splits."""
    for column in dict.fromkeys(["split", *(column for row in rows for column in row)]):
        cells = [row.get(column, "").lower() for row in rows]
        if any(cells) and (column == "split" or {*cells} <= {"", *SPELLINGS}):
            return [SPELLINGS.get(cell, cell) for cell in cells]
    return []


def _by_folder(names: Sequence[Sequence[str]]) -> list[str]:
    """Each scan's split, by a folder at any depth. A `test` with no other may be beside a retest."""
    splits = [next((SPELLINGS[n.lower()] for n in own[:-1] if n.lower() in SPELLINGS), "") for own in names]
    return splits if len({*splits} - {""}) > 1 else []
