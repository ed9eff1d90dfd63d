"""`IN OUT`, or `--out-dir DIR IN...`: the arguments that say which scans to convert, and where to."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mrsr.cli import options
from mrsr.io import files
from mrsr.utils.errors import InputError

if TYPE_CHECKING:
    from mrsr.cohort.plan import Job
    from mrsr.cohort.runner import Convert
    from mrsr.commands.command import Command
    from mrsr.image.provenance import Provenance

Labels = Mapping[str, str]


def _shard(value: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", value)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ValueError(f"{value!r} is not I/N with I from 1 to N, such as 3/10")
    return int(match[1]), int(match[2])


@dataclass
class Scans:
    paths: tuple[str, ...]
    out_dir: Path | None
    match: tuple[str, ...]
    skip_existing: bool
    shard: tuple[int, int] | None
    force: bool

    def __post_init__(self) -> None:
        if self.out_dir is None and (self.match or self.skip_existing or self.shard):
            raise click.UsageError("--match, --skip-existing and --shard need --out-dir")
        if self.out_dir is None:
            self.check_count()
        if self.out_dir is None and self.paths[0] != files.PIPE and Path(self.paths[0]).is_dir():
            raise InputError(
                f"{self.paths[0]}: this is a folder; give --out-dir DIR to convert its scans, "
                "or if it holds DICOM, run dcm2niix on it first"
            )
        if self.out_dir is not None and files.PIPE in self.paths:
            raise click.UsageError("--out-dir names outputs after inputs, so it cannot read -")

    def check_count(self) -> None:
        if len(self.paths) != 2:
            raise click.UsageError("give one input and one output, or --out-dir and any number of inputs")

    def check_one_pipe(self, *other_inputs: str | None) -> None:
        if [self.paths[0], *other_inputs].count(files.PIPE) > 1:
            raise click.UsageError("only one input can be -")

    def plan(
        self,
        labels: Labels,
        second: tuple[str | None, Labels] = (None, {}),
        kept: Sequence[str | None] = (),
        anatomy_only: bool = False,
        third: tuple[str | None, Labels] = (None, {}),
    ) -> list[Job]:
        """Pair each input with its outputs, and refuse any that cannot be written or would collide.

        `labels` are the entities that a BIDS name gains. `second` says where another output goes, if
        anywhere, and its labels; `third` likewise. `kept` are the other files that the command reads.
        """
        from mrsr.cohort import plan
        from mrsr.io import images

        if self.out_dir is None:
            targets = (self.paths[1], *filter(None, (second[0], third[0])))
            if not files.is_same(*self.paths):
                check_apart(targets[0], [], kept)
            for number, target in enumerate(targets[1:], 1):
                check_apart(target, targets[:number], [self.paths[0], *kept])
            for target in targets:
                images.check_target(target)
            return [plan.Job(self.paths[0], targets)]
        if files.PIPE in (second[0], third[0]):
            raise click.UsageError("with --out-dir, a second output goes into a folder too, not to -")
        wanted = [(self.out_dir, labels), second, third]
        places = [plan.Destination(Path(to), names) for to, names in wanted if to]
        jobs = plan.plan(self.paths, places, self.match, list(filter(None, kept)), anatomy_only)
        return self.share(jobs)

    def share(self, jobs: list[Job]) -> list[Job]:
        """This shard's."""
        if self.shard is None:
            return jobs
        # Sorted, so that shards agree however their inputs were listed.
        return sorted(jobs, key=lambda job: job.targets)[self.shard[0] - 1 :: self.shard[1]]

    def run(self, jobs: list[Job], command: Command, convert: Convert | None = None) -> Outcome:
        """`convert` stands in for the command's `run`."""
        from mrsr.cohort import runner
        from mrsr.utils.progress import bar

        convert = convert or command.run
        jobs = [replace(job, partners=job.partners or command.partners(job.source)) for job in jobs]
        partners = {files.identity(path) for job in jobs for path in job.partners}
        for target in (target for job in jobs for target in job.targets):
            if target != files.PIPE and files.identity(target) in partners:
                raise _taken(target)
        policy = runner.Policy(self.force, self.skip_existing, command.runtime.max_memory)
        if self.out_dir is None:
            return Outcome({jobs[0].source: runner.one(jobs[0], convert, policy)}, [])
        files.make_folder(self.out_dir)
        # Its subfolders may be writable when it is not.
        if not any(self.out_dir.glob("*/")):
            files.check_permitted(self.out_dir)
        outcome = Outcome({}, [])
        results = runner.many(jobs, convert, command.settings_hash, policy)
        for job, result in bar(results, total=len(jobs), unit="scan", quiet=options.is_quiet(), leave=True):
            if isinstance(result, InputError):
                # Said now as well as at the end, which a killed job never reaches.
                if job is not jobs[-1]:
                    options.log.warning("going on after %s", " ".join(str(result).splitlines()))
                outcome.failures.append(result)
            else:
                outcome.records[job.source] = result
        return outcome


cohort_options = options.together(
    click.option(
        "--out-dir",
        type=click.Path(path_type=Path),
        metavar="DIR",
        help="Take every path as an input, and write into DIR. A folder keeps its structure.",
    ),
    click.option(
        "--match", multiple=True, metavar="GLOB", help="Take only inputs that fit, as '*_T2w.*'. May repeat."
    ),
    click.option("--skip-existing", is_flag=True, help="Leave out inputs whose outputs are whole."),
    click.option("--shard", type=_shard, metavar="I/N", help="Take every Nth input, from the Ith."),
    click.option(
        "--force", is_flag=True, help="Replace files that mrsr did not make, or made from another scan."
    ),
)
arguments = options.gathering(
    "scans",
    Scans,
    click.argument("paths", nargs=-1, required=True, type=options.FILE, metavar="IN OUT"),
    cohort_options,
)


@dataclass
class Outcome:
    records: dict[str, Provenance]  # by input
    failures: list[InputError]

    def check(self) -> None:
        options.fail_on(self.failures, len(self.records) + len(self.failures))


def report(help: str) -> Callable[[Any], Any]:
    """The option --report. Were its value forgotten, a scan would be taken for it."""

    def checked(_context: click.Context, _parameter: click.Parameter, path: str | None) -> str | None:
        if path and files.suffix(path):
            raise click.UsageError(
                f"--report writes a table, and {path} is a scan's name; give one like report.csv"
            )
        return path

    return click.option("--report", type=options.FILE, metavar="CSV", callback=checked, help=help)


def check_apart(extra: str | None, outputs: Sequence[str | None], inputs: Sequence[str | None]) -> None:
    """Refuse a further output that would replace another, or an input."""
    others = [*outputs, *(path for path in inputs if path != files.PIPE)]
    if extra and files.identity(extra) in map(files.identity, filter(None, others)):
        raise _taken(extra)


def _taken(output: str) -> click.UsageError:
    return click.UsageError(f"{output} is also an input or another output; give each its own name")
