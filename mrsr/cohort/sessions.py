"""The stacks of a BIDS data set that belong together: one session's, of one contrast."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mrsr.cohort.plan import Job
from mrsr.cohort.protocol import Protocol
from mrsr.io import bids, files
from mrsr.utils.errors import InputError

log = logging.getLogger(__name__)

TELLS_APART = re.compile(r"_(acq|run|chunk)-[^_]+")  # the entities in which one contrast's stacks may differ


def gathered(jobs: Sequence[Job]) -> list[Job]:
    """Return a job for each set of magnitude stacks, given one for each scan. The first by name leads."""
    sets: dict[tuple[Path, str], list[Job]] = {}
    for job in sorted(jobs, key=_by_name):
        if not job.roots or not bids.is_name(stem := files.stem(job.source)):
            raise InputError(
                f"{job.source}: --out-dir finds a session's stacks by their BIDS names, in a folder; "
                "give the data set's folder and --match, or fuse these as STACK STACK... OUT"
            )
        if "_part-phase_" in stem:
            continue
        sets.setdefault(
            (Path(job.targets[0]).parent, TELLS_APART.sub("", stem).replace("_part-mag_", "_")), []
        ).append(job)
    sessions = [_by_protocol(stacks) for stacks in sets.values()]
    alone = [stacks[0].source for session in sessions for stacks in session if len(stacks) == 1]
    found = []
    for session in sessions:
        fused = [stacks for stacks in session if len(stacks) > 1]
        for first, *rest in fused:
            # Several outputs of one suffix are told apart by their first stacks' names.
            targets = first.targets if fused[1:] else tuple(map(_shared, first.targets))
            found.append(replace(first, targets=targets, partners=tuple(job.source for job in rest)))
    if not found:
        name = alone[0] if alone else jobs[0].source
        raise InputError(f"{name}: no session has two stacks of one contrast; `mrsr infer` restores one")
    if alone:
        log.info("left out %d scans that have no other of their contrast, such as %s", len(alone), alone[0])
    return found


def _by_protocol(jobs: Sequence[Job]) -> list[list[Job]]:
    """Part the scans that share a suffix and little else. A localiser stands alone."""
    groups: list[tuple[Protocol, list[Job]]] = []
    for job in jobs:
        own = Protocol.of(job.source)
        for first, members in groups:
            if first.is_like(own):
                members.append(job)
                break
        else:
            groups.append((own, [job]))
    return [members for _, members in groups]


def _by_name(job: Job) -> str:
    """With numbers in their own order, so that run-10 follows run-1 and run-2."""
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(12), job.source)


def _shared(target: str) -> str:
    return str(Path(target).with_name(TELLS_APART.sub("", Path(target).name)))
