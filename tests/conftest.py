import os
from pathlib import Path

import pytest
from hypothesis import settings
from typer.testing import CliRunner

from twin.cli import app

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of measured records, which may not be redistributed with the project."""
    if not os.environ.get("TWIN_DATA"):
        pytest.skip("set TWIN_DATA to the folder of measured Z24, S101 and Munich records")
    return Path(os.environ["TWIN_DATA"]).resolve()


@pytest.fixture(scope="session")
def cli():
    """Run a command in this process: `cli("modes", "z24")` has exit_code, stdout and stderr."""
    return lambda *words: CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)
