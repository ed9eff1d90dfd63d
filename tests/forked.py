"""The `mrsr` command in a process of its own, forked from one that has loaded the libraries.

Importing them takes longer than most tests do. mrsr itself is imported afresh.
"""

import marshal
import multiprocessing
import os
import runpy
import shlex
import socket
import socketserver
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import Connection, wait
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import TemporaryDirectory
from threading import Lock, Thread

CLIENT = Path(__file__).with_name("forked_client.py")
SERVER = multiprocessing.get_context("forkserver")
SERVER.set_forkserver_preload(
    [
        __name__,
        *("click", "jinja2", "nibabel", "psutil", "rich.table", "safetensors.torch", "SimpleITK", "tqdm"),
        *("matplotlib.backends.backend_agg", "matplotlib.backends.backend_pdf", "matplotlib.figure"),
        *("scipy.ndimage", "scipy.stats", "torch", "torch._dynamo"),
    ]
)


def start(arguments, streams=(), environment=None, folder="."):
    """The running process. It takes over `streams`, as its standard input, output and error."""
    environment = environment or dict(os.environ)
    process = SERVER.Process(target=_main, args=(list(map(str, arguments)), streams, environment, folder))
    process.start()
    for stream in streams:
        stream.close()
    return process


def run(arguments, stdin):
    (its_in, our_in), (our_out, its_out), (our_err, its_err) = (SERVER.Pipe(duplex=False) for _ in range(3))
    process = start(arguments, [its_in, its_out, its_err])
    with ThreadPoolExecutor(3) as pool:
        pool.submit(_write, our_in, stdin)
        stdout, stderr = pool.map(_read, (our_out, our_err))
    process.join()
    return CompletedProcess(arguments, process.exitcode, stdout, stderr)


@contextmanager
def launcher():
    """The text of a script that stands in for bin/mrsr: it has this process start the command."""
    with (
        TemporaryDirectory() as folder,
        socketserver.ThreadingUnixStreamServer(f"{folder}/socket", _Launch) as server,
    ):
        Thread(target=server.serve_forever).start()
        client = [sys.executable, "-IS", str(CLIENT), server.server_address]
        try:
            yield f'#!/bin/sh\nexec {shlex.join(client)} "$@"\n'
        finally:
            server.shutdown()


class _Launch(socketserver.StreamRequestHandler):
    # Starting a process polls the others, and only one thread may read an exit status.
    lock = Lock()

    def handle(self):
        streams = list(map(Connection, socket.recv_fds(self.request, 1, 3)[1]))
        arguments, environment, folder = marshal.load(self.rfile)
        with self.lock:
            process = start(arguments, streams, environment, folder)
        wait([process.sentinel])
        with self.lock:
            process.join()
        self.wfile.write(marshal.dumps(process.exitcode))


def _main(arguments, streams, environment, folder):
    for number, stream in enumerate(streams):
        os.dup2(stream.fileno(), number)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    sys.argv = ["mrsr", *arguments]
    sys.stdin, sys.stdout = os.fdopen(0), os.fdopen(1, "w", closefd=False)
    runpy.run_module("mrsr", run_name="__main__")


def _write(pipe, data):
    with pipe, os.fdopen(pipe.fileno(), "wb", closefd=False) as stream:
        stream.write(data)


def _read(pipe):
    with pipe, os.fdopen(pipe.fileno(), "rb", closefd=False) as stream:
        return stream.read()
