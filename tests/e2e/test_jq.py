"""The jq plugin: its arguments, its notes and its errors, and its results beside those of jq's own program."""

import json
import re
import subprocess

import pytest
from harness import text

FILTERS = r"""
del(.list[0], .list[2]), del(.list[-1, 0]), del(.list[1:3]), del(.list[1:][0]), del(.list[9]), del(.absent.deep)
del(.name), del(.rows[] | select(.n > 1)), del(.rows[].n), del(.), delpaths([["rows", 0, "n"], ["rows", 1]])
del(.name[0])
[1, null, "a", true, 2.5] | join("-")
[] | join(","), ([[1]] | join(","))
[{name: "a", value: 1}, {Key: "b", Value: 2}, {key: "c", value: null}] | from_entries
with_entries(select(.key != "rows") | .key |= ascii_upcase)
setpath(["a", "b", 2]; 1), setpath(["list", 5]; 0), setpath(["list", -1]; 0), (null | setpath([]; 1))
10 / 2, 1 / 4, (10 / 2 | tostring), ([9 | sqrt] | tojson), ([10 / 2] | @csv), nan, infinite
"12", "-1.5", 3 | tonumber
"" | tonumber
"1 2" | tonumber
["1,000", "12abc", "1.2.3", "7"] | map(tonumber?)
"12\n" | test("^\\d+$"), test("[$]"), sub("2$"; "x")
"<b>x</b>" | gsub("\\<[^>]*\\>"; "")
[range(20000) | "word"] | join(" ") | .[:5000] | gsub(" "; "_") | length
fromstream(tostream), [.rows | paths(scalars)], del(.list[-9]), del(.list[-9:-3]), del(.list[3:1])
"a(b\n" | test("[]$]"), ("abc " * 400 + "\n" | test(".*foo$"), test("c $"))
" a \nb \n" | gsub("^\\s+|\\s+$"; ""), sub("\n$"; ""), [match("[ab] $"; "g").offset]
. + {a: 1, b: 2, c: 3} | del(.a, .b, .c, .name, .rows, .list[0])
.list | delpaths([[{a: 1}]])
{(1): 2}
.name | test("^\\w+ \\w+$"), test("JOSÉ"; "i"), test("(?<!é) "), test("s é"; "x"), test(["^j", "i"])
.name | gsub("\\W"; "_"), sub("(?<first>\\S+) "; "\(.first | ascii_upcase)+"), gsub("x"; "y")
.name | [match("(x)?(?<rest>[éñ].)"; "g") | .offset, .length, .string, (.captures[] | .offset, .string, .name)]
.name | capture("(?<a>\\w+) (?<b>x)?"), [scan("[aeiouéú]")], [scan("(.)(é|ñ)")], split(" +"; null), [splits("é")]
.name | test("(")
1 | test("a")
.rows | map(.n) | add, max, unique, (group_by(. > 1) | map(length))
.rows | INDEX(.n), (map([.n, .tag]) | .[] | @csv, @tsv), [tostream]
.a.b[1].c = 1 | .list[0, 1] |= empty | .z += 1 | .absent //= "\(10 / 2) items"
.list[4 / 2], (reduce .rows[] as $row (null; .[$row.n | tostring] = $row)), [limit(3; ..)][1:]
.z / .z
["+5.43", "09.25", ".89", "1e3", "1.10"] | map(tonumber)
.name | ltrimstr("Jo"), rtrimstr("ez"), trimstr("J"), ascii_downcase, @base64, @uri, @sh, (@base64 | @base64d)
.z | ltrimstr("a")
.name | [gsub("(?<v>[éú])"; .v + "1", .v + "2")], [gsub("é"; empty)], gsub("(?<=é)."; "-"), sub("$"; "!"), gsub("^"; ">")
.name | [match("(?<=(é) )(N)(x*)|(ñ)"; "g")], [splits("")][:3], split("[éú]"; null), split("x"; null), [splits("z")]
.name | sub("é"; 1)
.name | sub("é"; null), (try sub("é"; "e"; "q") catch .), (try (1 | splits("a")) catch .)
1700000000 | todate, gmtime, (gmtime | mktime), strftime("%A %B %e %j %U %z %F %T %y %I%p %-d %s %%")
"2024-02-29T23:59:59Z" | fromdate, strptime("%FT%TZ"), ("5 March 2021 3:04 PM" | strptime("%d %B %Y %I:%M %p"))
"1700000000" | strptime("%s") | todate
"yesterday" | fromdate
2.5 | gamma, tgamma, significand, exp10, frexp, drem(.; 2), lgamma_r, round, pow(.; 2)
builtins | sort
$__loc__, input_filename == null or input_filename == "<stdin>", have_decnum
"""


@pytest.fixture
def jq(bay):
    return bay.install("jq").connect()


def blocks(result):
    """The results, and then each note."""
    return [block["text"] for block in result["content"]]


def test_it_gives_what_jqs_own_program_gives(jq):
    value = json.dumps({"name": "José Núñez", "list": list("abcd"), "rows": [{"n": 1, "tag": 'a"b'}, {"n": 2}], "z": 0})
    for filter in FILTERS.strip().splitlines():
        ours = jq.call("jq", filter=filter, input=value)
        theirs = subprocess.run(["jq", "-c", filter], input=value, capture_output=True, text=True)
        assert bool(ours.get("isError")) == bool(theirs.returncode), (filter, text(ours), theirs.stderr)
        if not theirs.returncode:
            assert blocks(ours)[0] == theirs.stdout.strip(), filter


def test_input_is_a_value_or_json_text(jq):
    assert jq.ok("jq", filter="map(.a) | add", input=[{"a": 1}, {"a": 2}]) == "3"
    for value in ({"a": [1]}, [], 5, 2.5, True, False):
        assert json.loads(jq.ok("jq", filter=".", input=value)) == value
    assert jq.ok("jq", filter=".") == jq.ok("jq", filter=".", input=None) == "null"
    assert jq.ok("jq", filter=".name", input='\ufeff{"name": "é"}\r\n{"name": "b"}', raw=True) == "é\nb"
    assert jq.ok("jq", filter="add", input="1 2 3", slurp=True) == "6"
    assert jq.ok("jq", filter=".", input='""') == '""'
    assert "the input is not valid JSON: Unfinished JSON term" in jq.failure("jq", filter=".", input="{")
    assert all("type" in property for property in jq.tools()["jq"]["inputSchema"]["properties"].values())


def test_variables_and_the_other_ways_to_read(jq):
    args = {"min": 2, "$name": "5", "more": {"a": None}}
    assert jq.ok("jq", filter="[$min, $name, $more, $ARGS.named.min]", args=args) == '[2,"5",{"a":null},2]'
    assert jq.ok("jq", filter=".", input="a\r\n\nb", raw_input=True) == '"a"\n""\n"b"'
    assert jq.ok("jq", filter=".", input="a\nb\n", raw_input=True, slurp=True) == '"a\\nb\\n"'
    assert jq.ok("jq", filter="[., inputs]", input="1 2", null_input=True) == "[null,1,2]"
    assert jq.ok("jq", filter="[., input]", input="1 2 3 4") == "[1,2]\n[3,4]"
    assert jq.ok("jq", filter=".", input='[] [1, [2], null] ["a"]', items=True) == '1\n[2]\nnull\n"a"'
    assert "is not an array" in jq.failure("jq", filter=".", input={"a": [1]}, items=True)
    assert "`input` found no more inputs" in jq.failure("jq", filter="input", input="1")
    assert "needs `files`, or a string" in jq.failure("jq", filter=".", input=[1], raw_input=True)
    assert "only one of them" in jq.failure("jq", filter=".", input="1", raw_input=True, items=True)


def test_the_environment_is_the_plugins_and_not_the_hosts(bay):
    bay.env["PRIVATE"] = "of the host"
    client = bay.install("jq", config='plugins.jq.env.REGION = "north"').connect()
    assert client.ok("jq", filter="[$ENV.REGION, env.REGION, $ENV.PRIVATE, env.PATH]") == '["north","north",null,null]'


@pytest.mark.parametrize(
    "filter, input, expected, is_noted",
    [
        (".", "[123456789012345678901234567890,0.12345678901234567890123,1.10]", None, False),
        (
            "sort | map(-.) | max | tostring",
            "[20000000000000000002,20000000000000000001]",
            '"-20000000000000000001"',
            False,
        ),
        ("map(select(. > 20000000000000000001))", "[1,20000000000000000002]", "[20000000000000000002]", False),
        ("tonumber", '"20000000000000000001"', "20000000000000000001", False),
        ("@csv, @tsv", "[1234567890123456789]", '"1234567890123456789"\n"1234567890123456789"', False),
        (". + 1", "9007199254740990", "9007199254740991", False),
        (". / 3", "1", "0.3333333333333333", False),
        (". * 1", "0.10000000000000001", "0.1", False),
        ("[infinite, .] | min", "1", "1", False),
        (". + 1", "123456789012345678901234567890", "123456789012345680000000000000", True),
        (". + 2", "9007199254740991", "9007199254740992", True),
        (". % 10", "9007199254740993", "2", True),
        (". * . % 10", "3000000001", "0", True),
        ("floor", "20000000000000000001", "2e+19", True),
        (". + 0", "1700000000.123456789", "1700000000.1234567", True),
        (". * 2", "1e-400", "0", True),
        (". * 2", "0.00", "0", False),
        ("exp", "1000", "1.7976931348623157e+308", True),
        ("9007199254740993 - 9007199254740992", "null", "0", True),
    ],
)
def test_a_number_is_exact_or_has_a_note(jq, filter, input, expected, is_noted):
    results, *notes = blocks(jq.call("jq", filter=filter, input=input))
    assert results == (expected or input)
    assert ["may have been rounded" in note for note in notes] == ([True] if is_noted else [])


def test_what_jq_itself_gets_wrong(jq):
    assert jq.ok("jq", filter='gsub(""; "-"), [match(""; "g").offset]', input='"é€"') == '"-é-€-"\n[0,1,2]'
    moments = ["2024-01-01T01:00:00+0200", "2023-12-31T17:30:00-05:30", "2023-12-31T23:00:00Z"]
    assert jq.ok("jq", filter='map(strptime("%FT%T%z") | todate) | unique', input=moments) == '["2023-12-31T23:00:00Z"]'
    assert "does not match" in jq.failure("jq", filter='"2024-01-01 10:00 CET" | strptime("%F %R %Z")')


def test_local_time_says_that_it_is_utc(jq):
    results, note = blocks(jq.call("jq", filter='0 | strflocaltime("%H")'))
    assert results == '"00"' and "UTC" in note


def test_many_matches_in_a_long_text(jq):
    """With jq's own way of counting, each of these would run past the timeout."""
    input = json.dumps("é " * 100_000)
    assert jq.ok("jq", filter='gsub(" "; "_") == "é_" * 100000', input=input) == "true"
    assert jq.ok("jq", filter='[splits(" ")] | length', input=input) == "100001"
    assert jq.ok("jq", filter="[range(1000000)] | del(.[0]) | first, length") == "1\n999999"


def pages(client, **arguments):
    """Follows each note to the next page."""
    offset = 0
    while True:
        results, *notes = blocks(client.call("jq", offset=offset, **arguments))
        yield results
        if not notes:
            return
        offset = int(re.search(r"repeat the call with offset=(\d+)", notes[0])[1])


def test_long_output_comes_in_pages_that_lose_nothing(bay):
    client = bay.install("jq", config='plugins.jq.env.MAX_RESULT_BYTES = "1000"').connect()
    many = list(pages(client, filter='range(400) | "é\\(.)"', raw=True))
    assert "\n".join(many) == "\n".join(f"é{number}" for number in range(400))
    value = [{"€" * number: number} for number in range(60)]
    one = list(pages(client, filter=".", input=value))
    assert json.loads("".join(one)) == value
    lines = list(pages(client, filter='"€\\n" * 900', raw=True))
    assert "".join(lines) == "€\n" * 900
    for parts in (many, one, lines):
        assert len(parts) > 2 and all(len(part.encode()) <= 1000 for part in parts)
    assert "There is no output at offset=50. It ends at 4." in client.ok("jq", filter="1, 2", offset=50)


def test_an_endless_generator_stops_at_the_budget(jq):
    endless = pages(jq, filter="0 | recurse(. + 1)")
    numbers = f"{next(endless)}\n{next(endless)}".split()
    assert numbers == [str(number) for number in range(len(numbers))]


def test_a_failure_keeps_the_results_before_it(jq):
    assert jq.failure("jq", filter="6 / .", input="1\n2\n0\n3") == (
        "the filter failed at line 3 of the input: number (6) and number (0) cannot be divided because the divisor is "
        "zero\nIts results before that:\n6\n3"
    )
    assert jq.failure("jq", filter=".", input="1 2 ]").endswith("Its results before that:\n1\n2")
    assert "not valid JSON" in jq.failure("jq", filter="[inputs?]", input="1 2 ]", null_input=True)


def test_halting_and_debugging(jq):
    assert jq.ok("jq", filter="., halt, 3", input="1 2") == "1"
    assert jq.failure("jq", filter='1, ("bad" | halt_error)') == (
        "the filter halted with status 5: bad\nIts results before that:\n1"
    )
    assert 'status 0: {"a":1}' in jq.ok("jq", filter="{a: 1} | halt_error(0)")
    results, note = blocks(jq.call("jq", filter='debug | debug("at \\(.)") | stderr | length', input=[1]))
    assert results == "1" and "\n[1]\nat [1]\n[1]" in note
    results, note = blocks(jq.call("jq", filter="[range(100000) | debug] | length"))
    shown, left_out = re.search(r"\n(\d+)\n(\d+) more did not fit", note).groups()
    assert results == "100000" and int(shown) + 1 + int(left_out) == 100_000


def test_errors_are_short_and_name_the_cause(jq):
    rows = [{"name": f"row {number}"} for number in range(20_000)]
    for filter, cause in [
        (".name", 'Cannot index array with string ("name")'),
        ("error", '[{"name":"row 0"}'),
        ("tojson[1:] | fromjson", "Expected value before ','"),
        ("halt_error", "status 5"),
        (".a" * 200 + " " * 20_000 + "| nope", "nope/0 is not defined"),
        (", ".join(f"f{number}" for number in range(500)), "497 more errors"),
        (".a |", "syntax error"),
        ("1\0+2", "NUL"),
        ('import "absent" as module_name; 1', "module not found: absent"),
        ("def f: 1 + f; f", "recursed too deeply"),
        ("try (def f: [f]; f) catch 1", "recursed too deeply"),
        ("reduce range(100000) as $_ (0; [.]) ", "nested too deeply"),
        ("reduce range(100000) as $_ (0; [.]) | tojson | length", "nested too deeply"),
        ('"[" * 100000 | fromjson', "Exceeds depth limit"),
    ]:
        failure = jq.failure("jq", filter=filter, input=rows)
        assert len(failure) < 2000 and cause in failure, failure
    assert jq.ok("jq", filter="def sum: if . == 0 then 0 else . + (. - 1 | sum) end; 50000 | sum") == "1250025000"


@pytest.mark.parametrize("opening, closing, depth", [("[", "]", 1000), ('{"a":', "}", 500)])
def test_a_value_as_deep_as_the_limit_can_be_worked_on(jq, opening, closing, depth):
    """To jq's parser, an object and its key are a level each."""
    input = f"{opening * depth}1{closing * depth}"
    filter = "select(. == (tojson | fromjson) and contains(.)) | [., walk(.)] | unique[] | setpath([paths][-1]; 1)"
    assert jq.ok("jq", filter=filter, input=input) == input


def test_no_results_is_said_with_a_hint_for_a_number_in_a_string(jq):
    rows = '[{"id":12345678901234567891},{"id":12345678901234567892}]'
    args = {"id": "12345678901234567891"}
    results, note = blocks(jq.call("jq", filter=".[]|select(.id==$id)", input=rows, args=args))
    assert results == "" and note.startswith("\n[The filter gave no results. $id is a string")
    assert note.endswith("use ($id|tonumber).]")
    found = jq.call("jq", filter=".[]|select(.id==($id|tonumber))", input=rows, args=args)
    assert blocks(found) == ['{"id":12345678901234567891}']
    for other in (5, "", "5a"):
        nothing = jq.call("jq", filter="select(. == $id)", args={"id": other})
        assert blocks(nothing) == ["", "\n[The filter gave no results.]"]
    assert blocks(jq.call("jq", filter='""', raw=True)) == [""]
