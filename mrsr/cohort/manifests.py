"""The scans to train on, from a manifest or a folder, split by subject."""

import hashlib
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mrsr.cohort import plan
from mrsr.io import files, table
from mrsr.utils.errors import InputError, concerning

log = logging.getLogger(__name__)

SPLITS = ("train", "val", "test")
VAL_SHARE, TEST_SHARE = 0.12, 0.18
# Parts of a path that say nothing about whose scan it is.
CONTRAST = re.compile(r"(?<![a-z0-9])(t[12]w?|pdw?|flair|mprage)(?![a-z0-9])", re.IGNORECASE)
GENERIC = re.compile(r"train|val|test|anat|ses-.*", re.IGNORECASE)


@dataclass(frozen=True)
class Entry:
    path: Path
    subject: str
    contrast: str
    split: str = ""


def load(source: Path, seed: int, only: str | None = None) -> list[Entry]:
    """List the scans. Unless `only` or the source gives a split, subjects are split 70/12/18 by `seed`."""
    if source.name.lower().endswith(files.SUFFIXES):
        raise InputError(f"{source}: this is one scan; give a folder of scans, or a CSV manifest")
    entries = _from_folder(source) if source.is_dir() else _from_manifest(source)
    with concerning(source):
        if not entries:
            raise InputError(f"no scans found; their names must end in {', '.join(files.SUFFIXES)}")
        if only:
            return [replace(entry, split=only) for entry in entries]
        if not any(entry.split for entry in entries):
            return _split(entries, seed)
        for needed in ("train", "val"):
            if not any(entry.split == needed for entry in entries):
                raise InputError(f"no scan has the split {needed!r}; give some, or give no splits at all")
        if others := {entry.split for entry in entries} - set(SPLITS):
            log.info("%s: left out scans whose split is %s", source, " or ".join(map(repr, sorted(others))))
        entries = [entry for entry in entries if entry.split in SPLITS]
        seen: dict[str, str] = {}
        for entry in entries:
            if seen.setdefault(entry.subject, entry.split) != entry.split:
                raise InputError(f"subject {entry.subject} is in two splits, so scores would flatter")
    return entries


def as_before(entries: Sequence[Entry], manifest: Path) -> list[Entry]:
    """Keep each subject in the split that `manifest` gave it. New subjects are trained on."""
    splits = {entry.subject: entry.split for entry in _from_manifest(manifest)}
    entries = [replace(entry, split=splits.get(entry.subject, "train")) for entry in entries]
    if not {"train", "val"} <= {entry.split for entry in entries}:
        raise InputError(f"{manifest}: the run used other subjects than these; start from it with --init")
    return entries


def save(entries: Sequence[Entry], target: Path) -> None:
    """Write a manifest that `load` reads back. A relative path there is from the manifest's folder."""
    rows = [
        {"path": str(e.path), "subject": e.subject, "contrast": e.contrast, "split": e.split} for e in entries
    ]
    table.write(rows, target)


def _named(path: Path) -> Entry:
    """Take the subject and contrast from a BIDS or IXI name, if it is one."""
    name = files.stem(path)
    if match := re.match(r"(sub-[^_]+)_(?:.*_)?(.+)", name) or re.match(r"(IXI\d+)-(?:.*-)?(.+)", name):
        return Entry(path, match[1], match[2])
    return Entry(path, "", "")


def _from_folder(folder: Path) -> list[Entry]:
    paths = plan.scans_in(folder, [folder / "code"], anatomy_only=True)
    shared = set.intersection(*(set(path.parent.parts) for path in paths)) if paths else set()
    return [_in_folder(folder, path, shared) for path in paths]


def _in_folder(folder: Path, path: Path, shared: set[str]) -> Entry:
    """Describe the scan at `path` within `folder`. The `shared` folder names are in every scan's path."""
    named = _named(path)
    names = [name for name in (*path.parent.parts, files.stem(path)) if name not in shared]
    subject_folders = [name for name in path.parent.parts if name.startswith("sub-")]
    telling = [CONTRAST.sub("", name).strip("_-. ") for name in names if not GENERIC.fullmatch(name)]
    subject = next(filter(None, [named.subject, *subject_folders, *telling]), str(path))
    contrast = CONTRAST.search("/".join(names))
    split = path.parts[0] if path.parts[0] in SPLITS else ""
    return Entry(folder / path, subject, named.contrast or (contrast[0] if contrast else ""), split)


def _from_manifest(manifest: Path) -> list[Entry]:
    entries = []
    for row in table.read(manifest, required=["path"]).rows:
        named = _named(manifest.parent / row["path"])
        subject = row.get("subject") or named.subject or row["path"]
        entries.append(
            Entry(named.path, subject, row.get("contrast") or named.contrast, row.get("split", "").lower())
        )
    return entries


def _split(entries: list[Entry], seed: int) -> list[Entry]:
    subjects = sorted(
        {e.subject for e in entries}, key=lambda s: hashlib.sha256(f"{seed} {s}".encode()).digest()
    )
    if len(subjects) < 2:
        raise InputError("there is one subject; training needs at least two, one of them for validation")
    val, test = max(1, round(VAL_SHARE * len(subjects))), round(TEST_SHARE * len(subjects))
    splits = dict(zip(subjects, ["val"] * val + ["test"] * test + ["train"] * len(subjects), strict=False))
    return [replace(entry, split=splits[entry.subject]) for entry in entries]
