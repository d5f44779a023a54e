"""Commands on measurements alone."""

from pathlib import Path
from typing import Annotated

import typer

from twin.cli.shell import Folder, running

commands = typer.Typer()


@commands.command()
def monitor(records: Path, output: Folder, reference: Annotated[str, typer.Option(metavar="ROWS")]) -> None:
    """Chart records against a reference period, and say when a lasting change began."""
    with running():
        from twin.workflows.monitor import monitor, write_monitoring

        result = monitor(records, reference)
        write_monitoring(result, output)
    print(result.finding)
