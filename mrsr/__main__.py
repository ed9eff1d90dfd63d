"""`python -m mrsr`."""

from mrsr.cli.main import run

run()
