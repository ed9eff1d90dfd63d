import logging

import pytest
from click.testing import CliRunner

from mrsr.cli.main import main


@pytest.fixture
def run(tmp_path, monkeypatch, caplog):
    """Run a command line within this process, in an empty folder; return its notes and errors."""
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO, "mrsr")

    def invoke(line, status=0):
        caplog.clear()
        result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert result.exit_code == status, caplog.text + result.output
        return caplog.text

    return invoke
