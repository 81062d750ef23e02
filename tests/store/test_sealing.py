"""Encryption at rest: which key is used, what a process without it can do, and changing it."""

import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa

from qanat.model.errors import ConfigError
from qanat.model.home import Home
from qanat.model.keys import Key, KeyPlaces, MissingKey, write_key_file
from qanat.model.needs import Policy
from qanat.model.references import Origin, Reference
from qanat.model.workflows import ResourceKind
from qanat.plan.stored import plan_from_json
from qanat.service import answers, starting
from qanat.service.keys import key_warning
from qanat.store.opening import Store
from qanat.store.rotation import rotate
from qanat.store.sealing import SEALED
from qanat.store.tables import plans
from tests.plan.helpers import jdbc, job, plan
from tests.support.stores import text_of_store

PASSWORD = "hunter2-inline"
OLD, NEW = Key(b"o" * 32), Key(b"n" * 32)


def submission(password=PASSWORD, key=None):
    sink = jdbc(f"password = {password}") if password else "Console {}"
    return starting.Submission(plan(job(sinks=[sink])), idempotency_key=key)


def submit(store, *args, **keywords):
    return starting.submit(store, submission(*args, **keywords), Policy(), 1)


def give(store, *keys):
    store.database.key_places = KeyPlaces(",".join(key.text for key in keys))


def secrets_of(store, run):
    return plan_from_json(store.runs.plan(run.id)).secrets


@pytest.fixture
def embedded(tmp_path):
    with closing(Store.of(Home(tmp_path))) as store:
        yield store


def test_the_embedded_store_makes_a_private_key_at_its_first_secret_and_only_once(embedded, tmp_path):
    path = tmp_path / "store.key"
    submit(embedded, password=None)
    assert not path.exists()

    run = submit(embedded)

    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert (secrets_of(embedded, run), key_warning(embedded)) == ((PASSWORD,), None)
    path.unlink()
    with pytest.raises(MissingKey, match=r"put .*store\.key back"):
        submit(embedded)
    assert not path.exists()


def test_of_those_who_make_a_key_file_at_once_one_wins(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(write_key_file, [tmp_path / "key"] * 8)) == 1

    assert [path.name for path in tmp_path.iterdir()] == ["key"]


def test_a_shared_store_without_a_key_works_and_warns_and_takes_no_stored_secret(postgres, tmp_path):
    write_key_file(tmp_path / "store.key")  # Left from the embedded store, and unknown to other nodes.
    with closing(Store.of(Home(tmp_path, postgres.store_url))) as store:
        assert secrets_of(store, submit(store)) == (PASSWORD,)
        assert PASSWORD in text_of_store(store.database)
        assert "unencrypted" in key_warning(store).cause
        with pytest.raises(ConfigError, match="qanat key new"):
            store.resources.put(ResourceKind.SECRET, "s", {"value": "x"})


def test_neither_a_password_nor_a_digest_that_would_confirm_it_is_stored(embedded):
    run = submit(embedded, key="k")

    assert PASSWORD not in (text := text_of_store(embedded.database))
    assert submission(key="k").fingerprint not in text
    assert submit(embedded, key="k").id == run.id
    with pytest.raises(ConfigError, match="used for another submission"):
        submit(embedded, "another", key="k")


@pytest.mark.parametrize("keys", [(), (NEW,)], ids=["none", "wrong"])
def test_without_the_key_a_job_can_be_looked_at_and_no_secret_read_or_stored(embedded, keys):
    give(embedded, OLD)
    run = submit(embedded)
    give(embedded, *keys)

    assert answers.report(embedded, run.job_id)["state"] == "PENDING"
    assert answers.explanation(embedded, run.job_id)["waits"]
    assert OLD.id in key_warning(embedded).cause
    assert submit(embedded, password=None).state.is_live
    for needing_it in (lambda: embedded.runs.plan(run.id), lambda: submit(embedded)):
        with pytest.raises(MissingKey, match=f"encrypted with the key {OLD.id}"):
            needing_it()


def test_an_altered_row_does_not_open(embedded):
    run = submit(embedded)
    with embedded.database.writing() as connection:
        stored = connection.scalar(sa.select(plans.c.plan))
        token = stored[SEALED]
        connection.execute(plans.update(), {"plan": stored | {SEALED: token[:40] + token[40:60][::-1] + token[60:]}})

    with pytest.raises(MissingKey, match="altered"):
        embedded.runs.plan(run.id)


@pytest.mark.parametrize("text", ["hunter2", OLD.text[:-3], f"{OLD.text},hunter2", "# only a comment"])
def test_what_is_no_key_is_refused_and_not_repeated(text):
    with pytest.raises(MissingKey, match="QANAT_KEY: this is not a key") as raised:
        KeyPlaces(text).read()

    assert text not in str(raised.value)


def test_rotating_brings_rows_in_the_clear_and_under_old_keys_to_the_first(store):
    give(store)
    in_the_clear = submit(store, key="k")
    give(store, OLD)
    under_old = submit(store, "another-password")
    store.resources.put(ResourceKind.SECRET, "s", {"value": "kept"})
    give(store, NEW, OLD)

    assert rotate(store.database).renewed_rows == 6
    give(store, NEW)

    assert PASSWORD not in (text := text_of_store(store.database))
    assert OLD.id not in text
    assert (secrets_of(store, in_the_clear), secrets_of(store, under_old)) == ((PASSWORD,), ("another-password",))
    assert store.resources.supplies_of(Reference(Origin.SECRET, "s")).secrets == {"s": "kept"}
    assert submit(store, key="k").id == in_the_clear.id
    assert (rotate(store.database).renewed_rows, key_warning(store)) == (0, None)


def test_a_lost_key_is_given_up_only_when_asked(embedded):
    give(embedded, OLD)
    embedded.resources.put(ResourceKind.SECRET, "s", {"value": "lost"})
    give(embedded, NEW)

    with pytest.raises(MissingKey, match="--abandon-lost-keys"):
        rotate(embedded.database)

    assert rotate(embedded.database, abandons_lost_keys=True).unreadable_rows == 1
    assert secrets_of(embedded, submit(embedded)) == (PASSWORD,)


def test_a_job_is_supplied_with_only_what_it_names_and_may_have(embedded):
    for name in ("own", "shops", "others"):
        embedded.resources.put(ResourceKind.SECRET, name, {"value": name.upper()})
    for name, secret in (("shop", "shops"), ("other", "others")):
        embedded.resources.put(ResourceKind.CONNECTION, name, {"url": "mysql://db/x", "password_secret": secret})

    supplies = embedded.resources.supplies(["shop"], [Reference(Origin.SECRET, name) for name in ("own", "others")])

    assert (list(supplies.connections), supplies.secrets) == (["shop"], {"own": "OWN", "shops": "SHOPS"})
