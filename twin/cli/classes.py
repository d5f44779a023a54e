"""Commands that label damage."""

import typer

commands = typer.Typer()
