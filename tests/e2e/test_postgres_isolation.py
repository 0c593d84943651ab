"""Storage on a PostgreSQL whose operator has chosen a stricter level of isolation as its default."""

import pytest
from harness import text
from harness.graphs import entity
from harness.memory_plugin import configure, in_order, whole
from harness.services import sql


@pytest.mark.parametrize("level", ["repeatable read", "serializable"])
def test_racing_writes_all_land(bay, postgres, level):
    url = postgres.new_database()
    sql(url, f"ALTER DATABASE {url.rpartition('/')[2]} SET default_transaction_isolation = '{level}'")
    configure(bay, database=f'database = "{url}"\n')
    clients = [bay.connect(), bay.connect()] * 20
    entities = [entity(str(number), "o" * 400) for number in range(40)]
    ids = [
        client.send("tools/call", name="create_entities", arguments={"entities": [each]})
        for client, each in zip(clients, entities, strict=True)
    ]
    results = [client.result(id) for client, id in zip(clients, ids, strict=True)]
    assert [text(result) for result in results if result.get("isError")] == []
    assert whole(clients[0]) == in_order({"entities": entities, "relations": []})
