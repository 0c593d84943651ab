"""The sql plugin on a real PostgreSQL, and the same server through psql."""

import contextlib
import csv
import io
import itertools
import json
import os
import shutil
import subprocess
from urllib.parse import urlsplit

from .bay import BUILD, wasm
from .client import text
from .services import free_port, program, running

CONFIGS = itertools.count()


class Sql:
    """A server of its own, with DATABASE_URL as a revealed secret and a grant for the database's port."""

    def __init__(self, bay, url, settings="", secrets=None, port=None, **variables):
        lines = [f"[plugins.sql]\nsource = '{wasm('sql')}'", settings]
        port = port or urlsplit(url).port
        lines.append(f"network = ['tcp://127.0.0.1:{port}', 'tcp://localhost:{port}']")
        lines += [f"env.{name} = {json.dumps(str(value))}" for name, value in variables.items()]
        for name, value in {"DATABASE_URL": url, **(secrets or {})}.items():
            bay.env[f"VALUE_OF_{name}"] = value
            lines.append(f"secrets.{name} = {{ env = 'VALUE_OF_{name}', reveal = true }}")
        config = bay.config.with_name(f"sql-{next(CONFIGS)}.toml")
        config.write_text("\n".join(lines))
        self.client = bay.connect(serve=["--config", config])

    def page(self, sql, tool="sql_query", **arguments):
        """The lines of the result, with the columns' names first, and its notes. Numbers stay as they were written."""
        result = self.client.call(tool, sql=sql, **arguments)
        assert not result.get("isError"), text(result)
        blocks = [block["text"] for block in result["content"]]
        table = blocks.pop(0) if blocks[0].startswith("[") else ""
        lines = [json.loads(line, parse_float=Digits) for line in table.split("\n") if line]
        return lines, "\n".join(blocks)

    def rows(self, sql, *params):
        return self.page(sql, params=params)[0][1:]

    def one(self, sql, *params):
        [[value]] = self.rows(sql, *params)
        return value

    def all_rows(self, sql):
        rows = []
        while True:
            lines, notes = self.page(sql, offset=len(rows))
            rows += lines[1:]
            if f"offset={len(rows)}" not in notes:
                return rows

    def refusal(self, sql, tool="sql_query", **arguments):
        return self.client.failure(tool, sql=sql, **arguments)

    def execute(self, sql, *params):
        return self.client.ok("sql_execute", sql=sql, params=params)


class Digits(str):
    """A JSON number with a fraction or an exponent, as it was written."""


def as_psql_prints(value):
    if isinstance(value, bool):
        return "t" if value else "f"
    if isinstance(value, dict):
        return "\\x" + value["hex"] if "hex" in value else value["number"]
    return None if value is None else str(value)


def psql_rows(url, sql):
    null = "<no value>"
    command = [program("psql"), "--no-psqlrc", "--csv", "--tuples-only", f"--pset=null={null}", "-c", sql, url]
    printed = subprocess.check_output(command, env=os.environ | {"PGCLIENTENCODING": "UTF8"}).decode()
    return [[None if cell == null else cell for cell in row] for row in csv.reader(io.StringIO(printed, newline=""))]


@contextlib.contextmanager
def pgbouncer(server):
    """Pools all clients' transactions on one connection to each database, and gives its port."""
    port, unpacked = free_port(), BUILD / "tools/pgbouncer/usr"
    (server.folder / "users.txt").write_text('"test" ""\n')
    (server.folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={server.port}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = trust\n"
        f"auth_file = {server.folder}/users.txt\npool_mode = transaction\ndefault_pool_size = 1\n"
    )
    found = shutil.which("pgbouncer", path=unpacked / "sbin") or program("pgbouncer")
    command = [found, "--quiet", *(["--user", server.user] if server.user else []), server.folder / "pgbouncer.ini"]
    libraries = os.pathsep.join(map(str, unpacked.glob("lib/*-linux-gnu")))
    with running(command, port, env={"LD_LIBRARY_PATH": libraries}):
        yield port
