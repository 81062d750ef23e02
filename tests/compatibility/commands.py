"""The command line's part of the surface."""

import json
import logging
from enum import EnumType
from typing import Literal, get_args, get_origin

import typer

from qanat.cli import shapes as own
from qanat.cli.app import app
from qanat.cli.log_formats import JsonFormatter
from qanat.cli.seatunnel import client_script, cluster_script, stop_script
from qanat.cli.seatunnel.arguments import USAGE_CODE
from qanat.cli.text import exit_code_of
from qanat.executors.run_log import fields_of
from qanat.model import errors
from qanat.model.workflows import ResourceKind
from qanat.runtime.previewing.shapes import Preview

OWN_SHAPES = (own.MigrationReport, own.Verification, own.PluginEntry, Preview)
"""Those that no route gives."""
_PRINTED = {
    "alerts": "[AlertEntry]",
    "audit": "[AuditEntry]",
    "check": "MigrationReport",
    "connectors": "[PluginEntry]",
    "cursor show": "[CursorEntry]",
    "jobs": "[Job]",
    "logs": f"[{{{', '.join(fields_of(''))}}}]",
    "preview": "Preview",
    "status": "Report | WorkflowReport",
    "token create": "NewToken",
    "token list": "[TokenEntry]",
    "verify": "Verification",
    "why": "Explanation",
    "workers": "[NodeReport]",
    "workflow list": "[WorkflowEntry]",
    "workflow runs": "[WorkflowRun]",
    "workflow show": "WorkflowDetails",
    "workflow status": "WorkflowReport",
    **{f"{kind} list": "[ResourceEntry]" for kind in ResourceKind},
}


def commands():
    for name, command in _walk("qanat", typer.main.get_command(app)):
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        yield " ".join([name, *map(_argument, arguments)])
        yield from sorted(f"{name} {_option(each)}" for each in command.params if each not in arguments)


def json_outputs():
    for name, command in _walk("qanat", typer.main.get_command(app)):
        if any("--json" in each.opts for each in command.params):
            yield f"{name} --json prints {_PRINTED[name.removeprefix('qanat ')]}"
    entry = json.loads(JsonFormatter(None).format(logging.makeLogRecord({})))
    yield from (f"--log-format json writes the key {key}" for key in entry)


def scripts():
    modules = {
        "seatunnel.sh": client_script,
        "seatunnel-cluster.sh": cluster_script,
        "stop-seatunnel-cluster.sh": stop_script,
    }
    for script, module in modules.items():
        yield from sorted(f"{script} {flag.spellings}: takes {flag.takes.name.lower()}" for flag in module._FLAGS)


def exit_codes():
    for kind in (
        *(errors.JobError, errors.TransientError, errors.QueueFull),
        *(errors.ConfigError, errors.UnknownJob, errors.IdInUse, errors.WrongState, errors.Forbidden),
    ):
        yield f"qanat exits with {exit_code_of(kind(''))} after {kind.__name__}"
    yield f"the scripts exit with {USAGE_CODE} after bad usage"


def _walk(name, command):
    yield name, command
    for word, inner in sorted(getattr(command, "commands", {}).items()):
        yield from _walk(f"{name} {word}", inner)


def _argument(argument):
    word = "|".join(_choices(argument)) or argument.metavar.strip("[].")
    word += "..." * (argument.nargs == -1)
    return word if argument.required else f"[{word}]"


def _option(option):
    spellings = " ".join(option.opts)
    if option.is_flag:
        return spellings
    remarks = (
        option.min is not None and f"from {option.min}",
        option.max is not None and f"to {option.max}",
        option.multiple and "repeated",
        option.required and "required",
        option.default is not None and f"by default {option.default}",
    )
    return ", ".join(filter(None, (f"{spellings} {'|'.join(_choices(option)) or option.metavar}", *remarks)))


def _choices(parameter):
    kind = parameter.type_descriptor.annotation
    if isinstance(kind, EnumType):
        return [member.value for member in kind]
    return get_args(kind) if get_origin(kind) is Literal else ()
