"""A command imports its own modules late. Most tests fork it with all of them loaded, which could hide a cycle."""

import subprocess
import sys

EACH_ONE_FIRST = """
import gc, importlib, os, pkgutil
gc.disable()
import pydantic.main, sqlalchemy
import qanat.cli.app

for module in pkgutil.walk_packages(qanat.cli.__path__, "qanat.cli."):
    if not module.name.endswith(".__main__"):
        if os.fork() == 0:
            importlib.import_module(module.name)
            os._exit(0)
        print(module.name, os.wait()[1], flush=True)
"""


def test_each_module_of_the_commands_can_be_the_first_to_load():
    done = subprocess.run([sys.executable, "-c", EACH_ONE_FIRST], capture_output=True, text=True, check=True)

    statuses = dict(line.split() for line in done.stdout.splitlines())
    assert statuses["qanat.cli.run"] == "0"
    assert set(statuses.values()) == {"0"}, done.stderr
