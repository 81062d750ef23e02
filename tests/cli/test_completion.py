import os
import subprocess
import sys
from pathlib import Path

import pytest

# What readline does at a Tab. An empty answer leaves it to complete a file's name, because of `-o default`.
PRESS_TAB = """
eval "$(qanat completion bash)"
complete -p qanat
for line; do
    read -ra COMP_WORDS <<< "$line"
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    PYTHONPROFILEIMPORTTIME=1 _qanat_completion qanat
    echo "${COMPREPLY[*]}"
done
"""
ANSWERS = {
    "qanat --version wor": "worker workers workflow",
    "qanat workflow recov": "recover",
    "qanat server --tls": "--tls-cert --tls-key",
    "qanat worker --log-format j": "json",
    "qanat run job": "",
}


def test_bash_completes_commands_flags_and_choices_without_a_store_or_a_file_written(tmp_path):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    env = {"PATH": path, "HOME": str(tmp_path), "QANAT_STORE": "nonsense"}

    done = subprocess.run(["bash", "-c", PRESS_TAB, "-", *ANSWERS], env=env, capture_output=True, text=True, check=True)

    assert done.stdout.splitlines() == ["complete -o default -F _qanat_completion qanat", *ANSWERS.values()]
    assert "qanat.cli.app" in done.stderr
    assert [name for name in ("sqlalchemy", "pyarrow", "http.client") if name in done.stderr] == []
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("shell", "start"), [("zsh", "#compdef qanat"), ("fish", "complete --command qanat")])
def test_the_other_shells_have_scripts_of_their_own(qanat, shell, start):
    assert qanat("completion", shell).out.startswith(start)
