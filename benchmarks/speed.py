"""Time whole commands beside their peers, and print CSV: python speed.py SCAN

SCAN is put on three grids. Each is halved on every axis by fslpy for the upsamplers, which are told
so, and given Rician noise of 3 % of its maximum for the denoisers. `fuse` gets three stacks of
four-voxel slices, with 2 % noise; the first is also the scan that is guided and registered.
This process never holds a volume, since a child's peak memory would start from its own.
"""

import argparse
import compileall
import csv
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path
from statistics import median

import nibabel as nib
import numpy as np

from mrsr import registry

HERE = Path(__file__).parent.absolute()
PYTHON = shlex.quote(sys.executable)
MRSR = f"{PYTHON} -m mrsr"
# As on a processor without bfloat16.
FLOAT32 = f"THP_MEM_ALLOC_ENABLE=1 {PYTHON} -c " + shlex.quote(
    "import torch; torch.cpu._is_avx512_bf16_supported = bool; from mrsr.cli.main import run; run()"
)
# The head is the first paper's grid, with sagittal slices.
SIZES = {"small": (96, 96, 64), "head": (256, 256, 150), "large": (552, 552, 324)}
FIELD = np.array([240, 240, 180])  # mm
COHORT = 3  # scans through --out-dir and the API
REPORTED = 10  # scans in a report
ENOUGH = 3  # seconds: a quicker command is run again, up to five times, and the median taken

# Told nothing, mrsr would only interpolate so smooth a scan.
UPSAMPLE, DENOISE = ("--acquisition fsl --like fine.nii.gz", "coarse.nii.gz"), ("", "noisy.nii.gz")
GUIDED = "Infer(guide=nib.load('fine.nii.gz'), like=nib.load('fine.nii.gz'))"
# command: its options and input, the Python that makes its class, and its peers
MAIN = {
    "infer": (*UPSAMPLE, "Infer(acquisition='fsl', like=nib.load('fine.nii.gz'))", ["paper"]),
    "uncertainty": (*UPSAMPLE, "Uncertainty(acquisition='fsl', like=nib.load('fine.nii.gz'))", []),
    "denoise": (*DENOISE, "Denoise()", ["bm4d", "dipy", "dipy_classic", "ants"]),
    "downsample": ("--factor 2", "fine.nii.gz", "Downsample(factor=2)", ["fslpy"]),
    "infer --model spline": (
        *UPSAMPLE,
        "Infer('spline', like=nib.load('fine.nii.gz'))",
        ["scipy", "simpleitk"],
    ),
    "infer (slices)": ("--like fine.nii.gz", "ax.nii.gz", "Infer(like=nib.load('fine.nii.gz'))", []),
    "infer (guided)": ("--guide fine.nii.gz --like fine.nii.gz", "ax.nii.gz", GUIDED, []),
}
OTHERS = {
    **{f"infer --model {m}": UPSAMPLE for m in registry.UPSAMPLERS if m not in ("lean", "spline")},
    **{f"uncertainty --method {method}": UPSAMPLE for method in registry.UNCERTAINTIES[1:]},
    **{f"denoise --method {method}": DENOISE for method in registry.PATCH_PCA},
}
STACKS = {"ax.nii.gz": "1,4,1", "cor.nii.gz": "4,1,1", "sag.nii.gz": "1,1,4"}  # and their factors
TABLES = {"ttest": "scores.csv", "summary": "scores.csv", "plot violin": "scores.csv out.png"}
COMPARED = {"infer", "infer (slices)", "infer --model unet", "infer --model rrdb", "denoise"}  # with --before
SLOW_PEERS = {"paper", "bm4d", "dipy", "dipy_classic", "ants"}


def measure(command):
    """Return a shell command's seconds and peak gigabytes."""
    seconds = []
    while len(seconds) < 5 and sum(seconds) < ENOUGH:
        Path("out.nii.gz").unlink(missing_ok=True)  # it may be a peer's, which mrsr would not replace
        start = time.perf_counter()
        process = subprocess.Popen(["bash", "-o", "pipefail", "-c", command], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds.append(time.perf_counter() - start)
        if status:
            sys.exit(f"failed: {command}")
    return median(seconds), usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def in_turns(*commands):
    """Each one's median seconds. A close race needs turns, since a machine's speed drifts."""
    rounds = []
    while len(rounds) < 5 and np.sum(rounds) < 10 * ENOUGH:
        rounds.append([measure(command)[0] for command in commands])
    return np.median(rounds, axis=0)


def prepare(scan, shape):
    """Write the inputs, and return the noise's sigma."""
    image, (x, y, z) = nib.load(scan), FIELD / shape
    axes = np.array([[0, 0, z], [x, 0, 0], [0, y, 0]])
    centre = nib.affines.apply_affine(image.affine, np.array(image.shape[:3]) / 2)
    affine = nib.affines.from_matvec(axes, centre - axes @ shape / 2)
    nib.Nifti1Image(np.broadcast_to(np.uint8(0), shape), affine).to_filename("grid.nii.gz")
    sigma = 0.03 * float(np.max(image.dataobj))
    noisy = (
        "import nibabel as nib, numpy as np; from mrsr.physics import noise; i = nib.load('fine.nii.gz'); "
        f"x = noise.add(i.get_fdata(dtype='f4'), {sigma}, 'rician', np.random.default_rng(0)); "
        "nib.Nifti1Image(x, i.affine).to_filename('noisy.nii.gz')"
    )
    for command in (
        f"{MRSR} infer --model spline --like grid.nii.gz {shlex.quote(str(scan))} fine.nii.gz",
        f"{PYTHON} {shlex.quote(str(HERE / 'peers.py'))} fslpy fine.nii.gz coarse.nii.gz",
        f"{PYTHON} -c {shlex.quote(noisy)}",
        *(
            f"{MRSR} downsample -q --acquisition box --noise 2 --seed {n} --factor {steps} fine.nii.gz {name}"
            for n, (name, steps) in enumerate(STACKS.items())
        ),
        f"{MRSR} infer -q --model wiener --like fine.nii.gz ax.nii.gz restored.nii.gz",
    ):
        subprocess.run(command, shell=True, check=True)
    return sigma


def write_tables():
    """The cohort as a manifest and as pairs, and the scores of 1,000 subjects by 10 methods."""
    scores = np.random.default_rng(0).normal(30, 1, (1000, 10))
    tables = {
        "scans": ["path", *(f"{n}fine.nii.gz" for n in range(COHORT))],
        "pairs": ["reference,estimate", *(f"{n}fine.nii.gz,{n}noisy.nii.gz" for n in range(COHORT))],
        "scores": ["subject,method,psnr", *(f"s{s},m{m},{x}" for (s, m), x in np.ndenumerate(scores))],
    }
    for name, lines in tables.items():
        Path(f"{name}.csv").write_text("\n".join(lines))


def in_python(maker, argument):
    loop = (
        f"import nibabel as nib; from mrsr.api import *; f = {maker}\nfor _ in range({COHORT}): f({argument})"
    )
    return f"{PYTHON} -c {shlex.quote(loop)}"


def several_scans(every_interface):
    """The races of `fuse`, `register` and `report`."""
    fuse, stacks = f"{MRSR} fuse -q --like fine.nii.gz", " ".join(STACKS)
    register = f"{MRSR} register -q --force --to fine.nii.gz"
    yield "fuse", "files", f"{fuse} {stacks} out.nii.gz", 1, ["least_squares"]
    yield "register", "files", f"{register} ax.nii.gz out.tfm", 1, ["registration"]
    for folder, source in (("scans", "ax.nii.gz"), ("restored", "restored.nii.gz")):
        Path(folder).mkdir()
        for number in range(REPORTED):
            os.link(source, f"{folder}/{number}.nii.gz")
    yield "report", "files", f"{MRSR} report -q --inputs scans restored out.html", REPORTED, []
    if every_interface:
        for number, name in product(range(COHORT), STACKS):
            folder = Path(f"bids/sub-{number}/anat")
            folder.mkdir(parents=True, exist_ok=True)
            os.link(name, folder / f"sub-{number}_acq-{name.replace('.nii', '_T1w.nii')}")
        yield "fuse", "pipes", f"{fuse} {stacks} - | cat", 1, []
        yield "fuse", "--out-dir", f"{fuse} --out-dir fused bids", COHORT, []
        maker = "Fuse(like=nib.load('fine.nii.gz'))"
        yield "fuse", "Python", in_python(maker, f"[*map(nib.load, {list(STACKS)})]"), COHORT, []
        yield "register", "pipes", f"cat ax.nii.gz | {register} - out.tfm", 1, []
        maker = "Register(to=nib.load('fine.nii.gz'))"
        yield "register", "Python", in_python(maker, "nib.load('ax.nii.gz')"), COHORT, []


def races(size, full):
    """Yield each command's name, interface, shell line, number of scans and peers."""
    for name, (options, source, maker, peers) in MAIN.items():
        words = f"{name.partition(' (')[0]} --quiet {options}"
        yield name, "files", f"{MRSR} {words} {source} out.nii.gz", 1, peers
        if size == "head" or full:
            copies = [f"{number}{source}" for number in range(COHORT)]
            for copy in copies:
                if not Path(copy).exists():
                    os.link(source, copy)
            yield name, "pipes", f"cat {source} | {MRSR} {words} - - | cat", 1, []
            yield name, "--out-dir", f"{MRSR} {words} --out-dir out {' '.join(copies)}", COHORT, []
            yield name, "Python", in_python(maker, f"nib.load('{source}')"), COHORT, []
    yield from several_scans(size == "head" or full)
    score = f"{MRSR} metrics -q --reference fine.nii.gz"
    yield "metrics", "files", f"{score} noisy.nii.gz", 1, ["skimage"]
    if size == "head" or full:
        yield "infer in float32", "files", f"{FLOAT32} infer -q {' '.join(UPSAMPLE)} out.nii.gz", 1, ["paper"]
        write_tables()
        yield "metrics", "pipes", f"cat noisy.nii.gz | {score} - | cat", 1, []
        yield "metrics", "--pairs", f"{MRSR} metrics -q --pairs pairs.csv", COHORT, []
        for name, words in TABLES.items():
            yield name, "files", f"{MRSR} {name} --quiet {words}", 1, []
        yield "plot slices", "files", f"{MRSR} plot slices -q coarse.nii.gz fine.nii.gz out.png", 1, []
        yield "split", "files", f"rm -rf study; {MRSR} split -q --test-only scans.csv study", 1, []
        yield "info", "files", f"{MRSR} info coarse.nii.gz", 1, []
        yield "--help", "", f"{MRSR} --help", 1, ["nibabel"]
        for name, words in OTHERS.items():
            line = f"{MRSR} {name} --quiet {' '.join(words)} out.nii.gz"
            yield name, "files", line, 1, ["paper"] * name.endswith("unet")


def peer_line(peer, python, sigma):
    if peer == "paper":
        return f"{PYTHON} {shlex.quote(str(HERE / 'paper_pipeline.py'))} coarse.nii.gz fine.nii.gz out.nii.gz"
    arguments = {
        "fslpy": "fine.nii.gz out.nii.gz",
        "skimage": "fine.nii.gz noisy.nii.gz",
        "nibabel": "",
        "registration": "fine.nii.gz ax.nii.gz",
        "least_squares": f"fine.nii.gz out.nii.gz {' '.join(STACKS)}",
        **dict.fromkeys(["scipy", "simpleitk"], "coarse.nii.gz fine.nii.gz out.nii.gz"),
        **dict.fromkeys(["bm4d", "dipy", "dipy_classic", "ants"], f"noisy.nii.gz {sigma} out.nii.gz"),
    }
    return f"{shlex.join([str(python), str(HERE / 'peers.py'), peer])} {arguments[peer]}"


def psnr():
    """Of the last output, inside the head."""
    with ProcessPoolExecutor(1) as apart:
        return apart.submit(_psnr).result()


def _psnr():
    from scipy import ndimage

    estimate, truth = (nib.load(name).get_fdata(dtype="f4") for name in ("out.nii.gz", "fine.nii.gz"))
    head = ndimage.gaussian_filter(truth, 2) > 0.08 * np.percentile(truth, 99.5)
    return f"{10 * np.log10(truth.max() ** 2 / np.square(estimate - truth)[head].mean()):.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=lambda name: Path(name).absolute())
    parser.add_argument("--peers", type=lambda name: Path(name).absolute(), help="the peers' Python")
    parser.add_argument(
        "--before", type=lambda name: Path(name).absolute(), help="an earlier release's clone"
    )
    parser.add_argument("--only", default="", help="a regular expression for `size,command,interface`")
    parser.add_argument("--full", action="store_true", help="every method and peer at every size: hours")
    given, table = parser.parse_args(), csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["size", "command", "interface", "seconds", "peak_gb", "psnr", "peer", "times_faster"])
    lacks_ants = (
        given.peers and subprocess.run([given.peers, "-c", "import ants"], capture_output=True).returncode
    )
    # As pip has done for the peers.
    for package in filter(None, [registry.WEIGHTS.parent, given.before]):
        compileall.compile_dir(package, quiet=2)
    for size, shape in SIZES.items():
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            sigma, theirs = prepare(given.scan, shape), {}
            for name, interface, line, scans, peers in races(size, given.full):
                if not re.search(given.only, f"{size},{name},{interface}"):
                    continue
                seconds, memory = measure(line)
                scored = name.startswith(("denoise", "fuse")) and interface == "files" and size != "large"
                table.writerow(
                    [
                        size,
                        name,
                        interface,
                        f"{seconds / scans:.2f}",
                        f"{memory:.2f}",
                        psnr() if scored else "",
                    ]
                )
                for peer in peers if given.peers else []:
                    if peer == "ants" and lacks_ants:
                        continue
                    if size == "head" or given.full or peer not in SLOW_PEERS:
                        its, peak = theirs[peer] = theirs.get(peer) or measure(
                            peer_line(peer, given.peers, sigma)
                        )
                        row = [size, name, interface, f"{its:.2f}", f"{peak:.2f}", psnr() if scored else ""]
                        table.writerow([*row, peer, f"{its / seconds:.1f}"])
                if given.before and name in COMPARED and (size, interface) == ("head", "files"):
                    ours, its = in_turns(line, f"PYTHONPATH={shlex.quote(str(given.before))} {line}")
                    table.writerow(
                        [size, name, interface, f"{its:.2f}", "", "", "before", f"{its / ours:.2f}"]
                    )
                sys.stdout.flush()


if __name__ == "__main__":
    main()
