"""`/readyz` and the metric `toolbay_ready`."""

import contextlib
import json
import re
import sqlite3

import httpx
import pytest
from harness import RpcError, eventually, post, tenant
from harness.issuer import Issuer
from harness.services import Postgres, sql

READY = "ready"
NO_AUDIT_LOG = "the audit log cannot be written"
NO_DATABASE = "the database has not been reached, or cannot be opened"
TOO_NEW = "a newer Toolbay has changed the database"
METRICS = 'metrics.listen = "127.0.0.1:0"\n'
TENANT = tenant("a", 'plugins = { echo = {}, probe.storage = "1MiB" }', "ann")


class Host:
    def __init__(self, bay, config):
        self.url = bay.install("echo", "probe", config=METRICS + config).listen()
        self.metrics_url = re.findall(r'metrics="(.*?)"', bay.log)[-1]

    def becomes(self, reason):
        """Waits until `/readyz` says exactly this, and checks that its status and the metric agree."""

        def answer():
            response = httpx.get(f"{self.url}/readyz", trust_env=False)
            return response.text == f"{reason}\n" and response

        assert eventually(answer).status_code == (200 if reason == READY else 503)
        assert f"\ntoolbay_ready {int(reason == READY)}\n" in httpx.get(self.metrics_url, trust_env=False).text
        assert httpx.get(f"{self.url}/healthz", trust_env=False).status_code == 200

    def echo(self, key="a-ann"):
        return post(self.url, "tools/call", key=key, name="echo", arguments={"message": "hi"}).status_code


@pytest.fixture
def own_postgres():
    server = Postgres()
    yield server
    server.close()


def test_a_host_is_not_ready_while_it_cannot_write_its_audit_log(bay):
    host = Host(bay, TENANT)
    host.becomes(READY)
    bay.audit_file.unlink()
    bay.audit_file.mkdir()
    assert host.echo() == 200
    host.becomes(NO_AUDIT_LOG)
    assert host.echo() == 503

    bay.audit_file.rmdir()
    host.becomes(READY)
    assert [line["outcome"] for line in bay.audit()] == ["ok"]
    assert bay.log.count("cannot write the audit log") == 1


def test_a_pipe_that_is_not_read_makes_a_host_unready_and_cannot_keep_it_from_stopping(bay):
    host = Host(bay, f'audit = {{ file = "/dev/stdout", arguments = true }}\n{TENANT}')
    client = bay.connect("http", url=host.url, key="a-ann")

    def call_until_refused():
        for count in range(1000):
            try:
                client.ok("echo", message="x" * 60_000)
            except RpcError:
                return count
        pytest.fail("the host keeps any number of lines waiting")

    count = call_until_refused()
    host.becomes(NO_AUDIT_LOG)
    lines = [json.loads(bay.processes[0].stdout.readline()) for _ in range(count)]
    assert {line["outcome"] for line in lines} == {"ok"}
    host.becomes(READY)

    call_until_refused()
    bay.stop()
    assert "the last lines of the audit log could not be written" in bay.log


def test_an_audit_log_that_a_reload_asks_for_counts_before_any_call(bay):
    host = Host(bay, "")
    bay.audit_file.mkdir()
    host.becomes(READY)
    bay.configure(METRICS + TENANT)
    host.becomes(NO_AUDIT_LOG)
    bay.audit_file.rmdir()
    host.becomes(READY)
    assert host.echo() == 200


def test_a_database_counts_until_it_is_first_reached_and_not_when_it_goes_down(bay, own_postgres):
    database = own_postgres.new_database()
    own_postgres.stop()
    host = Host(bay, f'database = "{database}"\n{TENANT}')
    host.becomes(NO_DATABASE)
    own_postgres.start()
    host.becomes(READY)

    own_postgres.stop()
    eventually(lambda: "toolbay_database_up 0" in httpx.get(host.metrics_url, trust_env=False).text)
    host.becomes(READY)
    assert host.echo() == 200


def test_a_schema_that_is_too_new_counts_for_running_and_for_starting_replicas(bay, postgres):
    database = postgres.new_database()
    config = f'database = "{database}"\n{TENANT}'
    running = Host(bay, config)
    running.becomes(READY)
    sql(database, "UPDATE toolbay.version SET version = version + 1")
    running.becomes(TOO_NEW)
    bay.logged("a newer Toolbay wrote it")
    starting = Host(bay, config)
    starting.becomes(TOO_NEW)

    sql(database, "UPDATE toolbay.version SET version = version - 1")
    running.becomes(READY)
    starting.becomes(READY)


def test_a_storage_file_that_cannot_be_opened_counts_until_it_can(bay):
    first = Host(bay, TENANT)
    bay.connect("http", url=first.url, key="a-ann").ok("probe_set", key="a", value="")
    bay.stop()
    [file] = bay.home.rglob("*.sqlite")
    with contextlib.closing(sqlite3.connect(file)) as storage:
        [version] = storage.execute("PRAGMA user_version").fetchone()
        storage.execute(f"PRAGMA user_version = {version + 1}")
        host = Host(bay, TENANT)
        host.becomes("a newer Toolbay has changed the database")
        bay.logged("a newer Toolbay wrote it")
        storage.execute(f"PRAGMA user_version = {version}")
    host.becomes(READY)


def test_a_host_whose_last_tenant_has_gone_is_not_ready(bay):
    host = Host(bay, TENANT)
    bay.configure(METRICS)
    host.becomes("the config has no tenants")
    assert host.echo() == 401
    bay.configure(METRICS + TENANT)
    host.becomes(READY)


def test_a_host_that_takes_only_tokens_is_ready_once_it_has_had_the_issuers_keys(bay):
    with Issuer() as issuer:
        jwks = issuer.pages.pop("/jwks")
        issuer.audience = "https://tools.example.com"
        oauth = f'http.url = "{issuer.audience}"\nhttp.oauth = {{ issuer = "{issuer.url}", tenant-claim = "org" }}\n'
        Host(bay, oauth + TENANT).becomes(READY)

        host = Host(bay, oauth + tenant("acme", "plugins.echo = {}"))
        host.becomes("the keys of the OAuth issuer have not been fetched")
        assert host.echo(issuer.token()) == 503
        issuer.pages["/jwks"] = jwks
        host.becomes(READY)
        issuer.shutdown()
    host.becomes(READY)
    assert host.echo(issuer.token()) == 200


def test_a_host_without_tenants_is_not_ready_once_it_has_a_public_url(bay):
    host = Host(bay, "")
    host.becomes(READY)
    public = METRICS + 'http.url = "https://tools.example.com"\n'
    bay.configure(public)
    host.becomes("the config has no tenants")
    bay.configure(public + "http.allow-anonymous = true")
    host.becomes(READY)


@pytest.mark.parametrize(
    "setting, cause",
    [
        ('http.url = "https://tools.example.com"', "a public http.url and no tenant"),
        ('http.listen = "0.0.0.0:8420"', "listens only on loopback"),
        ('http.tls = { cert = "absent.pem", key = "absent.pem" }', "cannot read a PEM certificate"),
    ],
)
def test_check_reports_a_config_that_cannot_be_served_over_http(bay, setting, cause):
    [problem] = json.loads(bay.install("echo", config=setting).run("check", "--json", status=1).stdout)["problems"]
    assert problem.startswith("`serve --http` would not start") and cause in problem


@pytest.mark.parametrize("change", [None, {"use": "enc"}, {"alg": "RS256"}, {"kty": "oct", "k": "AAAA"}])
def test_a_host_that_takes_only_tokens_is_not_ready_while_no_key_is_usable(bay, change):
    with Issuer() as issuer:
        [key] = issuer.public_keys()
        issuer.public_keys = lambda: [key | change] if change else []
        oauth = f'http.url = "https://tools.example.com"\nhttp.oauth.issuer = "{issuer.url}"\n'
        host = Host(bay, oauth + tenant("*", "plugins.echo = {}"))
        eventually(lambda: httpx.get(f"{host.url}/readyz", trust_env=False) and "has no signing key" in bay.log)
        host.becomes("the keys of the OAuth issuer have not been fetched")
        issuer.public_keys = lambda: [key]
        host.becomes(READY)
