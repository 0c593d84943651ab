"""How the sql plugin is set up for PostgreSQL, how it signs in, and what becomes of the password."""

import contextlib
import re
import shlex
import socket
import struct
import threading
from urllib.parse import quote

import pytest
import trustme
from harness.services import Postgres, free_port, sql
from harness.sql_postgres import Sql

PASSWORD = "hunter2:@/? é"
RULES = """
host all by_scram,postgres 127.0.0.1/32 scram-sha-256
host all by_md5 127.0.0.1/32 md5
host all by_clear_text 127.0.0.1/32 password
hostssl all by_certificate 127.0.0.1/32 cert
hostssl all by_tls 127.0.0.1/32 trust
host all by_certificate,by_tls all reject
"""
ROLES = f"""
SET password_encryption = 'scram-sha-256';
CREATE USER by_scram PASSWORD '{PASSWORD}';
CREATE USER by_clear_text PASSWORD '{PASSWORD}';
CREATE USER postgres PASSWORD 'postgres';
CREATE USER by_certificate;
CREATE USER by_tls;
CREATE USER with_digits PASSWORD '16';
SET password_encryption = md5;
CREATE USER by_md5 PASSWORD '{PASSWORD}';
CREATE TABLE services AS SELECT 'uses {PASSWORD}' AS line;
COMMENT ON TABLE services IS '{PASSWORD}';
CREATE TABLE postgres_log (n int);
GRANT SELECT ON services, postgres_log TO PUBLIC;
"""
IS_ENCRYPTED = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture(scope="module")
def certificate(authority):
    return authority.issue_cert("localhost")


@pytest.fixture(scope="module")
def server(authority, certificate):
    """Each of its roles gets in only in the way that its name says."""
    with contextlib.closing(Postgres(certificate, RULES, authority)) as server:
        sql(server.url("postgres"), ROLES)
        yield server


@pytest.fixture
def url(server):
    def url(role="by_scram", query="", password=PASSWORD, host="localhost"):
        return f"postgresql://{role}:{quote(password, safe='')}@{host}:{server.port}/postgres?{query}"

    return url


def pem(blob):
    return blob.bytes().decode()


@pytest.mark.parametrize("role", ["by_scram", "by_md5", "by_clear_text", "by_tls"])
def test_a_local_database_needs_no_sslmode(bay, url, role):
    assert Sql(bay, url(role)).rows(f"SELECT current_user, ({IS_ENCRYPTED})") == [[role, role == "by_tls"]]


def test_a_password_can_be_unescaped_or_apart(bay, server, url):
    assert Sql(bay, f"postgres://by_scram:{PASSWORD}@localhost:{server.port}/postgres", port=server.port).one(
        "SELECT 1"
    )
    assert Sql(bay, url(password=""), secrets={"PGPASSWORD": PASSWORD}).one("SELECT 1")
    assert "--secret PGPASSWORD --reveal" in Sql(bay, url(password="")).refusal("SELECT 1")
    refusal = Sql(bay, url(password="not-the-one")).refusal("SELECT 1")
    assert "28P01" in refusal and "DATABASE_URL" in refusal and "not-the-one" not in refusal


def test_a_certificate_is_checked_as_sslmode_says(bay, url, authority, certificate):
    ours, other = pem(authority.cert_pem), pem(trustme.CA().cert_pem)
    for host, sslmode, root, advice in [
        ("localhost", "verify-full", "", "PGSSLROOTCERT"),
        ("localhost", "require", other, "UnknownIssuer"),
        ("localhost", "verify-ca", other, "UnknownIssuer"),
        ("127.0.0.1", "verify-full", ours, "sslmode=verify-ca"),
    ]:
        assert advice in Sql(bay, url(query=f"sslmode={sslmode}", host=host), PGSSLROOTCERT=root).refusal("SELECT 1")
    for host, sslmode, root in [
        ("localhost", "verify-full", ours),
        ("127.0.0.1", "verify-ca", ours),
        ("127.0.0.1", "verify-full", pem(certificate.cert_chain_pems[0])),
        ("localhost", "no-verify", other),
    ]:
        query = f"sslmode={sslmode}&channel_binding=require"
        assert Sql(bay, url(query=query, host=host), PGSSLROOTCERT=root).one(IS_ENCRYPTED) is True


def test_certificates_can_be_files_in_a_granted_folder(bay, url, authority):
    folder, identity = bay.folder / "certificates", authority.issue_cert("x", common_name="by_certificate")
    folder.mkdir()
    authority.cert_pem.write_to_path(folder / "root.pem")
    identity.cert_chain_pems[0].write_to_path(folder / "own.pem")
    with_files = url("by_certificate", f"sslrootcert={folder}/root.pem&sslcert={folder}/own.pem")
    key = {"PGSSLKEY": pem(identity.private_key_pem)}
    assert "--read" in Sql(bay, with_files, secrets=key).refusal("SELECT 1")
    db = Sql(bay, with_files, f"read = ['{folder}']", key)
    assert db.one("SELECT length($1)", "x" * 300_000) == 300_000
    assert len(db.page("SELECT generate_series(1, 9999), repeat('x', 999)")[0]) > 30


@contextlib.contextmanager
def impostor(first_answer):
    """Gives its URL, and a list that gets all that a client sent after this answer to its first message."""
    heard = []

    def serve():
        connection, _ = listener.accept()
        with connection, contextlib.suppress(ConnectionError):
            connection.recv(4096)
            connection.sendall(first_answer)
            heard.extend(iter(lambda: connection.recv(4096), b""))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        yield f"postgres://me:open-sesame@127.0.0.1:{listener.getsockname()[1]}/db", heard
        thread.join(60)


@pytest.mark.parametrize(
    ("query", "answer", "advice"),
    [
        ("sslmode=require", b"N" + b"R" + struct.pack("!ii", 8, 3), "sslmode=disable"),
        ("sslmode=disable&channel_binding=require", b"R" + struct.pack("!ii", 8, 3), "no password was sent"),
        ("sslmode=disable&channel_binding=require", b"R" + struct.pack("!ii", 8, 0), "no password was sent"),
        ("", b"HTTP/1.1 400 Bad Request\r\n\r\n", "Check the host and the port"),
    ],
)
def test_a_server_that_offers_less_than_is_asked_gets_nothing(bay, query, answer, advice):
    with impostor(answer) as (url, heard):
        assert advice in Sql(bay, f"{url}?{query}").refusal("SELECT 1")
    assert heard == []


def test_the_password_is_in_no_result_or_error(bay, url):
    db = Sql(bay, url())
    lines, notes = db.page("SELECT line, convert_to(line, 'UTF8') FROM services")
    assert lines[1] == ["uses [password]", {"hex": b"uses [password]".hex()}] and "shown as [password]" in notes
    assert "uses [password]" in db.refusal("SELECT line::int FROM services")
    assert "COMMENT '[password]'" in db.client.ok("sql_describe_table", table="services")
    assert "hunter2" not in bay.log


def test_a_common_password_alters_no_data_in_silence(bay, url):
    query = "SELECT current_user, 'db://me:postgres@there'"
    assert Sql(bay, url("postgres", password="postgres")).rows(query) == [["postgres", "db://me:[password]@there"]]
    db = Sql(bay, url("postgres", password=""), secrets={"PGPASSWORD": "postgres"})
    lines, notes = db.page(query)
    assert lines[1] == ["[password]", "db://me:[password]@there"] and "whole of DATABASE_URL" in notes
    for shown in [
        db.client.ok("sql_list_tables"),
        db.client.ok("sql_describe_table", table="postgres_log"),
        db.client.failure("sql_describe_table", table="log"),
        db.refusal("SELECT 'postgres_log'::int"),
    ]:
        assert "[password]_log" in shown and "whole of DATABASE_URL" in shown


def test_a_password_of_digits_leaves_the_catalog_readable(bay, url):
    """The ids of a new database's tables begin with 16."""
    db = Sql(bay, url("with_digits", password=""), secrets={"PGPASSWORD": "16"})
    assert "services(line text)" in db.client.ok("sql_list_tables")
    assert db.one("SELECT 4 * 4 * 10") == {"number": "[password]0"}


def test_a_password_that_is_its_own_secret_is_hidden_in_bytes_and_at_a_cut(bay, url):
    db = Sql(bay, url(password=""), secrets={"PGPASSWORD": PASSWORD})
    assert db.one("SELECT convert_to(line, 'UTF8') FROM services") == {"hex": b"uses [password]".hex()}
    for padding in range(410, 440, 3):
        assert "hunt" not in db.refusal(f"SELECT (repeat('x', {padding}) || line)::int FROM services")


def test_a_mistake_in_the_url_is_explained_without_the_password(bay):
    port = free_port()
    for url, advice in [
        ("mysql://me:open-sesame@localhost/db", "no PostgreSQL URL"),
        ("postgres://me:open-sesame/db", "port is no number"),
        ("postgres://me:open-sesame@/db?host=/run/postgresql", "Unix socket"),
        (f"postgres://me:open-sesame@127.0.0.1:{port}/db", "Check that the server is running"),
    ]:
        refusal = Sql(bay, url, port=port).refusal("SELECT 1")
        assert advice in refusal and "sesame" not in refusal


def test_the_commands_in_the_messages_complete_a_set_up(bay, server, url):
    def attempt(status):
        done = bay.run("call", "sql_query", "sql=SELECT 40 + 2", status=status)
        assert "hunter2" not in done.stdout + done.stderr
        return done.stdout + done.stderr

    def follow(message):
        commands = re.findall(r"toolbay ((?:grant|revoke|secret) [^`\n]+)", message)
        assert commands, message
        for command in commands:
            bay.run(*shlex.split(command), stdin=url())

    bay.install("sql")
    bay.run("grant", "sql", "--env", f"DATABASE_URL={url()}")
    assert "plain variable DATABASE_URL" in (message := attempt(1))
    follow(message)
    assert f"--network tcp://localhost:{server.port}" in (message := attempt(1))
    follow(message)
    assert "[42]" in attempt(0)

    bay.run("grant", "sql", "--secret", "DATABASE_URL@localhost")
    bay.run("revoke", "sql", "--secret", "DATABASE_URL", "--reveal")
    assert "placeholder" in (message := attempt(1))
    follow(message)
    assert "[42]" in attempt(0)
