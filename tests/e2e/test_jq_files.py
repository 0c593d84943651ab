"""The jq plugin reads the files that it was granted."""

import json

import pytest

RECORDS = [{"id": 1, "name": "Zoë 😀"}, {"id": 2, "name": "€"}]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


@pytest.fixture
def notes(bay):
    folder = bay.home / "notes"
    folder.mkdir()
    return folder


@pytest.fixture
def jq(bay, notes):
    return bay.install("jq", config='plugins.jq.read = ["~/notes"]').connect()


def test_files_are_read_as_people_save_them(jq, notes):
    indented = "".join(json.dumps(record, ensure_ascii=False, indent=2) for record in RECORDS)
    for contents in [
        LINES.encode(),
        LINES.rstrip().encode("utf-8-sig"),
        LINES.replace("\n", "\r\n\r\n").encode(),
        f"\ufeff{LINES}".encode("utf-16-le"),
        f"\ufeff{indented}".encode("utf-16-be"),
    ]:
        (notes / "é b.json").write_bytes(contents)
        assert json.loads(jq.ok("jq", filter=".", files=["é b.json"], slurp=True)) == RECORDS
    (notes / "empty.json").touch()
    assert jq.ok("jq", filter=".", files=["empty.json"], slurp=True) == "[]"
    assert "The input is empty" in jq.ok("jq", filter=".", files=["empty.json"])


def test_several_files_are_read_in_turn(jq, notes):
    (notes / "a.json").write_text("1\n2")
    (notes / "b.json").write_text("3\n")
    files = ["a.json", "~/notes/b.json"]
    assert jq.ok("jq", filter="[., input_filename, input_line_number]", files=files) == (
        '[1,"a.json",1]\n[2,"a.json",1]\n[3,"~/notes/b.json",1]'
    )
    assert jq.ok("jq", filter="reduce inputs as $n (0; . + $n)", files=files, null_input=True) == "6"
    assert jq.ok("jq", filter=".", files=files, raw_input=True) == '"1"\n"2"\n"3"'
    assert jq.ok("jq", filter=".", files=files, raw_input=True, slurp=True) == '"1\\n23\\n"'
    assert "failed at line 2 of a.json: two" in jq.failure("jq", filter='select(. == 2) | error("two")', files=files)


def test_a_file_that_cannot_be_read_is_named_with_the_cause(jq, notes):
    for contents, cause in [
        (b'1\n"caf\xe9"', "bad.json has bytes that are not valid text in line 2. Save it as UTF-8"),
        (LINES.encode("utf-16-le"), "bad.json is not text, for it has a NUL byte in line 1"),
        (b'{"a": 1}\n{"a": 1,}\n', "bad.json is not valid JSON: Expected another key-value pair at line 2, column 9"),
        (b'{"a": [1, 2', "bad.json is not valid JSON: Unfinished JSON term"),
    ]:
        (notes / "bad.json").write_bytes(contents)
        assert cause in jq.failure("jq", filter=".", files=["bad.json"])
    assert "absent.json cannot be read: No such file" in jq.failure("jq", filter=".", files=["absent.json"])
    assert "is a folder" in jq.failure("jq", filter=".", files=["~/notes"])
    assert "either `input` or `files`" in jq.failure("jq", filter=".", files=["bad.json"], input=[1])


def test_only_granted_files_are_read(bay, notes):
    (notes / "a.json").write_text("1")
    (notes / "module.jq").write_text("def one: 1;")
    client = bay.install("jq").connect()
    assert "toolbay grant jq --read" in client.failure("jq", filter=".", files=[str(notes / "a.json")])
    assert "module not found" in client.failure("jq", filter=f'include "module" {{search: "{notes}"}}; one')


def test_a_modules_debug_messages_are_shown(bay, notes):
    (notes / "module.jq").write_text("def shown: debug;")
    bay.install("jq").run("grant", "jq", "--read", notes)
    result = bay.connect().call("jq", filter='include "module"; 7 | shown')
    assert [block["text"] for block in result["content"]] == ["7", "\n[Messages from debug and stderr:\n7]"]


def record(number):
    return {
        "id": number,
        "name": f"customer {number}",
        "email": f"user{number}@example.com",
        "active": number % 3 == 0,
        "balance": number % 9973 / 4,
        "tags": ["new", "trial"],
        "address": {"street": f"{number} Long Road", "city": f"city {number % 100}"},
    }


def test_a_document_of_50_mb_fits_in_the_default_memory(jq, notes):
    count = 260_000
    (notes / "large.json").write_text(json.dumps([record(number) for number in range(count)]))
    assert (notes / "large.json").stat().st_size > 50_000_000
    result = jq.ok("jq", filter="length, .[-1].email, .", files=["large.json"])
    assert result.startswith(f'{count}\n"user{count - 1}@example.com"\n') and "repeat the call with offset=" in result


def test_input_beyond_memory_says_how_to_read_it(bay, notes):
    records = [record(number) for number in range(30_000)]
    (notes / "array.json").write_text(json.dumps(records))
    (notes / "lines.json").write_text("\n".join(map(json.dumps, records)))
    client = bay.install("jq", config='[plugins.jq]\nread = ["~/notes"]\nlimits.memory = "16MiB"').connect()
    advice = client.failure("jq", filter="length", files=["array.json"])
    assert "array.json does not fit in the plugin's memory" in advice and "`items`" in advice
    total = str(sum(range(30_000)))
    assert client.ok("jq", filter="add(inputs.id)", files=["array.json"], items=True, null_input=True) == total
    assert client.ok("jq", filter="add(inputs.id)", files=["lines.json"], null_input=True) == total
