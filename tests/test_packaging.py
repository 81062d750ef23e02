"""Qanat installs with no compiler and no extras, and runs away from its checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]

# The first run downloads every dependency.
pytestmark = pytest.mark.timeout(900)


def run(*command, **arguments) -> str:
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, **arguments)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout}\n{done.stderr}"
    return done.stdout


def pip(venv: Path, *arguments) -> None:
    # With the checkout on PYTHONPATH, pip would take Qanat for installed.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    run(venv / "bin/pip", *arguments, env=environment)


@pytest.fixture(scope="module")
def shared_venv(tmp_path_factory) -> Path:
    folder = tmp_path_factory.mktemp("venv")
    run(sys.executable, "-m", "venv", folder)
    return folder


@pytest.fixture
def venv(shared_venv):
    """A venv without Qanat. Dependencies stay from one test to the next, for speed."""
    yield shared_venv
    pip(shared_venv, "uninstall", "--yes", "qanat")


def install(venv: Path, requirement) -> None:
    constraints = CHECKOUT / "constraints.txt"
    pip(venv, "install", "--only-binary", ":all:", "--no-compile", "--constraint", constraints, requirement)


@pytest.fixture
def assert_it_works(venv, qanat, new_database):
    def check() -> None:
        def installed(program, *arguments) -> str:
            environment = {name: value for name, value in qanat.env.items() if name != "PYTHONPATH"}
            return run(venv / "bin" / program, *arguments, cwd=qanat.folder, env=environment, timeout=120)

        assert Path(installed("python", "-c", "import qanat; print(qanat.__file__)")).is_relative_to(venv.resolve())

        source, target = new_database("sqlite"), new_database("sqlite")
        source.execute("CREATE TABLE wells (id INTEGER PRIMARY KEY, name TEXT)")
        source.insert("wells", [(1, "Gonabad"), (2, None)])
        job = qanat.job(
            source=source.options(plugin_name="Jdbc", table_path="wells"),
            sink=target.options(plugin_name="Jdbc", generate_sink_sql=True, table="wells"),
        )
        installed("qanat", "run", job)
        assert target.rows("SELECT * FROM wells ORDER BY id") == [(1, "Gonabad"), (2, None)]

    return check


def test_it_is_whole_and_runs_a_job_when_installed_from_a_wheel(venv, assert_it_works, qanat, tmp_path):
    pip(venv, "wheel", "--no-deps", "--wheel-dir", tmp_path, CHECKOUT)
    [wheel] = tmp_path.glob("qanat-*-py3-none-any.whl")

    install(venv, wheel)

    files = (path for path in (CHECKOUT / "src/qanat").rglob("*") if path.is_file() and path.suffix != ".pyc")
    with zipfile.ZipFile(wheel) as archive:  # Templates, static files and migrations too.
        assert {path.relative_to(CHECKOUT / "src").as_posix() for path in files} <= set(archive.namelist())
    assert_it_works()

    source = {"plugin_name": "FakeSource", "schema": {"fields": {"id": "int"}}}
    job = qanat.job(source, {"plugin_name": "Redis", "host": "127.0.0.1", "port": 1, "key": "k", "data_type": "list"})
    environment = {name: value for name, value in qanat.env.items() if name != "PYTHONPATH"}
    for command, code in (("check", 0), ("run", 1)):
        done = subprocess.run([venv / "bin/qanat", command, job], capture_output=True, text=True, env=environment)
        assert (done.returncode, "Sink[0]-Redis" in done.stderr, "FakeSource" in done.stderr) == (code, True, False)
        assert "its extra `redis`" in done.stderr


@pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="this copy is not a git checkout")
def test_it_runs_a_job_when_installed_from_a_git_url(venv, assert_it_works):
    """This installs the last commit, so it also catches a file that was never added."""
    install(venv, f"qanat @ git+{CHECKOUT.as_uri().replace('://', '://localhost')}")  # Older pips need a host.

    assert_it_works()
