"""`qanat key`. No key ever goes through a server."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path

from qanat.cli.text import say
from qanat.model.errors import ConfigError
from qanat.model.home import Home
from qanat.model.keys import Key, write_key_file
from qanat.model.quantities import counted


def new_key(file: Path | None) -> None:
    if file is None:
        say(Key.new().text)
    elif write_key_file(file.absolute()):
        say(f"The key is in {file}. Keep a copy, apart from the store's backups.")
    else:
        raise ConfigError("this file exists, and a key is never overwritten", at=str(file), fix="name another")


def rotate_key(abandons_lost_keys: bool) -> None:
    from qanat.store.opening import Store
    from qanat.store.rotation import rotate

    with closing(Store.of(Home.from_environment())) as store:
        done = rotate(store.database, abandons_lost_keys=abandons_lost_keys)
    say(f"Encrypted {counted(done.renewed_rows, 'row')} of {store.database.place} with the key {done.key_id}.")
    if done.unreadable_rows:
        say(f"No key at hand opens {counted(done.unreadable_rows, 'row')}. Set, apply or submit those anew.")
    else:
        say("The store needs no other key.")
