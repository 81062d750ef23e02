import os
import sys
from pathlib import Path

from qanat.cli.seatunnel import SCRIPTS
from qanat.cli.seatunnel.layout import lay_out
from qanat.server.config.files import Files, read_server_files


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_files_that_it_writes_are_read_without_a_remark(template):
    files = Files.under(template)
    found = read_server_files(files, has_shared_store=False)

    assert (found.settings.node.host, found.settings.port, found.settings.member_port) == ("127.0.0.1", 8080, 5801)
    assert found.notes == files.client_keys().notes == []
    assert all(os.access(template / "bin" / name, os.X_OK) for name in SCRIPTS)


def test_seatunnels_own_scripts_and_settings_are_kept_and_a_second_run_changes_nothing(tmp_path):
    for name, text in (("bin/seatunnel.sh", "java"), ("config/seatunnel.yaml", "mine")):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)

    lay_out(tmp_path)
    first = contents(tmp_path)
    lay_out(tmp_path)

    assert contents(tmp_path) == first
    assert first[tmp_path / "bin/seatunnel.sh.original"] == b"java"
    assert first[tmp_path / "config/seatunnel.yaml"] == b"mine"


def test_no_kept_script_is_overwritten_and_no_link_is_written_through(tmp_path):
    home, elsewhere = tmp_path / "home", tmp_path / "real.sh"
    script = home / "bin" / "seatunnel.sh"
    script.parent.mkdir(parents=True)
    elsewhere.write_text("java")
    script.symlink_to(elsewhere)
    lay_out(home)
    edited = script.read_text().replace("exec ", "export QANAT_HOME=/data\nexec ")
    script.write_text(edited)

    lay_out(home)

    assert elsewhere.read_text() == "java"
    assert (home / "bin/seatunnel.sh.original").readlink() == elsewhere
    assert (home / "bin/seatunnel.sh.original2").read_text() == edited


def test_a_script_works_through_a_link_and_with_a_python_whose_path_needs_quoting(seatunnel, monkeypatch, tmp_path):
    odd = tmp_path / "my 'venv' \"$HOME\""
    odd.symlink_to(sys.prefix)
    monkeypatch.setattr(sys, "executable", str(odd / Path(sys.executable).relative_to(sys.prefix)))
    lay_out(seatunnel.home)
    (tmp_path / "stop").symlink_to(seatunnel.home / "bin" / "stop-seatunnel-cluster.sh")
    seatunnel.replace("hazelcast.yaml", "cluster-name: seatunnel", "cluster-name: linked")

    assert seatunnel.spawn(tmp_path / "stop").wait().out == "linked is not running.\n"


def test_a_place_that_is_no_folder_is_refused(qanat):
    (qanat.folder / "taken").write_text("")

    result = qanat("layout", "taken")

    assert result.code == 2
    assert "cannot write here" in result.err
