import json
import re

import pytest

from qanat.workflows.writing import yaml_text
from tests.workflows.helpers import JOB, export_text, exported, load, refusal, save, shell, task


def converted(*workflows, **options):
    return [bundle.definition for bundle in load(export_text(*workflows), "w.json", **options).bundles]


def stored_step(*tasks, **options):
    [definition] = converted(exported(*tasks), **options)
    return {key: value for key, value in definition.to_json()["tasks"][0].items() if key not in ("name", "task_type")}


def dependence(*items, **keys):
    return {"relation": "OR", "dependTaskList": [{"relation": "AND", "dependItemList": list(items)}], **keys}


REFERRING = exported(
    task(1, "sql", "SQL", {"datasource": 3, "sql": "select 1"}, environmentCode=4, taskGroupId=5),
    task(2, "again", "SQL", {"datasource": 3, "sql": "select 1"}, environmentCode=-1, taskGroupId=0),
    task(3, "sub", "SUB_PROCESS", {"processDefinitionCode": 6}),
    task(4, "wait", "DEPENDENT", {"dependence": dependence({"projectCode": 7, "definitionCode": 6, "depTaskCode": 8})}),
    schedule={"crontab": "0 0 * * * ? *", "warningGroupId": 9},
)
NUMBERS = ["channel:9", "connection:3", "environment:4", "pool:5", "project:7", "step:8", "workflow:6"]


def test_each_number_that_needs_a_name_is_reported_once_with_its_place_and_flag():
    told = refusal(export_text(REFERRING), "w.json")

    assert told.startswith("7 faults:")
    assert sorted(re.findall(r"w.json:\d+:\d+: .* needs a name\n  fix: add --reference (.*)=NAME", told)) == NUMBERS


def test_given_its_names_an_export_loads_and_so_does_its_yaml():
    names = {number: f"my {number.partition(':')[0]}" for number in NUMBERS}
    [bundle] = load(export_text(REFERRING), "w.json", names=names).bundles

    text = yaml_text(bundle)

    assert all(name in text for name in names.values())
    assert load(text).bundles == [bundle]


def test_workflows_that_are_exported_together_name_each_other():
    items = [{"projectCode": 70, "definitionCode": 901, "depTaskCode": code} for code in (0, -1, 5)]
    parent = exported(
        task(1, "sub", "SUB_WORKFLOW", {"workflowDefinitionCode": 901}),
        task(2, "wait", "DEPENDENT", {"dependence": dependence(*items, failureWaitingTime=2)}),
    )

    sub, wait = converted(parent, exported(shell(5, "inner"), code=901, name="child"), project="p")[0].tasks

    assert (sub.workflow_name, wait.op, wait.failure_waiting_time) == ("child", "OR", 120)
    assert [(each.project_name, each.workflow_name, each.dependent_task_name) for each in wait.groups[0].groups] == [
        ("p", "child", name) for name in (None, "*", "inner")
    ]


@pytest.mark.parametrize(("word", "rules"), [("process", {}), ("workflow", {"parameter_rules": "3.3"})])
def test_settings_edges_and_the_schedule_are_kept_from_either_release(word, rules):
    schedule = {"crontab": "0 0 4 * * ?", "timezoneId": "UTC", "releaseState": "OFFLINE", "failureStrategy": "END"}
    schedule |= {f"{word}InstancePriority": "HIGH", "endTime": "2124-01-01 00:00:00"}
    values = json.dumps([{"prop": "n", "type": "LONG", "value": "1"}, {"prop": "o", "direct": "OUT", "value": "x"}])
    settings = {"globalParams": values, "executionType": "SERIAL_WAIT", "timeout": 90, "unknown": [1]}

    [definition] = converted(
        exported(shell(2, "b"), shell(1, "a"), edges=[(0, 1), (1, 2)], schedule=schedule, word=word, **settings)
    )

    assert definition.graph.before == {1: [2], 2: []}
    assert definition.to_json()["workflow"] == rules | {
        "name": "nightly",
        "schedule": "0 0 4 * * ?",
        "timezone": "UTC",
        "online_schedule": False,
        "end_time": "2124-01-01 00:00:00",
        "failure_strategy": "END",
        "priority": "HIGH",
        "execution_type": "SERIAL_WAIT",
        "timeout": "90m",
        "param": {"n": "LONG(1)"},
        "output_params": {"o": "x"},
    }


@pytest.mark.parametrize(
    ("keys", "step"),
    [
        ({"timeoutFlag": "CLOSE", "timeout": 5, "cpuQuota": -1}, {}),
        ({"timeoutFlag": "OPEN", "timeout": 5}, {"timeout": "5m", "timeout_notify_strategy": "WARN"}),
        ({"taskGroupId": 0.0, "environmentCode": -1.0, "failRetryTimes": 2.0}, {"fail_retry_times": 2}),
        ({"flag": "NO"}, {"flag": False}),
        ({"taskExecuteType": "STREAM"}, {"flag": False}),
    ],
)
def test_a_tasks_switches_are_obeyed(keys, step):
    assert stored_step(shell(1, "a", "ls\r\npwd", **keys)) == step | {"command": "ls\npwd"}


def test_branches_are_named_by_their_steps():
    others = shell(2, "b"), shell(3, "c")
    choice = {"dependTaskList": [{"condition": "${n} > 1", "nextNode": 2}], "nextNode": [3]}
    test = {"dependence": dependence({"depTaskCode": 2, "status": "FAILURE"}), "conditionResult": {"failedNode": [3]}}

    assert stored_step(task(1, "a", "SWITCH", {"switchResult": choice}), *others) == {
        "condition": [{"task": ["b"], "condition": "${n} > 1"}, {"task": ["c"]}]
    }
    assert stored_step(task(1, "a", "CONDITIONS", test), *others) == {
        "op": "OR",
        "groups": [{"groups": [{"task": "b", "flag": False}]}],
        "failed_task": ["c"],
    }


def test_an_http_task_keeps_its_request_and_check():
    given = {"url": "http://localhost", "httpMethod": "POST", "httpBody": "{}", "connectTimeout": 1500}
    given |= {"httpCheckCondition": "STATUS_CODE_CUSTOM", "condition": "204"}
    given |= {"httpParams": [{"prop": "A", "httpParametersType": "HEADERS", "value": "1"}]}

    assert stored_step(task(1, "a", "HTTP", given)) == {
        "url": "http://localhost",
        "http_method": "POST",
        "http_params": [{"prop": "A", "place": "HEADERS", "value": "1"}],
        "http_body": "{}",
        "http_check_condition": "STATUS_CODE_CUSTOM",
        "condition": "204",
        "connect_timeout": "1.5s",
    }


def test_a_seatunnel_task_has_its_job_inline_or_as_a_resource():
    save(JOB, "jobs/a.conf")
    inline = {"useCustom": True, "rawScript": JOB, "others": "-i day=$[yyyyMMdd]"}
    stored = {"useCustom": False, "resourceList": [{"resourceName": "file:/ds/default/resources/jobs/a.conf"}]}

    assert stored_step(task(1, "a", "SEATUNNEL", inline)) == {"config": JOB, "variables": {"day": "$[yyyyMMdd]"}}
    assert stored_step(task(1, "a", "SEATUNNEL", stored)) == {"job": "jobs/a.conf"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("// copied\n" + export_text(exported(shell(1, "a"))), "JSON allows no comments"),
        ("[]", "holds no workflow"),
        ('[{"a": 1}]', "not an exported workflow"),
        (export_text(exported(shell(1, "a")))[:-3], "never closed"),
        (export_text(exported(task(1, "a", "DATAX", {}))), "the step type DATAX is not supported"),
        (export_text(exported(task(1, "a", "SHELL", [1]))), "must be an object"),
        (export_text(exported(task(1, "a", "SHELL", "{broken"))), "must hold JSON"),
        (export_text(exported(shell(1, "a"), edges=[(1, 2)])), "names the task 2"),
        (export_text(exported(shell(1, "a"), edges=[(2, 1)])), "names the task 2"),
        (export_text(exported(shell(1, "a"), shell(1, "b"))), "no code of its own"),
        (export_text(exported(shell(1, "a"), shell(2, "b"), edges=[(1, 2), (2, 1)])), "form a cycle"),
        (export_text(exported(task(1, "a", "SEATUNNEL", {"others": "-i table_name=a"}))), "placeholders"),
    ],
    ids=lambda given: given if len(given) < 40 else "",
)
def test_a_faulty_export_is_refused_with_its_place(text, cause):
    assert re.match(rf"w.json:\d+:\d+: .*{cause}", refusal(text, "w.json"))
