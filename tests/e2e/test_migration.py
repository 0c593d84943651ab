"""Replicas bring an older PostgreSQL database up to date. test_storage.py reads what plugins stored in it."""

import httpx
from harness import ROOT, TASKS, accept, puppet, tenant, text
from harness.services import sql

# These are in tests/stored/postgres-1.sql.
SESSION_ID = "2e6b400dbd6bd1e53899102921232cf1"
TASK_ID = "f954fcc23e457335c92aafa4292b5b42"

LASTING_DATA = (
    "TABLE toolbay.state_key; SELECT id, tenant, plugin, subject, used FROM toolbay.spaces; TABLE toolbay.entries;"
)


def test_a_database_of_version_1_is_migrated_with_all_its_data(bay, postgres):
    database = postgres.new_database()
    sql(database, (ROOT / "tests/stored/postgres-1.sql").read_text())
    data_before = sql(database, LASTING_DATA)
    bay.install("puppet", config=f'database = "{database}"\n' + tenant("a", "plugins.puppet = {}", "ann"))
    url = bay.listen()

    headers = {"mcp-session-id": SESSION_ID, "authorization": "Bearer a-ann"}
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    assert httpx.post(f"{url}/mcp", json=ping, headers=headers, trust_env=False).json()["result"] == {}

    client = bay.connect("http", url=url, key="a-ann", capabilities=TASKS, answer=lambda *_: accept())
    assert text(client.request("tasks/get", taskId=TASK_ID)["result"]) == "done for nobody"
    # Version 2 is what remembers that a requestState has been used.
    assert puppet.run(client, {"ask": ["confirm"]}, "say_version") == "puppet version 1"
    assert sql(database, LASTING_DATA) == data_before
    assert sql(database, "TABLE toolbay.version") == "4"
