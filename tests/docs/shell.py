"""Reads the shell lines of the manual, and has the real parsers judge them. Nothing here runs a command."""

import re
import shlex
from itertools import dropwhile, groupby

import typer.main

from qanat.cli.app import app
from qanat.cli.seatunnel import arguments, client_script, cluster_script, stop_script

QANAT = typer.main.get_command(app)
SCRIPT_FLAGS = {
    "seatunnel.sh": client_script._FLAGS,
    "seatunnel-cluster.sh": cluster_script._FLAGS,
    "stop-seatunnel-cluster.sh": stop_script._FLAGS,
}


def commands_in(script):
    """The words of each, without the assignments before it and the redirections after it."""
    flat = re.sub(r"\$\([^)]*\)", "SUBSTITUTED", script.replace("\\\n", " "))
    for line in flat.splitlines():
        lexer = shlex.shlex(re.sub(r"\s[<>]+ *\S+", "", line), posix=True, punctuation_chars="|&;")
        lexer.whitespace_split = True
        for is_separator, words in groupby(lexer, lambda word: word in ("|", "&", "&&", ";")):
            command = list(dropwhile(re.compile(r"[A-Z_]+=").match, words))
            if command and not is_separator:
                yield command


def exchanges_in(transcript):
    """Each `$ ` line of a console block, with the output below it."""
    before, *exchanges = re.split(r"^\$ ", transcript, flags=re.MULTILINE)
    assert not before, "a console block starts with a command"
    return [tuple(exchange.split("\n", 1)) for exchange in exchanges]


def subcommand(words):
    """The command of `qanat` that these words lead to, and the words that are left."""
    command, rest = QANAT, list(words)
    while rest and rest[0] in getattr(command, "commands", ()):
        command = command.commands[rest.pop(0)]
    return command, rest


def every_subcommand(command=QANAT, words=()):
    if not hasattr(command, "commands"):
        yield words, command
    for name, each in getattr(command, "commands", {}).items():
        yield from every_subcommand(each, (*words, name))


def flags_of(command):
    return {flag for parameter in command.params for flag in parameter.opts if flag.startswith("-")}


def parse_qanat(words):
    command, rest = subcommand("1" if word == "ID" else word for word in words)
    if rest != ["--help"]:
        assert not hasattr(command, "commands"), f"there is no such command: {words}"
        command.make_context("qanat", rest)


def parse_script(name, words):
    arguments.refuse_unknown(arguments.parse(words, SCRIPT_FLAGS[name]))
