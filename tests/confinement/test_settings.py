import pytest

from qanat.model.confinement import Confinement, OutOfBounds
from qanat.model.environment import ALLOWED_PATHS, ALLOWED_VARIABLES
from qanat.model.errors import ConfigError


def test_without_either_setting_everything_is_allowed(folders, monkeypatch):
    monkeypatch.delenv(ALLOWED_PATHS)
    monkeypatch.delenv(ALLOWED_VARIABLES)
    confinement = Confinement.from_environment()
    assert confinement.allows_path(folders.key)
    assert confinement.allows_variable("ANY")


@pytest.mark.parametrize(("empty", "unset"), [(ALLOWED_PATHS, ALLOWED_VARIABLES), (ALLOWED_VARIABLES, ALLOWED_PATHS)])
def test_one_empty_setting_allows_nothing(folders, monkeypatch, empty, unset):
    monkeypatch.setenv(empty, "")
    monkeypatch.delenv(unset)
    confinement = Confinement.from_environment()
    assert not confinement.allows_path(folders.inside)
    assert not confinement.allows_variable("SHOP_NAME")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *((ALLOWED_PATHS, text) for text in ("data", "/a:", "/a::/b", "/a,/b", "/a/*", '"/a"')),
        *((ALLOWED_VARIABLES, text) for text in ("A B", "A:B", "A,,B", "A=hunter2")),
    ],
)
def test_a_malformed_setting_is_an_error(monkeypatch, name, text):
    monkeypatch.setenv(name, text)
    with pytest.raises(ConfigError, match=name) as caught:
        Confinement.from_environment()
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("path", [".", "new/file", "own/../new", "link/../inside/new", "~/inside/new", "keys/other"])
def test_what_ends_inside_is_allowed(folders, monkeypatch, path):
    monkeypatch.chdir(folders.inside)
    assert Confinement.from_environment().allows_path(path)


@pytest.mark.parametrize(
    "path",
    ["..", "../inside-not", "link", "link/new", "link/../x", "new/../link/x", "~/x", "own/home/x", "keys/key", "a\0"],
)
def test_what_ends_outside_or_in_qanats_own_files_is_refused(folders, monkeypatch, path):
    monkeypatch.chdir(folders.inside)
    with pytest.raises(OutOfBounds, match="outside the folders that jobs may use"):
        Confinement.from_environment().require_path(path)


def test_allowing_everything_still_keeps_qanats_own_out_of_reach(folders, monkeypatch):
    monkeypatch.setenv(ALLOWED_PATHS, "/")
    monkeypatch.setenv(ALLOWED_VARIABLES, "*")
    confinement = Confinement.from_environment()
    assert confinement.allows_path(folders.outside)
    assert confinement.allows_variable("ANY")
    assert not any(map(confinement.allows_path, (folders.home, folders.key, "~/.ssh/id", "/proc/self/environ")))
    assert not any(map(confinement.allows_variable, ("QANAT_KEY", "QANAT_STORE", "QANAT_AUTH")))


def test_an_allowed_folder_may_be_named_by_a_link(folders, monkeypatch):
    monkeypatch.setenv(ALLOWED_PATHS, f"/nowhere:{folders.inside}/link")
    assert Confinement.from_environment().allows_path(folders.outside / "new")
