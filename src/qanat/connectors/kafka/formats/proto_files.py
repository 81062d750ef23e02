"""The text of a `.proto` file to a message class, by the protoc that grpcio-tools carries."""

from __future__ import annotations

import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import grpc_tools
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from qanat.model.errors import JobError
from qanat.model.suggestions import suggest

_FILE = "protobuf_schema.proto"


@cache
def message_class(schema: str, name: str) -> Any:
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(_compiled(schema)).file:
        pool.Add(file)
    own = pool.FindFileByName(_FILE)
    for full_name in (f"{own.package}.{name}", name):
        try:
            return message_factory.GetMessageClass(pool.FindMessageTypeByName(full_name))
        except KeyError:
            continue
    raise JobError(
        f"it has no message {name!r}", at="protobuf_schema", fix=suggest(name, list(own.message_types_by_name))
    )


def _compiled(schema: str) -> bytes:
    """In a process of its own, since protoc tells its errors only to stderr."""
    with TemporaryDirectory() as folder:
        (Path(folder) / _FILE).write_text(schema, "utf-8")
        arguments = ["--proto_path=.", "--include_imports", "--descriptor_set_out=compiled", _FILE]
        command = [sys.executable, "-m", f"{grpc_tools.__name__}.protoc", *arguments]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
        if done.returncode:
            said = (line.replace(f"{_FILE}:", "line ") for line in done.stderr.splitlines() if line.startswith(_FILE))
            raise JobError("; ".join(said) or done.stderr.strip(), at="protobuf_schema", fix="correct it")
        return (Path(folder) / "compiled").read_bytes()
