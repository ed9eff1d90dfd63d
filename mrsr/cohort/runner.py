"""Jobs run in turn, with the next scan read and the last one written while this one is computed."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from mrsr.cohort import companions, derivatives, overwriting
from mrsr.cohort.plan import Job
from mrsr.image.provenance import Provenance
from mrsr.image.volume import Volume
from mrsr.io import bids, files, gradients, images
from mrsr.utils.errors import InputError

Convert = Callable[[Volume, str], list[Volume]]
Earlier = list[Provenance | None]  # the record of what lies at each of a job's targets


@dataclass(frozen=True)
class Policy:
    """What to do about outputs that exist, and the most bytes that a scan may take to read."""

    force: bool = False
    skip_existing: bool = False
    max_memory: int | None = None


def one(job: Job, convert: Convert, policy: Policy) -> Provenance:
    """Run a job, and return its output's provenance."""
    earlier = [overwriting.at_named_output(target, job.source, policy.force) for target in job.targets]
    scan = images.read(job.source, policy.max_memory)
    return _write(job, scan, convert(scan, job.source), earlier, policy.force)


def many(
    jobs: Sequence[Job], convert: Convert, settings_hash: str, policy: Policy
) -> Iterator[tuple[Job, Provenance | InputError]]:
    """Yield each job with its output's provenance, or with why it failed. One bad scan stops no other.

    `settings_hash` is the digest of the settings that `convert` records.
    """
    outputs = [Path(target) for job in jobs for target in job.targets]
    beside = [files.sibling(path, ending) for path in outputs for ending in (".json", *gradients.ENDINGS)]
    beside += [path.with_name(name) for path in outputs for name in gradients.FIXED.values()]
    files.remove_partial([*outputs, *beside, *map(bids.asl_context_for, outputs)])

    def read(job: Job) -> tuple[Volume, Earlier] | Provenance:
        return _read(job, settings_hash, policy)

    def compute(job: Job, reading: Future[tuple[Volume, Earlier] | Provenance]) -> Future[Provenance]:
        try:
            found = reading.result()
            if isinstance(found, Provenance):
                return writer.submit(lambda: found)
            scan, earlier = found
            results = convert(scan, job.source)
            for record, result, target in zip(earlier, results, job.targets, strict=False):
                if record and result.provenance and not policy.force:
                    overwriting.check_same_sort(record, result.provenance, target)
            return writer.submit(_write, job, scan, results, earlier, policy.force)
        except Exception as error:
            failed: Future[Provenance] = Future()
            failed.set_exception(_as_failure(job, error))
            return failed

    with ThreadPoolExecutor(1) as reader, ThreadPoolExecutor(1) as writer:
        ahead = [reader.submit(read, job) for job in jobs[:1]]
        behind: list[tuple[Job, Future[Provenance]]] = []
        for number, job in enumerate(jobs, 1):
            ahead += [reader.submit(read, following) for following in jobs[number : number + 1]]
            behind.append((job, compute(job, ahead.pop(0))))
            while len(behind) > (number < len(jobs)):
                done, writing = behind.pop(0)
                error = writing.exception()
                yield done, _as_failure(done, error) if error else writing.result()


def _read(job: Job, settings_hash: str, policy: Policy) -> tuple[Volume, Earlier] | Provenance:
    """Read a cohort's scan; or, if its outputs can stay, return the first one's record."""
    if files.is_stream(job.source):
        raise InputError(f"{job.source}: it is a pipe or a device, and --out-dir takes only files")
    earlier = [overwriting.in_folder(target, policy.force) for target in job.targets]
    scan = images.read(job.source, policy.max_memory)
    current = [
        record and overwriting.is_current(record, target, scan, job, policy.force)
        for record, target in zip(earlier, job.targets, strict=True)
    ]
    records = [(record, target) for record, target in zip(earlier, job.targets, strict=True) if record]
    if policy.skip_existing and earlier[0] and all(earlier):
        if earlier[0].settings != settings_hash and not policy.force:
            raise InputError(
                f"{job.targets[0]}: other options or weights made it; "
                "choose another --out-dir, or replace it by leaving out --skip-existing"
            )
        whole = all(companions.are_whole(*each, job.source, bool(job.roots)) for each in records)
        if earlier[0].settings == settings_hash and all(current) and whole:
            return earlier[0]
    for each in () if policy.force else records:
        overwriting.check_as_written(*each)
    return scan, earlier


def _as_failure(job: Job, error: BaseException) -> InputError:
    """Keeps only the message: a traceback would hold on to the scan."""
    unforeseen = f"{job.source}: mrsr failed on it ({type(error).__name__}: {error})"
    return InputError(str(error) if isinstance(error, InputError) else unforeseen)


def _write(job: Job, scan: Volume, results: list[Volume], earlier: Earlier, force: bool) -> Provenance:
    """No file gets its name until all are written, and the main output gets it last."""
    outputs = [
        companions.prepare(
            job.source, scan, target, result, record, force, job.renamed[n] if job.roots else None
        )
        for n, (target, result, record) in enumerate(zip(job.targets, results, earlier, strict=False))
    ]
    for root in job.roots if bids.is_name(files.stem(job.source)) else ():
        derivatives.describe(root)
        if ".bvec" in gradients.beside(job.source):
            derivatives.allow_gradients(root)
    with ExitStack() as stack:
        for target, (result, _) in zip(job.targets, outputs, strict=True):
            if job.renamed:
                files.make_folder(Path(target).parent)
            stack.enter_context(images.staged(result, target))
        changes = {path: content for _, beside in outputs for path, content in beside.items()}
        for path, content in changes.items():
            if content is None:
                stack.enter_context(files.removing(path))
            else:
                stream = stack.enter_context(files.writing(path))
                stream.write(content)
                stream.flush()
    assert outputs[0][0].provenance is not None
    return outputs[0][0].provenance
