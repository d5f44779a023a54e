"""Commands on a study."""

import typer

commands = typer.Typer()
