"""Hands a command line and its streams to `forked.launcher`, and ends as the command did."""

import marshal
import os
import socket
import sys

address, *arguments = sys.argv[1:]
with socket.socket(socket.AF_UNIX) as server:
    server.connect(address)
    socket.send_fds(server, [b"."], [0, 1, 2])
    server.sendall(marshal.dumps((arguments, dict(os.environ), os.getcwd())))  # noqa: PTH109
    sys.exit(marshal.load(server.makefile("rb")))
