"""`qanat workflow`. Each command imports its work when it runs, so that `--help` is quick."""

from qanat.cli.commands import command_group
from qanat.cli.workflows import definitions_app, runs_app

app = command_group("Define, schedule and run workflows, as DolphinScheduler does.")
app.add_typer(definitions_app.app)
app.add_typer(runs_app.app)
