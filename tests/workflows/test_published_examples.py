"""DolphinScheduler's own example files, which are kept beside the checkout and are no part of it."""

import re
from pathlib import Path

import pytest

from qanat.model.errors import ConfigError
from qanat.workflows.loading import load_files
from qanat.workflows.writing import yaml_text
from tests.workflows.helpers import load, save

EXAMPLES = Path(__file__).parents[3] / "shared" / "dolphinscheduler" / "examples"
FILES = sorted([*EXAMPLES.glob("yaml/*.yaml"), *EXAMPLES.glob("export/*.json")])


@pytest.mark.skipif(not FILES, reason="DolphinScheduler's examples are not here")
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_an_example_loads_once_it_is_given_what_it_says_it_lacks(path):
    lacks = ""
    try:
        load_files([path])
    except ConfigError as error:
        lacks = str(error)
    for resource in re.findall("there is no resource file (.*)", lacks):
        save("stand-in", resource)

    bundle = load_files([path], names=dict.fromkeys(re.findall("--reference (.*)=NAME", lacks), "named")).bundles[-1]

    assert load(yaml_text(bundle)).bundles == [bundle]
