"""Jobs run in turn, with the next scan read and the last one written while this one is computed."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from mrsr.cohort import derivatives
from mrsr.cohort.plan import Job
from mrsr.image.provenance import Provenance
from mrsr.image.volume import Volume
from mrsr.io import bids, files, images
from mrsr.utils.errors import DamagedError, InputError, concerning

Convert = Callable[[Volume, str], list[Volume]]


def one(job: Job, convert: Convert) -> Provenance:
    """Run a job, and return its output's provenance."""
    volume = images.read(job.source)
    return _write(job, volume, convert(volume, job.source))


def many(
    jobs: Sequence[Job], convert: Convert, settings_hash: str, skip_existing: bool
) -> Iterator[tuple[Job, Provenance | InputError]]:
    """Yield each job with its output's provenance, or with why it failed. One bad scan stops no other.

    `settings_hash` is the digest of the settings that `convert` records.
    """
    outputs = [target for job in jobs for target in job.targets]
    files.remove_partial([*map(Path, outputs), *(files.sibling(target, ".json") for target in outputs)])

    def read(job: Job) -> Volume | Provenance:
        earlier = [_earlier(target) for target in job.targets]
        if not (skip_existing and earlier[0] and all(earlier)):
            return images.read(job.source)
        if earlier[0].settings != settings_hash:
            raise InputError(
                f"{job.targets[0]}: other options or weights made it; "
                "choose another --out-dir, or replace it by leaving out --skip-existing"
            )
        return images.read(job.source) if _changed_since(job.source, job.targets[0]) else earlier[0]

    def compute(job: Job, reading: Future[Volume | Provenance]) -> Future[Provenance]:
        try:
            volume = reading.result()
            if not isinstance(volume, Volume):
                return writer.submit(lambda: volume)
            return writer.submit(_write, job, volume, convert(volume, job.source), True)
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


def _earlier(target: str) -> Provenance | None:
    """The provenance of an output that is already there and whole."""
    if not Path(target).is_file():
        return None
    try:
        if provenance := images.read(target).provenance:
            return provenance
    except DamagedError:
        # mrsr never leaves half a file under its own name, but an interrupted copy may.
        return None
    except InputError:
        pass
    raise derivatives.foreign(target)


def _changed_since(source: str, target: str) -> bool:
    with concerning(source):
        return Path(source).stat().st_mtime > Path(target).stat().st_mtime


def _as_failure(job: Job, error: BaseException) -> InputError:
    """Keeps only the message: a traceback would hold on to the scan."""
    unforeseen = f"{job.source}: mrsr failed on it ({type(error).__name__}: {error})"
    return InputError(str(error) if isinstance(error, InputError) else unforeseen)


def _write(job: Job, source: Volume, results: list[Volume], make_folders: bool = False) -> Provenance:
    """The main output goes last, so that all is there once it is."""
    for root in job.roots if bids.is_name(files.stem(job.source)) else ():
        derivatives.describe(root)
    for target, result in reversed(list(zip(job.targets, results, strict=False))):
        if make_folders:
            files.make_folder(Path(target).parent)
        if job.roots:
            derivatives.accompany(job.source, source, result, target)
        images.write(result, target)
    assert results[0].provenance is not None
    return results[0].provenance
