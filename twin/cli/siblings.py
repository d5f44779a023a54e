"""Commands on unmonitored bridges."""

import typer

commands = typer.Typer()
