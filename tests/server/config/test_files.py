import logging
from pathlib import Path

import pytest

from qanat.cli.server import Flags, with_flags
from qanat.model.credentials import Credentials
from qanat.model.errors import ConfigError
from qanat.model.needs import Allocation, Policy, Strategy
from qanat.model.nodes import ProcessLimits
from qanat.plan.env import with_defaults
from qanat.plan.model import Plan, Settings
from qanat.server.config import engine, hazelcast
from qanat.server.config.files import Files, read_server_files
from qanat.server.settings import ServerSettings
from qanat.service.node_settings import NodeSettings
from tests.support.api import stream_job
from tests.support.servers import PASSWORD

ENGINE = """
seatunnel:
  engine:
    history-job-expire-minutes: 0.5
    job-schedule-strategy: reject
    slot-service: {dynamic-slot: false, slot-num: 3, slot-allocate-strategy: random}
    checkpoint: {interval: 10000, timeout: 60000}
    telemetry: {logs: {scheduled-deletion-enable: no}}
    http:
      enable-http: true
      port: 18080
      context-path: st/
      enable-dynamic-port: true
      port-range: 5
      enable-https: false
      enable-basic-auth: True
      basic-auth-username: 007
      basic-auth-password: yes
qanat:
  host: "::1"
  insecure: true
  allowed-hosts: [A.example, "*.b.example:8080"]
  queue-limit: 9
  connections-per-database: 8
  connection-caps:
    DB.example:5432: 4
    "[::1]:3306, b:3306": 2
  min-free-memory-mb: 0
  process-max-tasks: 5
  process-max-memory-mb: 1
  process-idle-seconds: 0.5
  process-niceness: 0
  node-ports: 5900-5909
  scheduler: tls://dask:8786
"""
MEMBER = """
hazelcast:
  cluster-name: east
  network:
    port: {port: 15801, auto-increment: false}
  member-attributes:
    Zone: {type: string, value: 01}
"""
SEVERAL_HOSTS = "hazelcast: {network: {join: {tcp-ip: {enabled: true, member-list: [node-1, 'node-2:5802']}}}}"


@pytest.fixture
def read(tmp_path, monkeypatch):
    for name in ("HAZELCAST_CONFIG", "HAZELCAST_CLIENT_CONFIG", "QANAT_AUTH"):
        monkeypatch.delenv(name, raising=False)

    def read(engine="", member=None, has_shared_store=False):
        (tmp_path / "seatunnel.yaml").write_text(engine)
        if member is not None:
            (tmp_path / "hazelcast.yaml").write_text(member)
        return read_server_files(Files.beside(tmp_path / "seatunnel.yaml"), has_shared_store)

    return read


def under_engine(keys):
    return f"seatunnel:\n  engine:\n    {keys}\n"


def test_every_key_that_is_used_reaches_the_settings(read):
    found = read(ENGINE, MEMBER)

    policy = Policy(
        Strategy.REJECT, 9, 8, {"db.example:5432": 4, "[::1]:3306,b:3306": 2}, 0, 30, 10, 60, Allocation.RANDOM
    )
    limits, ports = ProcessLimits(5, 2**20, 0.5, 0), range(5900, 5910)
    node = NodeSettings(
        3, {"Zone": "01"}, policy, True, limits=limits, host="::1", ports=ports, scheduler="tls://dask:8786"
    )
    account, hosts = Credentials("007", "yes"), ("a.example", "*.b.example")
    assert found.settings == ServerSettings(node, 18080, 6, 15801, 1, "/st", account, True, hosts, "east")
    assert found.notes == []


def test_an_empty_file_leaves_the_defaults_and_dynamic_slots_force_no_strategy(read):
    assert read().settings == ServerSettings()
    assert read(under_engine("slot-service: {dynamic-slot: true}")).settings.node.policy.strategy is Strategy.WAIT
    assert read(under_engine("job-schedule-strategy: REJECT")).settings.node.policy.strategy is Strategy.REJECT


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        (Settings(), (None, None)),
        (Settings(is_streaming=True), (10, 60)),
        (Settings(checkpoint_interval_seconds=1), (1, 60)),
        (Settings(is_streaming=True, checkpoint_timeout_seconds=2), (10, 2)),
    ],
)
def test_the_files_checkpoint_settings_are_for_jobs_that_set_none(read, own, expected):
    completed = with_defaults(Plan(own, (), (), ()), read(ENGINE).settings.node.policy).settings

    assert (completed.checkpoint_interval_seconds, completed.checkpoint_timeout_seconds) == expected


def test_flags_win_over_the_files(read):
    settings = with_flags(read(ENGINE, MEMBER).settings, Flags("localhost", 0, 7, {"Zone": "west"}))

    assert (settings.node.host, settings.port, settings.port_range) == ("localhost", 0, 1)
    assert (settings.node.slots, settings.node.tags) == (7, {"Zone": "west"})


@pytest.mark.parametrize(
    ("written", "globs"),
    [
        (" Qanat.Example.COM. ", ["qanat.example.com"]),
        ("https://me:hunter2@Qanat.example:8443/jobs?x", ["qanat.example"]),
        ("a:80, *.b", ["a", "*.b"]),
        ("[FD00:0::1]:8080,fd00::2,10.0.0.1", ["fd00::1", "fd00::2", "10.0.0.1"]),
        ("bücher.example", ["xn--bcher-kva.example"]),
    ],
)
def test_allowed_hosts_are_tidied_and_add_to_those_of_the_file(read, written, globs):
    settings = with_flags(read("qanat: {allowed-hosts: first}").settings, Flags(allowed_hosts=[written]))

    assert settings.allowed_hosts == ("first", *globs)


@pytest.mark.parametrize("written", ["", "a b", ".example.com", "10.0.0.0/8", "me:hunter2", "[a-z].example", "a?"])
def test_an_allowed_host_that_is_no_name_is_refused_and_not_shown(written):
    with pytest.raises(ConfigError, match="--allowed-host: allowed host number 2 is not") as refusal:
        with_flags(ServerSettings(), Flags(allowed_hosts=["fine", written]))

    assert "hunter2" not in str(refusal.value)


def test_the_http_port_is_closed_if_the_files_say_so(read):
    assert read(under_engine("http: {enable-http: false, port: 1}"), MEMBER).settings.port is None
    assert read("", MEMBER).settings.port is None


def test_hazelcast_config_names_another_file_which_must_exist(read, tmp_path, monkeypatch):
    monkeypatch.setenv("HAZELCAST_CONFIG", str(tmp_path / "other.yaml"))
    with pytest.raises(ConfigError, match=r"other\.yaml: cannot read"):
        read("", MEMBER)

    (tmp_path / "other.yaml").write_text("hazelcast: {cluster-name: other}")
    assert read("", MEMBER).settings.cluster_name == "other"


def test_each_key_without_effect_is_named_once_with_a_reason_and_without_its_value(read):
    names = [name for names in engine.VOCABULARY.without_effect.values() for name in names]
    names += ["engine.slot-service.slot-num", "engine.http.basic-auth-password", "engine.http.port-range"]

    notes = read("".join(f"seatunnel.{name}: hunter2\n" for name in names)).notes

    named = [name for _, text in notes for name in text.split(": ")[1].rsplit(" ", 3)[0].split(", ")]
    assert sorted(named) == sorted(names)
    assert all(level == logging.INFO and " no effect: " in text and "hunter2" not in text for level, text in notes)


def test_the_manual_names_every_key():
    manual = (Path(__file__).parents[3] / "docs/configuration.md").read_text()
    vocabularies = (engine.VOCABULARY, hazelcast.MEMBER_VOCABULARY, hazelcast.CLIENT_VOCABULARY)

    assert [name for each in vocabularies for name in each.names if name.rpartition(".")[2] not in manual] == []


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        (under_engine("slot-service: {slotnum: 4}"), "engine.slot-service.slot-num"),
        (under_engine("enable-basic-auth: true"), "engine.http.enable-basic-auth"),
        (under_engine("queue-limit: 4"), "qanat.queue-limit"),
        ("qanat: {queue_limit: 4}", "qanat.queue-limit"),
        ("seatunel: {engine: {}}", "seatunnel"),
        (under_engine("http: {basic-auth-password:hunter2}"), "engine.http.basic-auth-password"),
        (under_engine("http: {basic-auth-password:12345}"), "engine.http.basic-auth-password"),
    ],
)
def test_an_unknown_key_is_warned_of_with_the_nearest_name(read, text, meant):
    [(level, note)] = read(text).notes

    assert level == logging.WARNING
    assert note.endswith(f"did you mean {meant}?")
    assert "hunter2" not in note
    assert ":12345" not in note


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("http: {port: hunter2}", "port must be a whole number"),
        ("http: {port: 65536}", "from 0 to 65535"),
        ("http: {port: '${PORT}'}", "variables are not filled in"),
        ("http: hunter2", "must be a section"),
        ("http: {enable-basic-auth: hunter2}", "true or false"),
        ("http: {context-path: '/{hunter2}'}", "plain path"),
        ("http: {enable-https: true}", "enable-https needs a certificate"),
        ("http: {enable-basic-auth: true, basic-auth-password: [hunter2]}", "must be text"),
        ("http: {enable-basic-auth: true, basic-auth-password: &hunter2 }", "is empty"),
        ("http: {enable-basic-auth: true, basic-auth-password: #hunter2\n    }", "is empty"),
        ("http: {enable-basic-auth: true, basic-auth-username: 'a:hunter2'}", "colon"),
        ("job-schedule-strategy: wiat", "did you mean 'WAIT'"),
        ("history-job-expire-minutes: 0", "above 0"),
        ("history-job-expire-minutes: .nan", "a number"),
        ("checkpoint: {interval: 10s}", "takes no unit"),
        ("slot-service: {dynamic-slot: false, slot-num: 0}", "from 1 to"),
        ("{http: {port: 1}, http.port: 2}", "also set on line 3"),
    ],
)
def test_a_bad_value_is_refused_with_its_line_and_a_fix_and_is_not_shown(read, keys, words):
    with pytest.raises(ConfigError, match=words) as refusal:
        read(under_engine(keys))

    assert refusal.value.at.line == 3
    assert refusal.value.fix
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("key", ["db", "jdbc:mysql://db:3306", "user:hunter2@db:3306"])
def test_a_cap_that_could_match_no_database_is_refused(read, key):
    with pytest.raises(ConfigError, match="not host:port") as refusal:
        read(f"qanat:\n  connection-caps:\n    '{key}': 4")

    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("member", [SEVERAL_HOSTS, "hazelcast: {network: {join: {kubernetes: {enabled: true}}}}"])
def test_several_servers_need_a_shared_store(read, member):
    with pytest.raises(ConfigError, match="QANAT_STORE"):
        read("", member)

    assert read("", member, has_shared_store=True).settings.node.host == "127.0.0.1"


def test_names_of_this_machine_are_one_host(read):
    member = SEVERAL_HOSTS.replace("node-1", "localhost").replace("node-2", "127.0.0.1")

    assert read("", member).sign_of_remote_callers is None


def test_signs_of_other_machines_are_told_until_a_host_is_chosen(read):
    assert "member-list names node-1" in read("", SEVERAL_HOSTS, True).sign_of_remote_callers
    assert read("qanat: {host: 127.0.0.1}", SEVERAL_HOSTS, True).sign_of_remote_callers is None


def test_the_clients_file_gives_addresses_a_name_and_patience(tmp_path):
    (path := tmp_path / "client.yaml").write_text("""
hazelcast-client:
  cluster-name: east
  network: {cluster-members: [a, "b:1, [::1]:2"]}
  connection-strategy: {connection-retry: {cluster-connect-timeout-millis: 1500}}
""")

    found = hazelcast.client_settings(Files(client=path).client_keys())

    assert [member.url(found.is_tls) for member in found.members] == ["http://a:5801", "http://b:1", "http://[::1]:2"]
    assert (found.cluster_name, found.connect_seconds) == ("east", 1.5)


def test_a_server_runs_under_its_files(qanat, serve):
    config = qanat.folder / "seatunnel.yaml"
    config.write_text(f"""
seatunnel:
  engine:
    queue-type: blockingqueue
    job-schedule-strategy: REJECT
    slot-service: {{dynamic-slot: false, slot-num: 1}}
    http: {{enable-basic-auth: true, basic-auth-password: {PASSWORD}}}
""")
    (qanat.folder / "hazelcast.yaml").write_text(MEMBER.replace("15801", "0"))

    api = serve("--config", config)

    assert api.get("/overview").status == 401
    api.auth = f"admin:{PASSWORD}"
    assert api.get("/api/server").ok()["cluster_name"] == "east"
    assert api.get("/overview", Zone="01").ok()["totalSlot"] == "1"
    api.wait_for(api.submit(stream_job()), "RUNNING")
    api.wait_for(api.submit(stream_job()), "FAILED")
    assert api.process.err.count("queue-type has no effect: there is no JVM") == 1
    assert "answers only on this machine" in api.process.err
