"""`qanat workflow` straight on the store."""

import json
import signal

import psutil

from tests.cli.helpers import fake, ids, into, one_to
from tests.support.processes import is_alive
from tests.support.servers import PASSWORD, USER
from tests.support.waiting import wait_until
from tests.support.workflows import apply, document, id_in, pids_in, shell, succeeds
from tests.workflows.helpers import export_text, exported
from tests.workflows.helpers import shell as exported_shell


def test_a_workflow_of_every_kind_of_work_runs_from_what_was_stored(qanat, postgres):
    qanat.env["SHOP_PASSWORD"] = PASSWORD
    succeeds(
        qanat("connection", "set", "shop", "--url", postgres.url, "--user", USER, "--password-env", "SHOP_PASSWORD")
    )
    succeeds(qanat("connection", "test", "shop"))
    succeeds(qanat("environment", "set", "greeting", "--script", "export WORD=hello"))
    job = qanat.job(fake(30), into(postgres))
    (script := qanat.folder / "say.sh").write_text('echo "$WORD $1 on $2"')
    count = {"datasource_name": "shop", "sql": "SELECT count(*) AS n FROM copied WHERE id > ${least}"}
    apply(
        qanat,
        document(
            {"name": "copy", "task_type": "SeaTunnel", "job": job.name},
            {"name": "count", "task_type": "Sql", "deps": ["copy"], "output_params": {"n": 0}, **count},
            {"name": "twice", "task_type": "Python", "deps": ["count"], "definition": "print('twice:', ${n} * 2)"},
            shell(
                "say", "./say.sh ${n} $[yyyy-MM-dd-1]", "twice", resource_list=["say.sh"], environment_name="greeting"
            ),
            param={"least": 0},
        ),
    )
    job.unlink()
    script.unlink()

    result = succeeds(qanat("workflow", "run", "w", "--wait", "-p", "least=10", "--at", "2025-03-01"))

    assert ids(postgres) == one_to(30)
    log = succeeds(qanat("logs", id_in(result.out))).out
    assert "[step twice] twice: 40" in log
    assert "[step say] hello 20 on 2025-02-28" in log


def test_a_failed_run_says_how_to_go_on_and_a_recovery_does(qanat):
    marks, mended = qanat.folder / "marks", qanat.folder / "mended"
    apply(qanat, document(shell("a", f"echo a >> {marks}"), shell("b", f"ls {mended} && echo b >> {marks}", "a")))

    failed = qanat("workflow", "run", "w", "--wait")
    run = id_in(failed.out)
    assert failed.code == 1
    assert "No such file" in failed.err
    assert f"To go on: qanat workflow recover {run}" in failed.err
    assert [each["state"] for each in json.loads(qanat("status", run, "--json").out)["steps"]] == [
        "SUCCEEDED",
        "FAILED",
    ]
    mended.touch()

    succeeds(qanat("workflow", "recover", run, "--wait"))
    assert marks.read_text().split() == ["a", "b"]


def test_a_start_value_that_would_be_code_fails_the_step_and_can_be_read_from_the_environment(qanat):
    harm, seen = qanat.folder / "harm", qanat.folder / "seen"
    steps = shell("pasted", "echo ${note}"), shell("read", f'printf %s "$QANAT_PARAM_NOTE" > {seen}')
    apply(qanat, document(*steps, param={"note": "plain"}))

    result = qanat("workflow", "run", "w", "--wait", "-p", f"note=$(touch {harm})")

    assert (result.code, harm.exists(), seen.read_text()) == (1, False, f"$(touch {harm})")
    assert "read the environment variable QANAT_PARAM_NOTE" in result.err


def start_sleepers(qanat):
    pids = qanat.folder / "pids"
    command = f"if [ ! -e {pids} ]; then setsid sleep 600 & echo $! >> {pids}; echo $$ >> {pids}; sleep 600; fi"
    apply(qanat, document(shell("a", command), execution_type="serial_wait"))
    running = qanat.start("workflow", "run", "w", "--wait")
    return running, list(map(psutil.Process, pids_in(pids, 2)))


def test_ctrl_c_stops_the_run_with_all_its_processes(qanat):
    running, processes = start_sleepers(qanat)

    running.interrupt()

    result = running.wait()
    assert result.code == 130
    assert f"qanat workflow resume {id_in(result.out)}" in result.err
    assert not any(map(is_alive, processes))


def test_a_killed_command_leaves_neither_processes_nor_a_run_that_blocks_the_next(qanat):
    running, processes = start_sleepers(qanat)
    second = qanat.start("workflow", "run", "w", "--wait")
    wait_until(lambda: f"it is the turn of run {id_in(running.out)}" in second.out, "the second to wait")

    running.send_signal(signal.SIGKILL)

    succeeds(second.wait())
    wait_until(lambda: not any(map(is_alive, processes)), "the step's processes to end")
    assert "ended before the workflow did" in qanat("why", id_in(running.out)).out


def test_a_backfill_that_is_blocked_ends_its_wait_and_a_recovery_runs_the_rest(qanat):
    marks, mended = qanat.folder / "marks", qanat.folder / "mended"
    apply(qanat, document(shell("a", f"[ $[dd] != 02 -o -e {mended} ] && echo $[dd] >> {marks}")))

    blocked = qanat("workflow", "backfill", "w", "--from", "2025-01-01", "--to", "2025-01-04", "--wait")
    assert (blocked.code, blocked.out.count("blocked by")) == (1, 2)
    mended.touch()

    succeeds(qanat("workflow", "recover", blocked.err.split()[-1], "--wait"))
    assert marks.read_text().split() == ["01", "02", "03", "04"]


def test_a_run_that_no_server_is_there_for_says_so_and_can_be_stopped(qanat):
    apply(qanat, document(execution_type="serial_wait"))

    started = succeeds(qanat("workflow", "run", "w"))

    assert "no server is running" in started.err
    assert "The run: no server is running" in qanat("why", id_in(started.out)).out
    behind = qanat.start("workflow", "run", "w", "--wait")
    wait_until(lambda: f"run {id_in(started.out)} needs a server" in behind.out, "the next run to name it")
    assert "is CANCELED" in succeeds(qanat("stop", id_in(started.out))).out
    succeeds(behind.wait())


def test_all_faults_of_all_files_are_told_at_once_and_nothing_is_applied(qanat):
    (qanat.folder / "good.yaml").write_text(json.dumps(document(name="good")))
    (qanat.folder / "bad.yaml").write_text(
        "workflow:\n  name: bad\n  schedule: 0 0 25 * * ?\ntasks:\n"
        "  - {name: a, task_type: Shell, command: 'echo $[i+1]', deps: [b]}\n"
        "  - {name: b, task_type: Shell, command: 'true', deps: [a, absent]}\n"
        "  - {name: c, task_type: Spark}\n"
    )

    result = qanat("workflow", "apply", "good.yaml", "bad.yaml")

    assert result.code == 2
    for words in ("bad.yaml:3:", "bad.yaml:5:", "bad.yaml:6:", "bad.yaml:7:", "cycle", "absent", "Spark"):
        assert words in result.err
    assert json.loads(qanat("workflow", "list", "--json").out) == []


def test_an_export_converts_to_a_file_that_is_the_same_version(qanat):
    workflow = exported(exported_shell(1, "a"), exported_shell(2, "b", taskGroupId=4), edges=[(0, 1), (1, 2)])
    (qanat.folder / "etl.json").write_text(export_text(workflow))
    assert "add --reference pool:4=NAME" in qanat("workflow", "check", "etl.json").err
    succeeds(qanat("workflow", "apply", "etl.json", "--reference", "pool:4=db"))

    (qanat.folder / "etl.yaml").write_text(
        succeeds(qanat("workflow", "convert", "etl.json", "--reference", "pool:4=db")).out
    )

    assert "is unchanged at version 1" in succeeds(qanat("workflow", "apply", "etl.yaml")).out


def test_cron_prints_the_next_ticks(qanat):
    result = qanat("workflow", "cron", "0 0 0 LW * ?", "--zone", "UTC", "--after", "2025-01-01", "--count", 2)

    assert result.out.split() == ["2025-01-31T00:00:00+00:00", "2025-02-28T00:00:00+00:00"]


def test_json_leaves_alone_the_values_whose_names_sound_like_its_own_times(qanat):
    values = {"since": "yesterday", "created_at": "2025-03-01"}
    apply(qanat, document())
    succeeds(qanat("project", "set", "p", "-p", "at=noon"))

    run = id_in(succeeds(qanat("workflow", "run", "w", *(f"--param={k}={v}" for k, v in values.items()))).out)

    assert json.loads(succeeds(qanat("status", run, "--json")).out)["parameters"] == values
    assert json.loads(succeeds(qanat("project", "list", "--json")).out)[0]["settings"] == {"param": {"at": "noon"}}
    succeeds(qanat("project", "delete", "p"))
    assert qanat("project", "delete", "p").code == 2
