"""The arguments of `qanat key`."""

from pathlib import Path
from typing import Annotated

import typer

from qanat.cli.commands import command_group, reporting_errors

app = command_group("The key that encrypts the store's secrets.")


@app.command()
def new(
    file: Annotated[
        Path | None, typer.Option("--file", metavar="FILE", help="Write it to a new file that only you can read.")
    ] = None,
) -> None:
    """Print a new key, for QANAT_KEY or the file that QANAT_KEY_FILE names."""
    from qanat.cli.keys import new_key

    with reporting_errors():
        new_key(file)


@app.command()
def rotate(
    abandons_lost_keys: Annotated[
        bool, typer.Option("--abandon-lost-keys", help="Go on without keys that are in use and cannot be had.")
    ] = False,
) -> None:
    """Encrypt the store's secrets anew with the first key, also those that were stored in the clear."""
    from qanat.cli.keys import rotate_key

    with reporting_errors():
        rotate_key(abandons_lost_keys)
