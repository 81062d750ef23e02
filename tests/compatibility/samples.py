"""A sample is all that one release has stored in a working folder, as text that names no machine."""

import base64
import json
import os
import re
import socket
import sqlite3
import time
import zlib
from contextlib import closing
from pathlib import Path

from tests.support.api import Api

SAMPLES = Path(__file__).with_name("stored")
KEY = base64.b64encode(b"The samples' key, known to all..").decode()
SECRET = "open sesame"
ROWS = 60
FINISHED, FAILED, CANCELED, SAVEPOINT = "1", "2", "3", "4"
"""The jobs' ids."""

_DATABASES = {"store.sql": "home/store.db", "shop.sql": "shop.db", "warehouse.sql": "warehouse.db"}
_FOLDERS = ("inbox", "export")
_ANY_FOLDER = "/the-working-folder"
_COMPRESSED = re.compile(r'(?<=")eJ[\w+/]{20,}=*(?=")')
"""As a file source's list of files is stored."""
_CENTURY_MINUTES = 100 * 366 * 24 * 60


def serve(qanat) -> Api:
    """A server that lets nothing expire, however old the sample is."""
    qanat.env["QANAT_KEY"] = KEY
    config = qanat.folder / "seatunnel.yaml"
    config.write_text(f"seatunnel: {{engine: {{history-job-expire-minutes: {_CENTURY_MINUTES}}}}}")
    return Api.start(qanat, "--config", config, "--name", "sample")


def execute(path, script):
    with closing(sqlite3.connect(path, timeout=30)) as connection:
        connection.executescript(script)


def ids_in(path, table):
    with closing(sqlite3.connect(path, timeout=30)) as connection:
        return [number for (number,) in connection.execute(f"SELECT id FROM {table} ORDER BY id")]


def save(folder, notes, sample):
    def write(name, text):
        text = _replaced(text, f"//{socket.gethostname()}/", "//somewhere/")
        (sample / name).write_text(_replaced(text, str(folder), _ANY_FOLDER) + "\n")

    sample.mkdir(parents=True, exist_ok=True)
    for name, path in _DATABASES.items():
        with closing(sqlite3.connect(folder / path)) as connection:
            write(name, "\n".join(connection.iterdump()))
    files = {
        str(path.relative_to(folder)): {"text": path.read_text(), "modified_ns": path.stat().st_mtime_ns}
        for name in _FOLDERS
        for path in sorted((folder / name).rglob("*"))
        if path.is_file()
    }
    write("notes.json", json.dumps({"written_at": int(time.time()), "files": files, **notes}, indent=1))


def restore(sample, folder):
    """Gives the notes that were saved with it."""

    def read(name):
        return _replaced((sample / name).read_text(), _ANY_FOLDER, str(folder))

    notes = json.loads(read("notes.json"))
    (folder / "home").mkdir()
    for name, path in _DATABASES.items():
        execute(folder / path, read(name))
    for name, file in notes["files"].items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(file["text"])
        os.utime(path, ns=(file["modified_ns"],) * 2)
    # A target prunes its checkpoints after some months, so these are made as young as they were.
    age = int(time.time()) - notes["written_at"]
    execute(folder / "warehouse.db", f"UPDATE _qanat_commits SET keep_until = keep_until + {age}")
    return notes


def _replaced(text, old, new):
    def within(found):
        content = zlib.decompress(base64.b64decode(found[0])).replace(old.encode(), new.encode())
        return base64.b64encode(zlib.compress(content)).decode()

    return _COMPRESSED.sub(within, text.replace(old, new))
