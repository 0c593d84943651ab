"""The ways in which libpq's users reach PostgreSQL, against a real server."""

import contextlib
import datetime

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from harness.services import Postgres, sql

PASSWORD = "hunter2:@/\\ é"
RULES = """
host all by_password 127.0.0.1/32 scram-sha-256
local all by_password scram-sha-256
hostssl all by_certificate 127.0.0.1/32 cert
hostssl all by_tls 127.0.0.1/32 trust
host all by_certificate,by_tls all reject
"""


def certificate_without_names(authority, common_name, days_left=1):
    """As Cloud SQL makes them: an RSA key, a common name, and no alternative name."""
    key, now = rsa.generate_private_key(65537, 2048), datetime.datetime.now(datetime.UTC)
    certificate = x509.CertificateBuilder(
        issuer_name=x509.load_pem_x509_certificate(authority.cert_pem.bytes()).subject,
        subject_name=x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, common_name)]),
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - datetime.timedelta(days=9),
        not_valid_after=now + datetime.timedelta(days=days_left),
    ).sign(serialization.load_pem_private_key(authority.private_key_pem.bytes(), None), hashes.SHA256())
    pem, layout = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    return trustme.LeafCert(
        key.private_bytes(pem, layout, serialization.NoEncryption()), certificate.public_bytes(pem), []
    )


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture(scope="module")
def server(authority):
    """Each of its roles gets in only in the way that its name says."""
    certificate = certificate_without_names(authority, "project:instance")
    with contextlib.closing(Postgres(certificate, RULES, authority)) as server:
        roles = "".join(
            f"CREATE USER by_{way} SUPERUSER PASSWORD '{PASSWORD}';" for way in ["password", "certificate", "tls"]
        )
        sql(server.url("postgres"), roles)
        yield server


@pytest.fixture
def database(server):
    """The part of a new database's URL that comes after the user."""
    return server.new_database().partition("@")[2]


@pytest.fixture
def attempt(bay, authority):
    """Stores something through this URL, with these variables, and gives all that Toolbay printed.

    The status is 0 if that worked, 1 if the connection failed, and 2 if the settings were refused.
    """

    def attempt(url, status=0, more="", **variables):
        bay.configure(f'database = {{ env = "DATABASE"{more} }}\nplugins.probe.storage = "1MiB"')
        bay.env = plain_environment | variables | {"DATABASE": url}
        done = bay.run("call", "probe_increment", "key=n", "delta=1", "--log", "debug", status=status)
        assert "hunter2" not in done.stdout + done.stderr
        return done.stdout + done.stderr

    plain_environment = bay.install("probe").env
    authority.cert_pem.write_to_path(bay.folder / "ca.pem")
    trustme.CA().cert_pem.write_to_path(bay.folder / "other.pem")
    return attempt


def write_private(file, contents):
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(contents)
    file.chmod(0o600)


def test_verify_ca_checks_the_chain_and_not_the_name(bay, attempt, database):
    url = f"postgres://by_tls@{database}"
    attempt(f"{url}?sslmode=verify-ca&sslrootcert=ca.pem")
    attempt(f"{url}?sslmode=verify-ca", more=f', ca = "{bay.folder}/ca.pem"')
    attempt(url, PGSSLMODE="verify-ca", PGSSLROOTCERT="ca.pem")
    assert "authority is not trusted" in attempt(f"{url}?sslmode=verify-ca&sslrootcert=other.pem", 1)
    for mode in ["verify-full", "require", "prefer", ""]:
        assert "sslmode=verify-ca" in attempt(f"{url}?sslmode={mode}&sslrootcert=ca.pem", 1)
    assert "not for this host" in attempt(f"{url}?sslmode=verify-ca", 1, SSL_CERT_FILE="ca.pem")
    write_private(bay.home / ".postgresql/root.crt", (bay.folder / "ca.pem").read_bytes())
    attempt(f"{url}?sslmode=verify-ca")


def test_verify_ca_refuses_an_expired_certificate_and_a_server_without_tls(attempt, authority, postgres):
    settings = "?sslmode=verify-ca&sslrootcert=ca.pem"
    with contextlib.closing(Postgres(certificate_without_names(authority, "old", days_left=-1))) as expired:
        assert "expired" in attempt(expired.new_database() + settings, 1)
    assert "does not support TLS" in attempt(postgres.new_database() + settings, 1)
    attempt(postgres.new_database(), PGSSLROOTCERT="ca.pem")


def test_sslmode_require_trusts_the_authority_in_the_home_folder(bay, attempt, authority):
    with contextlib.closing(Postgres(authority.issue_cert("127.0.0.1"))) as server:
        url = f"{server.new_database()}?sslmode=require"
        assert "authority is not trusted" in attempt(url, 1)
        write_private(bay.home / ".postgresql/root.crt", authority.cert_pem.bytes())
        attempt(url)


def test_sslrootcert_is_a_file_or_the_system_s_authorities(attempt, authority):
    with contextlib.closing(Postgres(authority.issue_cert("localhost"))) as server:
        url = server.new_database().replace("127.0.0.1", "localhost") + "?hostaddr=127.0.0.1"
        attempt(f"{url}&sslmode=verify-full&sslrootcert=ca.pem", SSL_CERT_FILE="other.pem")
        attempt(f"{url}&sslrootcert=system", SSL_CERT_FILE="ca.pem")
        assert "authority is not trusted" in attempt(f"{url}&sslrootcert=system", 1, SSL_CERT_FILE="other.pem")
        assert "authority is not trusted" in attempt(f"{url}&sslrootcert=other.pem", 1, SSL_CERT_FILE="ca.pem")
        assert "PGSSLMODE=disable is ignored" in attempt(f"{url}&sslrootcert=other.pem", 1, PGSSLMODE="disable")


def test_a_client_certificate(bay, attempt, authority, database):
    url = f"postgres://by_certificate@{database}?sslmode=verify-ca&sslrootcert=ca.pem"
    client = certificate_without_names(authority, "by_certificate")
    client.cert_chain_pems[0].write_to_path(bay.folder / "client.crt")
    client.private_key_pem.write_to_path(bay.folder / "client.key")
    authority.private_key_pem.write_to_path(bay.folder / "wrong.key")
    assert "requires a valid client certificate" in attempt(url, 1)
    attempt(f"{url}&sslcert=client.crt&sslkey=client.key")
    attempt(url, PGSSLCERT="client.crt", PGSSLKEY="client.key")
    assert "needs `sslkey`" in attempt(f"{url}&sslcert=client.crt", 2)
    assert "needs `sslcert`" in attempt(f"{url}&sslkey=client.key", 2)
    assert "is not the key of" in attempt(f"{url}&sslcert=client.crt&sslkey=wrong.key", 2)
    assert "must be a private key" in attempt(f"{url}&sslcert=client.crt&sslkey=client.crt", 2)
    for ending in ["crt", "key"]:
        write_private(bay.home / f".postgresql/postgresql.{ending}", (bay.folder / f"client.{ending}").read_bytes())
    attempt(url)


def test_a_password_comes_from_the_url_then_the_variable_then_the_file(bay, attempt, server, database):
    url, encoded = f"postgres://by_password@{database}", "hunter2%3A%40%2F%5C%20%C3%A9"
    assert "password missing" in attempt(url, 1)
    attempt(url, PGPASSWORD=PASSWORD)
    attempt(f"postgres://by_password:{encoded}@{database}", PGPASSWORD="wrong")
    attempt(f"{url}?password={encoded}&sslmode=verify-ca&sslrootcert=ca.pem&channel_binding=require")

    escaped = PASSWORD.replace("\\", "\\\\").replace(":", "\\:")
    lines = f"127.0.0.1:1:*:*:wrong\n*:*:*:test:wrong\n127.0.0.1:{server.port}:*:by_password:{escaped}\n"
    write_private(file := bay.home / ".pgpass", lines.encode())
    attempt(url, PGPASSWORD="")
    assert "password authentication failed" in attempt(url, 1, PGPASSWORD="hunter2-wrong")
    file = file.rename(bay.folder / "passwords")
    attempt(url, PGPASSFILE=str(file))
    attempt(f"{url}?passfile=passwords")
    assert "one password for all hosts" in attempt(f"{url}?passfile=passwords&host=127.0.0.1,localhost", 2)
    file.chmod(0o644)
    assert "chmod 600" in attempt(f"{url}?passfile=passwords", 1)


def test_a_unix_socket_and_the_variables_that_say_where_to_connect(attempt, server, database):
    name, folder = database.partition("/")[2], str(server.folder)
    variables = {"PGHOST": folder, "PGPORT": str(server.port), "PGUSER": "by_password", "PGDATABASE": name}
    attempt("postgresql://", PGPASSWORD=PASSWORD, **variables)
    attempt(f"postgres://test@{folder.replace('/', '%2F')}:{server.port}/{name}?sslmode=require")
    attempt(f"postgres:///{name}?host={folder}&port={server.port}&user=test", PGDATABASE="other", PGUSER="other")
    last = attempt(f"postgres://test@127.0.0.1/{name}?gssencmode=disable&client_encoding=utf8", PGPORT=str(server.port))
    assert last.startswith("4\n")


@pytest.mark.parametrize(
    ("query", "variables", "cause"),
    [
        ("sslcrl=revoked.pem", {}, "does not support `sslcrl`"),
        ("sslpassword=hunter2", {}, "does not support `sslpassword`"),
        ("gssencmode=require", {}, "`gssencmode` only as disable or prefer"),
        ("pgbouncer=true", {}, 'the parameter "pgbouncer"'),
        ("", {"PGSERVICE": "live"}, "does not support PGSERVICE"),
        ("", {"PGREQUIREAUTH": "scram-sha-256"}, "does not support PGREQUIREAUTH"),
        ("sslmode=verify", {}, "`sslmode` or PGSSLMODE must be"),
        ("sslmode=verify-ca&sslrootcert=system", {}, "use sslmode=verify-full"),
        ("sslrootcert=absent.pem", {}, "absent.pem"),
        ("port=hunter2", {}, "`port`"),
        ("password=a&hunter2=b", {}, "write `&` as %26"),
        ("password=a&hunter2", {}, "write `&` as %26"),
    ],
)
def test_what_is_not_supported_is_named(attempt, postgres, query, variables, cause):
    assert cause in attempt(f"{postgres.url('postgres')}?{query}", 2, **variables)


def test_no_plugin_can_be_granted_the_files_of_a_connection(bay, postgres):
    (bay.folder / "keys").mkdir()
    for parameter in ["sslkey", "passfile", "sslrootcert"]:
        bay.install("files", config=f'database = "{postgres.url("postgres")}?{parameter}={bay.folder}/keys/file"')
        assert "the database's credentials" in bay.run("grant", "files", "--read", bay.folder / "keys", status=2).stderr


def test_a_role_that_may_not_create_a_schema_uses_one_that_it_owns(attempt, server, database):
    owner, url = f"postgres://test@{database}", f"postgres://humble@{database}"
    sql(owner, "CREATE USER humble")
    assert (advice := "CREATE SCHEMA toolbay AUTHORIZATION humble") in attempt(url, 1)
    sql(owner, advice)
    assert attempt(url).startswith("1\n") and attempt(url).startswith("2\n")
    assert sql(owner, "SELECT has_database_privilege('humble', current_database(), 'CREATE')") == "f"
