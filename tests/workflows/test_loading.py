import json
import re
from pathlib import Path

import pytest

from qanat.model.errors import ConfigError
from qanat.workflows.graph import Scope
from qanat.workflows.loading import load_document, load_files
from tests.workflows.helpers import JOB, export_text, exported, load, one_step, refusal, save, shell

SHELL = "task_type: Shell, command: ls"
JOB_WITH_A_BAD_DATE = json.dumps(JOB + 'env { job.name = "$[dd-1x]" }')


def only_step(text):
    [bundle] = load(text).bundles
    return bundle.definition.step(1)


def test_all_faults_are_told_at_once_in_order_with_their_places():
    told = refusal("""
        workflow:
          name: w
          schedule: 0 0 25 * * ?
          start_time: tomorrow
          param:
            day: $[yyyyMMdd-1/0]
        tasks:
          - {name: a, task_type: Shell, command: ls, deps: [b]}
          - {name: b, task_type: Shell, command: ls, deps: [a]}
          - name: extract
            task_type: Spark
          - name: d
            task_type: Shell
            deps: [a, extrct]
            timeout: soon
            input_params: {x: "$[j]"}
            command: echo $[i+1]
          - {name: d, task_type: Shell, comand: ls}
    """)

    expected = [
        "3:13: the hour cannot be 25",
        "4:15: 'tomorrow' is not a time",
        "6:10: $[yyyyMMdd-1/0] is not a date expression",
        "9:53: these steps form a cycle: a -> b -> a",
        "11:16: the step type Spark is not supported",
        "14:15: there is no step extrct",
        "15:14: 'soon' is not a length of time",
        "16:23: $[j] is not a date expression",
        "17:14: $[i+1] is not a date expression",
        "18:5: the key command is missing",
        "18:12: the step at w.yaml:12:5 is also named d",
    ]
    faults = re.findall(r"(?m)^w.yaml:(.*)\n  fix: ", told)
    assert [fault[: len(start)] for fault, start in zip(faults, expected, strict=True)] == expected
    assert told.startswith("11 faults:")
    assert "did you mean 'extract'" in told
    assert "rename comand" in told


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (f"{SHELL}, deps: a", "cycle: a -> a"),
        (f"{SHELL}, task_priority: urgent", "use 'HIGHEST', 'HIGH'"),
        (f"{SHELL}, fail_retry_times: many", "must be a whole number"),
        (f"{SHELL}, fail_retry_times: -1", "greater than or equal to 0"),
        (f"{SHELL}, input_params: {{a: '${{b}}', b: '${{a}}'}}", "a -> b -> a"),
        (f"{SHELL}, input_params: {{a: FILE(b.c)}}", "files are not passed"),
        (f"{SHELL}, resource_list: lib.sh", "no resource file lib.sh"),
        (f"{SHELL}, resource_list: a/../../lib.sh", "outside the workflow's folder"),
        ("command: ls", "task_type is missing"),
        ("task_type: Shell, command: [ls]", "command must be text"),
        ("""task_type: Shell, command: '$FILE{"a.sh"}'""", "a.sh: cannot read this file"),
        (r'task_type: Shell, command: "$FILE{\"\0\"}"', "NUL"),
        (r'task_type: Shell, command: "$WORKFLOW{\"\0\"}"', "NUL"),
        ("task_type: Shell, command: '${CONFIG.PROJECT}'", "no setting CONFIG.PROJECT"),
        ("task_type: Sql, datasource_name: db, sql: '/* none */'", "holds no statement"),
        ("task_type: Http, url: 'file:///a'", "not a URL of HTTP"),
        ("task_type: Http, url: 'http://localhost', http_check_condition: body_contains", "needs a text"),
        ("task_type: SeaTunnel", "exactly one job"),
        ("task_type: SeaTunnel, job: absent.conf", "absent.conf"),
        ("task_type: SeaTunnel, config: 'source { Nothing {} }, sink { Console {} }'", "Nothing"),
        ("task_type: Switch, condition: [{task: b, condition: '1 >'}]", "ends early"),
        ("task_type: Switch, condition: [{task: b}]", "there is no step b"),
        ("task_type: Switch, condition: [{task: b}, {task: c}]", "second default"),
        ("task_type: Condition, groups: [{groups: [{task: b}]}]", "there is no step b"),
        ("task_type: Dependent, groups: []", "groups is empty"),
        ("task_type: Dependent, groups: [{groups: [{workflow_name: x, dependent_date: then}]}]", "no period 'then'"),
    ],
)
def test_a_faulty_step_is_refused_at_its_line(step, cause):
    assert re.search(rf"(?m)^w.yaml:3:.*(?:\n  fix.*)?{re.escape(cause)}", refusal(one_step(step)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "this is not a workflow"),
        ("workflow: {name: w}\ntasks: []", "1 to 20,000 steps"),
        ("workflow: {name: w}\ntasks: [ls]", "a step must be keys and values"),
        (one_step(SHELL) + "schedule: '@daily'", "4:11: schedule stands outside workflow"),
        (one_step(SHELL, "timezone: Mars"), "no time zone 'Mars'"),
        (one_step(SHELL, "start_time: 2025-02-01, end_time: 2025-01-01"), "ends before it starts"),
        (one_step("task_type: SubWorkflow, workflow_name: w"), "start each other in a cycle: w -> w"),
        pytest.param("a: " + "[" * 100_000, "nest deeper", id="deep"),
        pytest.param('[{"a":' * 100_000, "nest deeper", id="deep export"),
        ("a: &a [*a]", "nest deeper"),
    ],
)
def test_a_faulty_workflow_is_refused(text, cause):
    assert cause in refusal(text)


def test_aliases_that_multiply_each_other_are_refused():
    levels = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(15))

    assert "aliases that multiply" in refusal(f"a0: &a0 x\n{levels}")
    assert "grows past the limit" in refusal(f"a: &a {'x' * 70_000}\nb: [{'*a,' * 1000}]")


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (one_step(f"{SHELL}, timeuot: 1"), "did you mean 'timeout'"),
        (one_step(f"{SHELL}, is_cache: true"), "runs every time"),
        (one_step(SHELL, "schedule: '0 0 0 30 2 ?', timezone: UTC"), "never fires"),
        (one_step(SHELL, "schedule: '0 30 2 * * ?'"), "follows the SDK's default, Asia/Shanghai"),
        (one_step(SHELL, "param: {month: '$[yyyy-MM-01]'}"), "a day earlier"),
        (one_step("task_type: Sql, datasource_name: db, sql: select 1; select 2"), "only its first statement"),
        (one_step(f"task_type: SeaTunnel, config: {JOB_WITH_A_BAD_DATE}"), "stays in the job"),
    ],
)
def test_what_is_legal_but_hardly_meant_is_warned_of(text, warning):
    [told] = load(text).warnings

    assert told.startswith("w.yaml:")
    assert warning in told


def test_one_faulty_file_refuses_all_and_names_are_unique_within_a_project():
    for name, project in ("ap", "bp", "cq"):
        save(one_step(SHELL, f"project: {project}"), f"flows/{name}.yml")

    with pytest.raises(ConfigError) as refused:
        load_files([Path("flows"), Path("absent.yaml")])

    assert str(refused.value).startswith("2 faults:\nabsent.yaml: cannot read")
    assert "flows/b.yml:1:18: the workflow w is also defined at flows/a.yml:1:18" in str(refused.value)


def test_values_keep_the_text_that_was_written_and_infer_their_type():
    step = only_step(
        one_step("task_type: SHELL, command: true, input_params: {a: 007, b: 1.10, c: no, d: 5, e: [1, x]}")
    )

    values = [f"{value.type} {value.text}" for value in step.input_params.values()]

    assert (type(step.command), step.command) == (str, "true")
    assert values == ["VARCHAR 007", "FLOAT 1.10", "BOOLEAN false", "INTEGER 5", 'LIST [1, "x"]']


def test_a_name_may_hold_any_visible_text_and_nothing_invisible():
    def named(name):
        return one_step(SHELL).replace("name: a", f'name: "{name}"')

    assert only_step(named("抽取 👩\u200d💻")).name == "抽取 👩\u200d💻"
    assert "invisible" in refusal(named("a\u200b"))


def test_a_bare_length_of_time_has_dolphinschedulers_unit():
    step = only_step(
        one_step("task_type: Http, url: 'http://localhost', timeout: 2, delay_time: 9s, socket_timeout: 500")
    )

    assert (step.timeout, step.delay_time, step.socket_timeout, step.fail_retry_interval) == (120, 9, 0.5, 60)


def test_the_project_of_the_command_is_for_workflows_that_name_none():
    projects = [
        load(one_step(SHELL, own), project="given").bundles[0].definition.workflow.project
        for own in ("", "project: own")
    ]

    assert projects == ["given", "own"]


def test_files_variables_settings_and_other_workflows_are_expanded_at_load(monkeypatch):
    monkeypatch.setenv("REGION", "north")
    monkeypatch.setenv("API_TOKEN", "hunter2")
    save("$ENV{REGION} $ENV{API_TOKEN} $ENV{NOT_SET} $$ENV{REGION} ${CONFIG.WORKFLOW_PROJECT}", "flows/run.sh")
    save(one_step(SHELL).replace("name: w", "name: child"), "flows/child.yaml")
    text = one_step("""task_type: Shell, command: '$FILE{"run.sh"}', description: '$WORKFLOW{"child.yaml"}'""")

    child, parent = (each.definition for each in load(text, "flows/w.yaml", project="p").bundles)

    assert child.workflow.name == parent.step(1).description == "child"
    assert parent.step(1).command == "north hunter2 $NOT_SET $ENV{REGION} p"
    assert parent.secrets == ("hunter2",)


def test_resources_and_a_job_with_its_includes_are_stored_with_the_workflow():
    save('include "blocks.conf"', "flows/jobs/main.conf")
    save(JOB, "flows/jobs/blocks.conf")
    save("ls", "flows/lib.sh")
    text = one_step(
        "task_type: SeaTunnel, job: ./jobs/main.conf", "resource_list: [/lib.sh, {name: /b.txt, content: b}]"
    )

    [bundle] = load(text, "flows/w.yaml").bundles
    save("pwd", "flows/lib.sh")

    assert (
        set(bundle.files) == set(bundle.definition.files) == {"jobs/main.conf", "jobs/blocks.conf", "lib.sh", "b.txt"}
    )
    assert load(text, "flows/w.yaml").bundles[0].definition != bundle.definition


def test_a_switch_and_a_condition_make_their_own_edges():
    [bundle] = load("""
        workflow: {name: w}
        tasks:
          - {name: first, task_type: Shell, command: ls}
          - {name: if, task_type: Condition, groups: [{groups: [{task: first}]}], success_task: switch, deps: first}
          - {name: switch, task_type: Switch, condition: [{task: last}]}
          - {name: last, task_type: Shell, command: ls}
    """).bundles
    graph = bundle.definition.graph

    assert graph.before == {1: [], 2: [1], 3: [2], 4: [3]}
    assert [graph.within([2], scope) for scope in Scope] == [{2, 3, 4}, {1, 2}, {2}]


def test_a_long_cycle_is_told_in_one_short_line():
    steps = [
        {"name": f"s{n}", "task_type": "Shell", "command": "ls", "deps": [f"s{(n - 1) % 2000}"]} for n in range(2000)
    ]

    with pytest.raises(ConfigError, match=r"^here: these steps form a cycle: .{50,100}\n"):
        load_document({"workflow": {"name": "w"}, "tasks": steps}, "here")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize(
    "text",
    [
        "workflow: {name: é}\ntasks:\n- name: a\n  task_type: Shell\n  command: |\n    ls\n    pwd\n",
        export_text(exported(shell(1, "a"))),
    ],
    ids=["yaml", "export"],
)
def test_a_file_saved_on_windows_reads_like_a_clean_one(text, encoding):
    Path("saved").write_text(text, encoding, newline="\r\n")

    assert load_files([Path("saved")]).bundles == load(text).bundles


def test_a_legacy_encoding_is_named_as_the_cause():
    Path("w.yaml").write_text(one_step("task_type: Shell, command: echo 订单"), "gbk")

    with pytest.raises(ConfigError, match=r"w\.yaml:3:.*not UTF-8"):
        load_files([Path("w.yaml")])


@pytest.mark.parametrize(("keys", "warnings"), [("", ["nothing gives ${rows} a value"]), ("variables: {rows: 3}", [])])
def test_a_jobs_variable_that_nothing_gives_is_a_warning(keys, warnings):
    save("source { FakeSource { row.num = ${rows}, schema { fields { id = int } } } }\nsink { Console {} }", "j.conf")

    found = load(one_step(f"task_type: SeaTunnel, job: j.conf, {keys}")).warnings

    assert [warning.partition("\n")[0].rpartition(": ")[2] for warning in found] == warnings


def test_a_list_whose_only_item_is_faulty_is_not_called_empty():
    assert "is empty" not in refusal(one_step("task_type: Switch, condition: [{task: a, condition: 'eval(1)'}]"))
