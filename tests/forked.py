"""The `mrsr` command in a process of its own, forked from one that has loaded the libraries.

Importing them takes longer than most tests do. mrsr itself is imported afresh, and its streams are pipes.
"""

import multiprocessing
import os
import runpy
import sys
from concurrent.futures import ThreadPoolExecutor
from subprocess import CompletedProcess

SERVER = multiprocessing.get_context("forkserver")
SERVER.set_forkserver_preload(["click", "nibabel", "scipy.ndimage", "SimpleITK", "torch", "torch._dynamo"])


def run(arguments, stdin):
    (its_in, our_in), (our_out, its_out), (our_err, its_err) = (SERVER.Pipe(duplex=False) for _ in range(3))
    process = SERVER.Process(target=_main, args=(arguments, dict(os.environ), [its_in, its_out, its_err]))
    process.start()
    for end in (its_in, its_out, its_err):
        end.close()
    with ThreadPoolExecutor(3) as pool:
        pool.submit(_write, our_in, stdin)
        stdout, stderr = pool.map(_read, (our_out, our_err))
    process.join()
    return CompletedProcess(arguments, process.exitcode, stdout, stderr)


def _main(arguments, environment, pipes):
    for number, pipe in enumerate(pipes):
        os.dup2(pipe.fileno(), number)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = ["mrsr", *arguments]
    sys.stdin, sys.stdout = os.fdopen(0), os.fdopen(1, "w", closefd=False)
    runpy.run_module("mrsr", run_name="__main__")


def _write(pipe, data):
    with pipe, os.fdopen(pipe.fileno(), "wb", closefd=False) as stream:
        stream.write(data)


def _read(pipe):
    with pipe, os.fdopen(pipe.fileno(), "rb", closefd=False) as stream:
        return stream.read()
