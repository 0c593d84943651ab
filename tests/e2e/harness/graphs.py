"""Knowledge graphs, for the tests and the benchmark of the memory plugin."""

import json
import random
from collections.abc import Container
from typing import Any

Item = dict[str, Any]
Graph = dict[str, list[Item]]

SYLLABLES = [start + vowel + end for start in "bcdfghklmnprstvw" for vowel in "aeiou" for end in ("", "n", "r", "st")]
RELATION_TYPES = ["works_at", "knows", "depends_on", "is_part_of", "reports_to", "was_mentioned_in"]


def entity(name: str, *observations: str, kind: str = "person") -> Item:
    return {"name": name, "entityType": kind, "observations": list(observations)}


def relation(source: str, target: str, kind: str = "knows") -> Item:
    return {"from": source, "to": target, "relationType": kind}


def realistic(count: int) -> Graph:
    """Each entity has 3 to 7 sentences of about 70 bytes, and 3 relations. As in prose, a few words are common."""
    chooser = random.Random(count)
    words = ["".join(chooser.choices(SYLLABLES, k=1 + (rank > 100) + (rank > 3000))) for rank in range(20_000)]
    prose = chooser.choices(words, weights=[1 / rank for rank in range(1, len(words) + 1)], k=500_000)
    names = [f"{chooser.choice(words).title()} {chooser.choice(words).title()} {number}" for number in range(count)]

    def sentence() -> str:
        start = chooser.randrange(len(prose) - 20)
        return " ".join(prose[start : start + chooser.randint(8, 17)]).capitalize() + "."

    entities = [entity(name, *{sentence(): None for _ in range(chooser.randint(3, 7))}) for name in names]
    relations = [
        relation(name, chooser.choice(names), kind) for name in names for kind in chooser.sample(RELATION_TYPES, 3)
    ]
    return {"entities": entities, "relations": relations}


def as_lines(graph: Graph) -> str:
    """The graph as the reference server's file has it."""
    items = [{"type": "entity", **each} for each in graph["entities"]]
    items += [{"type": "relation", **each} for each in graph["relations"]]
    return "\n".join(json.dumps(item, ensure_ascii=False, separators=(",", ":")) for item in items)


def around(graph: Graph, names: Container[str]) -> Graph:
    """The entities with these names, and the relations that touch them."""
    entities = [each for each in graph["entities"] if each["name"] in names]
    found = {each["name"] for each in entities}
    relations = [each for each in graph["relations"] if each["from"] in found or each["to"] in found]
    return {"entities": entities, "relations": relations}
