"""The manual's commands, flags, routes and variables are those of the code, and the other way round."""

import json
import os
import re
import subprocess
import tomllib
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from fastapi import FastAPI

from qanat.server.app import add_routes
from tests.docs import shell
from tests.docs.pages import PAGES, ROOT, blocks_in

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
OTHERS_PROGRAMS = {"cd", "export", "keytool", "promtool"}
SPANS = [(page.name, span) for page in PAGES.values() for span in page.spans]
MANUAL = "\n".join(page.text for page in PAGES.values())


@cache
def routes():
    """The names of the query's parameters, by method and path."""
    add_routes(app := FastAPI(), "")
    return {
        (method.upper(), path): {each["name"] for each in route.get("parameters", ()) if each["in"] == "query"}
        for path, methods in app.openapi()["paths"].items()
        for method, route in methods.items()
    }


def route_of(method, url):
    parts = urlsplit(url)
    for (its_method, path), parameters in routes().items():
        if its_method == method and re.fullmatch(re.sub("{.*?}", "[^/]+", path), parts.path):
            assert set(parse_qs(parts.query, keep_blank_values=True)) <= parameters, url
            return method, path
    raise AssertionError(f"there is no route {method} {url}")


def check_curl(words):
    [url] = [word for word in words if word.startswith("http")]
    if "-d" in words:
        json.loads(words[words.index("-d") + 1])
    route_of("POST" if {"-d", "--data-binary"} & set(words) else "GET", url)


def check_pip(words):
    for word in words:
        for extras in re.findall(r"\[(.*)\]", word):
            assert set(extras.split(",")) <= set(PROJECT["optional-dependencies"])
        if word.startswith("./"):
            assert (ROOT / word / "pyproject.toml").exists()
        if ".whl" in word:
            assert f"/qanat-{PROJECT['version']}-py3-none-any.whl" in word


def check_python(words):
    if words[0] == "-m":
        spec = find_spec(words[1])
        assert spec, f"there is no module {words[1]}"
        path = Path(spec.origin or spec.submodule_search_locations[0])
    else:
        path = ROOT / words[0]
        assert path.is_file()
    folder = path if path.is_dir() else path.parent
    source = "".join(file.read_text() for file in folder.rglob("*.py"))
    assert [word for word in words if word.startswith("--") and f'"{word}"' not in source] == []


def check_paths(words):
    assert [word for word in words if "/" in word and not (ROOT / word).exists()] == []


CHECKS = {"qanat": shell.parse_qanat, "curl": check_curl, "pip": check_pip, "python": check_python}


def check(script):
    for program, *words in shell.commands_in(script):
        name = Path(program).name
        if name in CHECKS:
            CHECKS[name](words)
        elif name in shell.SCRIPT_FLAGS:
            shell.parse_script(name, words)
        elif name not in OTHERS_PROGRAMS:
            assert name == "pytest" or os.access(ROOT / program, os.X_OK), f"nothing checks {program}"
            check_paths(words)


@pytest.mark.parametrize("block", blocks_in("sh"), ids=str)
def test_a_shell_block_holds_only_commands_that_parse(block):
    subprocess.run(["bash", "-n"], input=block.text, text=True, check=True)
    check(block.text)


@pytest.mark.parametrize(
    "path", sorted([*ROOT.glob("examples/*.conf"), *ROOT.glob("examples/*.yaml")]), ids=lambda p: p.name
)
def test_so_does_an_examples_comment(path):
    lines = re.findall(r"^#   (.*)", path.read_text(), re.MULTILINE)

    assert lines
    check("\n".join(lines))


@pytest.mark.parametrize(
    "line",
    [
        "qanat rnu job.conf",
        "A=1 qanat run job.conf --resumme 1 > out",
        "qanat workflow run",
        "true | qanat jobs",
        "bin/seatunnel.sh --confg job.conf",
        "curl http://127.0.0.1/submit-job",
        "curl 'http://127.0.0.1/api/jobs?limt=1'",
        "pip install '.[everything]'",
        "python -m tests.simulation --sedes 1",
    ],
)
def test_a_wrong_line_would_be_found(line):
    with pytest.raises(Exception, match=r"(?i)no such|missing|nothing checks|no flag|no route|limt|everything|sedes"):
        check(line)


def test_a_command_in_a_sentence_or_a_table_exists_with_its_flags():
    wrong = []
    for page, span in SPANS:
        if span.startswith("qanat "):
            command, rest = shell.subcommand(span.split()[1:])
            is_unknown = hasattr(command, "commands") and rest and rest[0][0].islower()
            flags = set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", " ".join(rest))) - {"--help"}
            if is_unknown or not flags <= shell.flags_of(command):
                wrong.append(f"{page}: {span}")

    assert wrong == []


def test_every_command_and_flag_is_in_the_manual():
    code = " ".join([*(span for _, span in SPANS), *(block.text for block in blocks_in("sh", "console"))])
    named = set(re.findall(r"[\w-]+", code))
    scripts = [str(flag) for flags in shell.SCRIPT_FLAGS.values() for flag in flags if str(flag) != "--help"]
    commands = [
        (*words, *(max(each.opts, key=named.__contains__) for each in command.params if each.opts[0][0] == "-"))
        for words, command in shell.every_subcommand()
    ]

    assert [word for words in (scripts, *commands) for word in words if word not in named] == []


def test_the_routes_in_the_text_exist_and_cover_all_of_qanats_own():
    named = {route_of(*span.split()) for _, span in SPANS if re.fullmatch(r"(GET|POST|PUT|DELETE) /\S+", span)}

    assert {route for route in routes() if route[1].startswith("/api/")} - named == set()


def test_the_environment_variables_in_the_text_exist():
    sources = "".join(path.read_text() for folder in ("src", "tests") for path in (ROOT / folder).rglob("*.py"))
    named = set(re.findall(r"\bQANAT_(?!PARAM_|FILE_)[A-Z_]+", MANUAL))
    units = "".join(path.read_text() for path in ROOT.glob("deploy/systemd/*"))

    assert sorted(name for name in named if name not in sources + units) == []
