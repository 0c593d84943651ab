"""How the memory plugin finds a name in its other spellings, and how long a name may be."""

import unicodedata

from harness import text
from harness.graphs import as_lines, entity, relation
from harness.memory_plugin import configure, import_text, store_as_first_release, whole

LONG = "n" * 1001


def found(client, query):
    return [each["name"] for each in client.ok("search_nodes", query=query)["entities"]]


def test_search_finds_an_accent_however_it_is_encoded(bay):
    client = configure(bay).connect()
    words = ["Zoë", "Việt", "Йошкар", "한국", "がっこう", "Ångström", "Άρης"]
    forms = ["NFC", "NFD"]
    stored = [
        entity(f"{words.index(word)} {form}", unicodedata.normalize(form, word)) for word in words for form in forms
    ]
    client.ok("create_entities", entities=[*stored, entity("plain", "Zoe Viet かっこう")])
    for number, word in enumerate(words):
        for form in forms:
            for query in (word.lower(), word.upper()):
                assert found(client, unicodedata.normalize(form, query)) == [f"{number} NFC", f"{number} NFD"], query


def test_search_takes_each_turkish_i_for_i(bay):
    client = configure(bay).connect()
    cities = ["İstanbul", "I\u0307stanbul", "istanbul", "ISTANBUL"]
    client.ok("create_entities", entities=[entity(name) for name in [*cities, "Diyarbakır"]])
    for query in cities:
        assert found(client, query) == cities
    for query in ("DİYARBAKIR", "diyarbakir", "diyarbakır"):
        assert found(client, query) == ["Diyarbakır"]


def test_a_long_name_or_type_is_refused(bay):
    client = configure(bay).connect()
    for bad in (entity(LONG), entity("a", kind=LONG), entity("n" * 200_000)):
        refusal = client.failure("create_entities", entities=[entity("good"), bad])
        assert "longer than 1000 characters" in refusal and len(refusal) < 600
    for bad in (relation(LONG, "a"), relation("a", LONG), relation("a", "b", LONG)):
        assert "longer than 1000 characters" in client.failure("create_relations", relations=[relation("a", "b"), bad])
    assert whole(client) == {"entities": [], "relations": []}
    longest = entity("東" * 1000)
    lines = as_lines({"entities": [longest, entity(LONG)], "relations": [relation("a", "b", LONG)]})
    report = text(import_text(bay, client, lines))
    assert "line 2: the name" in report and "line 3: the relationType" in report
    assert whole(client) == {"entities": [longest], "relations": []}


def test_a_long_name_that_is_stored_already_still_works(bay):
    configure(bay)
    old_relation = relation(LONG, "b", LONG)
    store_as_first_release(bay, {"entities": [entity(LONG)], "relations": [old_relation]})
    client = bay.connect()
    assert client.ok("create_entities", entities=[entity(LONG)])["entities"] == []
    client.ok("add_observations", observations=[{"entityName": LONG, "contents": ["fact"]}])
    client.ok("create_relations", relations=[old_relation, relation(LONG, "c")])
    expected = {"entities": [entity(LONG, "fact")], "relations": [old_relation, relation(LONG, "c")]}
    assert client.ok("open_nodes", names=[LONG]) == expected
    client.ok("delete_entities", entityNames=[LONG])
    assert whole(client) == {"entities": [], "relations": []}
