"""What an attempt may read for its job, and what it never may."""

import os

import pytest

from qanat.model.errors import QanatError
from qanat.model.references import Origin, Reference, Supplies
from qanat.plan.locating import located
from qanat.plan.plugins import options_of
from qanat.runtime.resolving import resolved
from tests.plan.helpers import fake, jdbc, job, plan

SHOP = {"url": "postgresql://db/shop", "user": "etl", "password_env": "SHOP_PASSWORD"}
NAMED = job(sinks=["Jdbc { connection = shop, generate_sink_sql = true }"])
KAFKA = """Kafka { topic = t, bootstrap.servers = "b:9092",
    kafka.config { security.protocol = SASL_SSL, sasl.mechanism = PLAIN, sasl.jaas.config = { secret = jaas } } }"""


@pytest.fixture(autouse=True)
def surroundings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("QANAT_HOME", str(tmp_path))
    monkeypatch.setenv("SHOP_PASSWORD", "from-a-variable")
    (tmp_path / "password").write_bytes(b"\xef\xbb\xbffrom-a-file\r\n")


def with_password(reference, **supplies):
    return resolved(plan(job(sinks=[jdbc(f"password = {{ {reference} }}")])), Supplies(**supplies))


def address_in(done):
    return options_of(done.plugins[-1]).address()


@pytest.mark.parametrize(
    ("reference", "value"),
    [("env = SHOP_PASSWORD", "from-a-variable"), ("file = password", "from-a-file"), ("secret = s", "from-the-store")],
)
def test_a_value_reaches_its_option_and_is_masked_from_then_on(reference, value):
    done = with_password(reference, secrets={"s": "from-the-store"})

    assert address_in(done).password == value
    assert done.secrets == (value,)


@pytest.mark.parametrize(
    ("reference", "cause"),
    [
        ("env = UNSET", "UNSET, which is not set"),
        ("secret = s", "the secret s, which is not in the store"),
        ("file = absent", "cannot be read: No such file"),
        ("file = pipe", "not a plain file"),
        ("file = huge", "longer than 65,536 bytes"),
    ],
)
def test_a_missing_value_names_its_block_and_its_option(tmp_path, reference, cause):
    os.mkfifo("pipe")
    (tmp_path / "huge").write_bytes(bytes(2**16 + 1))

    with pytest.raises(QanatError, match=rf"job:6:\d+: Sink\[0\]-Jdbc: password is to come from .*{cause}"):
        with_password(reference)


@pytest.mark.parametrize("file", ["key", "store.key", "store.db", "elsewhere", "link", "twin", "/proc/self/environ"])
def test_no_file_reference_reaches_a_key_or_the_store(tmp_path, monkeypatch, file):
    monkeypatch.setenv("QANAT_KEY_FILE", "elsewhere")
    for name in ("key", "store.key", "store.db", "elsewhere"):
        (tmp_path / name).write_text("ours")
    (tmp_path / "link").symlink_to("key")
    (tmp_path / "twin").hardlink_to("elsewhere")

    with pytest.raises(QanatError, match="Qanat's own"):
        with_password(f'file = "{file}"')


@pytest.mark.parametrize("reference", ["env = SHOP_PASSWORD", 'file = "./password"', "secret = s"])
def test_a_job_cannot_send_a_connections_password_to_its_own_address(tmp_path, reference):
    theirs = [(Origin.ENV, "SHOP_PASSWORD"), (Origin.FILE, str(tmp_path / "password")), (Origin.SECRET, "s")]
    taken = {Reference(*each): "the connection shop" for each in theirs}

    with pytest.raises(QanatError, match="belongs to the connection shop"):
        with_password(reference, secrets={"s": "x"}, taken=taken)


def test_confinement_holds_a_jobs_own_references_and_not_a_connections(monkeypatch):
    monkeypatch.setenv("QANAT_ALLOWED_VARIABLES", "OTHER")

    assert address_in(resolved(plan(NAMED), Supplies({"shop": SHOP}))).password == "from-a-variable"
    with pytest.raises(QanatError, match="may not read the environment variable"):
        with_password("env = SHOP_PASSWORD")
    with pytest.raises(QanatError, match="outside the folders"):
        with_password("file = password")


def test_a_try_takes_a_connections_new_account_but_not_its_new_address():
    submitted = located(plan(NAMED), {"shop": SHOP})
    new_account = {"url": "postgresql://db:5432/shop?sslmode=require", "user": "new", "password_file": "password"}

    address = address_in(resolved(submitted, Supplies({"shop": new_account})))

    assert (address.user, address.password, address.parameters) == ("new", "from-a-file", {"sslmode": "require"})
    with pytest.raises(QanatError, match="now leads to postgres other:5432/shop"):
        resolved(submitted, Supplies({"shop": SHOP | {"url": "postgresql://other/shop"}}))


def test_the_password_within_a_value_is_masked_too_and_a_bad_value_is_not_repeated():
    kafka = plan(job(sinks=[KAFKA]))
    jaas = 'PlainLoginModule required username="u" password="hunter2";'

    assert "hunter2" in resolved(kafka, Supplies(secrets={"jaas": jaas})).secrets
    with pytest.raises(QanatError, match="not one login module") as raised:
        resolved(kafka, Supplies(secrets={"jaas": "hunter2"}))
    assert "hunter2" not in str(raised.value)


def test_an_attempt_needs_only_what_its_own_pipeline_names():
    sinks = [
        jdbc("plugin_input = a, password { env = SHOP_PASSWORD }"),
        jdbc("plugin_input = b, password { env = NO }"),
    ]
    both = plan(job([fake("plugin_output = a"), fake("plugin_output = b")], sinks))

    assert resolved(both, Supplies(), both.pipeline(1).plugins).secrets == ("from-a-variable",)
