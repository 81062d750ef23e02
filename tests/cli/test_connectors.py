"""`qanat connectors`, and plugins that are missing or broken."""

import json
import re

import pytest

from qanat.connectors import extras
from qanat.connectors.registry import plugin_names

BROKEN = """
[qanat.sinks]
Console = json:JSONDecoder
Absent = no_such_module:Options
NoModel = json:JSONDecoder
Garbled = !
Abstract = qanat.connectors.options:SinkOptions
"""


def test_every_plugin_is_listed_and_every_sink_with_a_guarantee(qanat):
    entries = json.loads(qanat("connectors", "--json").out)

    for role in ("source", "transform", "sink"):
        assert [entry["name"] for entry in entries if entry["role"] == role] == plugin_names(role)
    assert [entry["name"] for entry in entries if entry["role"] == "sink" and not entry["guarantee"]] == ["Redis"]
    assert [entry["name"] for entry in entries if entry["error"] or entry["missing_extra"]] == []
    promises = dict(re.findall(r"(?m)^(\S+) +sink +qanat \S+ +(.+?) *$", qanat("connectors").out))
    assert [promises[name] for name in ("Jdbc", "Redis")] == ["exactly once", "depends on its options"]


def test_a_connector_shows_its_options_in_each_role(qanat):
    shown, unknown = qanat("connectors", "kafka"), qanat("connectors", "Kafak")

    assert re.findall(r"(?m)^Kafka (\w+), from", shown.out) == ["source", "sink"]
    assert "bootstrap.servers (text; required)" in shown.out
    assert (unknown.code, "did you mean 'Kafka'?" in unknown.err) == (2, True)


@pytest.mark.parametrize(("plugin", "extra"), [("S3File", "s3"), ("MongoDB", "mongodb"), ("LocalFile", None)])
def test_an_extra_that_is_not_installed_is_named(plugin, extra, monkeypatch):
    from importlib import metadata

    requirements = metadata.requires("qanat")
    monkeypatch.setattr(metadata, "requires", lambda _: [f"not-installed-{each}" for each in requirements])
    monkeypatch.setattr(extras, "_packages_by_extra", extras._packages_by_extra.__wrapped__)

    assert extras.missing_extra(plugin) == extra


def test_a_broken_package_is_named_and_harms_no_other_plugin(qanat):
    (package := qanat.folder / "site" / "broken-1.dist-info").mkdir(parents=True)
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: broken\nVersion: 1\n")
    (package / "entry_points.txt").write_text(BROKEN)
    qanat.env["PYTHONPATH"] = str(package.parent)
    source = {"plugin_name": "FakeSource", "schema": {"fields": {"id": "int"}}}
    causes = {"Absent": "No module named", "NoModel": "not a subclass of SinkOptions", "Abstract": "not define build"}
    causes["Garbled"] = "Error"

    result = qanat("check", *(qanat.job(source, {"plugin_name": name}) for name in (*causes, "Console")))

    assert "1 of 5 jobs passed" in result.out
    for name, cause in causes.items():
        assert re.search(
            f"the sink {name} cannot be loaded: .*{cause}.*\n  fix: repair the package broken 1", result.err
        )
    assert qanat("connectors").out.count("cannot be loaded") == len(causes)
