"""Commands on a bridge file."""

from json import dumps
from pathlib import Path
from typing import Annotated

import typer

from twin.cli.shell import File, Json, Seed, running

commands = typer.Typer()
BridgeName = Annotated[str, typer.Argument(metavar="BRIDGE", help="A bridge file, or z24 or s101.")]


@commands.command()
def modes(
    bridge: BridgeName,
    count: Annotated[int, typer.Option(metavar="N", help="How many modes, the measured ones first.")] = 8,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the shapes: .png, .svg or .pdf.")
    ] = None,
    json: Json = False,
) -> None:
    """Print a bridge's modes beside the measured ones."""
    with running() as progress:
        from twin.workflows import bridges

        solved = bridges.modes(bridge, count, plot, progress)
    keys = ("name", "kind", "frequency", "measured")
    print(dumps([{key: getattr(mode, key) for key in keys} for mode in solved], indent=2) if json else solved)


@commands.command()
def scenarios(
    bridge: BridgeName,
    output: File,
    classes: Annotated[str | None, typer.Option(metavar="H,d1,d4", help="By default, all of them.")] = None,
    damage: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=FROM:TO:LOSS", help="A class of your own: metres, and a fraction. Repeat for more."
        ),
    ] = None,
    samples: Annotated[
        int | None, typer.Option(metavar="N", help="Rows of each class; by default 60, and 100 of H.")
    ] = None,
    healthy: Annotated[int | None, typer.Option(metavar="N", help="Rows of H, if not as many.")] = None,
    noise: Annotated[float, typer.Option(help="Each frequency's standard deviation, as a fraction.")] = 0.0,
    seed: Seed = 0,
) -> None:
    """Simulate labelled frequencies of a healthy and a damaged bridge."""
    with running() as progress:
        from twin.workflows import bridges

        rows = bridges.scenarios(
            bridge, output, classes, damage or [], samples, healthy, noise, seed, progress
        )
    print(f"Wrote {rows:,} rows to {output}")


@commands.command()
def export(
    bridge: BridgeName,
    output: File,
    calibrated: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Use the calibrated values in this folder of results.")
    ] = None,
) -> None:
    """Write a bridge as a plain OpenSeesPy script."""
    with running():
        from twin.workflows import bridges

        bridges.export(bridge, output, calibrated)
    print(f"Wrote {output}")
