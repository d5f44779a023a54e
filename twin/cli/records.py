"""Commands on measurements alone."""

import typer

commands = typer.Typer()
