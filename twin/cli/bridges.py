"""Commands on a bridge file."""

import typer

commands = typer.Typer()
