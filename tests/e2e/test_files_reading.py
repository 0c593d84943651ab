"""`files` reads text and media: each once, within the budget, and never garbled."""

import base64
import io
import wave

import pytest
from harness.files import BUDGET, Files, advised_arguments
from harness.images import image

LINES = [f"line {number} é\r\n" for number in range(1, 1501)]
PNG = image("PNG")


def test_no_tool_has_an_output_schema_and_every_argument_has_a_type(files):
    for name, tool in files.client.tools().items():
        assert "outputSchema" not in tool, name
        assert all("type" in field for field in tool["inputSchema"]["properties"].values()), name


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_lines_are_read_by_range_from_either_end(files, encoding):
    files.plant({"a": "one\ntwo\n\nfour é\nfive".encode(encoding), "empty": "".encode(encoding)})
    for arguments, expected in [
        ({}, "one\ntwo\n\nfour é\nfive"),
        ({"startLine": 2, "endLine": 4}, "two\n\nfour é\n"),
        ({"startLine": 5, "endLine": 99}, "five"),
        ({"endLine": 1}, "one\n"),
        ({"startLine": -2}, "four é\nfive"),
        ({"startLine": -99, "endLine": -4}, "one\ntwo\n"),
        ({"startLine": 4, "startColumn": 6, "endLine": 4}, "é\n"),
        ({"startLine": 4, "startColumn": 7}, "\nfive"),
        ({"head": 2}, "one\ntwo"),
        ({"tail": 3}, "\nfour é\nfive"),
        ({"tail": 99}, "one\ntwo\n\nfour é\nfive"),
    ]:
        assert files.text("read_text_file", path="a", **arguments) == expected, arguments
    for arguments in ({}, {"tail": 2}, {"head": 2}, {"startLine": -1}):
        assert files.call("read_text_file", path="empty", **arguments) == ("", "[The file is empty.]")


def test_a_range_that_cannot_be_meant_is_refused(files):
    files.plant({"a": "one\ntwo\n"})
    for arguments, why in [
        ({"startLine": 3}, "number of lines is only 2"),
        ({"startLine": -9, "endLine": -3}, "number of lines is only 2"),
        ({"startLine": 0}, "count from 1"),
        ({"startLine": 2, "endLine": 1}, "before startLine"),
        ({"startLine": 1, "endLine": -1}, "same end"),
        ({"startColumn": 9}, "past the end of that line"),
        ({"head": 1, "startLine": 2}, "only one of"),
    ]:
        assert why in files.failure("read_text_file", path="a", **arguments)


@pytest.mark.parametrize(
    "content",
    ["".join(LINES), "\n" * 1000, "short\n" + "é😀x" * 3000 + "\nlast", "x" * BUDGET + "\n", "x" * 3 * BUDGET],
    ids=["lines", "empty lines", "one huge line", "a line of just the budget", "no line break"],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gb18030"])
def test_the_parts_of_a_long_text_add_up_to_it(files, content, encoding):
    files.plant({"a": content.encode(encoding)})
    arguments = {"encoding": encoding} if encoding == "gb18030" else {}
    pages = files.pages("read_text_file", path="a", **arguments)
    assert len(pages) > 1 and max(len(page.encode()) for page in pages) <= BUDGET
    assert "".join(pages) == content


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_long_head_keeps_its_start_and_a_long_tail_its_end(files, encoding):
    files.plant({"a": "".join(LINES).encode(encoding)})
    assert "".join(files.pages("read_text_file", path="a", head=700)) == "".join(LINES[:700])
    end, notes = files.call("read_text_file", path="a", tail=700)
    assert end.endswith(LINES[-1]) and len(end.encode()) <= BUDGET
    before = files.pages("read_text_file", path="a", **advised_arguments(notes))
    assert "".join(before) + end == "".join(LINES[-700:])


def test_a_file_larger_than_a_calls_memory_is_read_anywhere(files):
    with (files.root / "log").open("wb") as log:
        log.write(b"first\n")
        # This is a hole, so it takes no space.
        log.seek(300 << 20)
        log.write(b"\nlast but one\nlast\n")
    assert files.text("read_text_file", path="log", head=1) == "first"
    assert files.text("read_text_file", path="log", tail=2) == "last but one\nlast\n"
    assert files.text("read_text_file", path="log", startLine=3, endLine=3) == "last but one\n"


def test_the_default_budget_is_one_that_clients_take(bay):
    files = Files(bay, budget=None)
    files.plant({"log": "a line of a log that is long enough\n" * 150_000})
    text, notes = files.call("read_text_file", path="log")
    assert 10_000 < len(text) < 50_000
    assert advised_arguments(notes) == {"startLine": text.count("\n") + 1}


@pytest.mark.parametrize(
    "text, codec, label",
    [("café €5", "cp1252", "windows-1252"), ("日本語", "shift_jis", "Shift_JIS"), ("née", "utf-16-le", "utf-16le")],
)
def test_a_legacy_encoding_is_refused_until_it_is_named(files, text, codec, label):
    files.plant({"old": f"name\n{text}".encode(codec), "new": text})
    assert "encoding" in files.failure("read_text_file", path="old")
    assert files.text("read_text_file", path="old", encoding=label) == f"name\n{text}"
    assert "old: Error" in files.text("read_multiple_files", paths=["old", "new"])
    both = files.text("read_multiple_files", paths=["old", "new"], encoding=label)
    assert both == f"old:\nname\n{text}\n\n---\nnew:\n{text}\n"


def test_no_byte_is_replaced_in_silence(files):
    files.plant({"stray": b"ok \xc3\xa9\nbad \xff\n", "wide": "a".encode("utf-32"), "marked": "é".encode("utf-8-sig")})
    assert "line 2 is not UTF-8" in files.failure("read_text_file", path="stray")
    assert "not valid Shift_JIS" in files.failure("read_text_file", path="stray", encoding="shift_jis")
    text, notes = files.call("read_text_file", path="stray", encoding="utf-8")
    assert text == "ok é\nbad \\xFF\n" and "escape" in notes
    assert "UTF-32" in files.failure("read_text_file", path="wide")
    assert files.text("read_text_file", path="marked", encoding="windows-1252") == "é"
    assert "windows-1252" in files.failure("read_text_file", path="stray", encoding="ansi")


def test_a_large_file_does_not_crowd_out_the_others(files):
    files.plant({"large": "".join(LINES), "small": "small"} | {f"f{number}": "x" * 300 for number in range(30)})
    paths = ["large", "small", *(f"f{number}" for number in range(30))]
    text, notes = files.call("read_multiple_files", paths=paths)
    assert len(text.encode()) <= BUDGET and "small:\nsmall\n" in text
    assert f"large: The text is cut after line {text.count('line ')}," in notes
    shown = text.count("x" * 300)
    assert f'the last {30 - shown} paths, from "f{shown}" on' in notes


def media(files, path):
    result = files.client.call("read_media_file", path=path)
    assert "structuredContent" not in result and not result.get("isError"), result
    [block] = result["content"]
    return block["type"], block["mimeType"], base64.b64decode(block["data"])


def test_media_has_the_type_of_its_bytes_whatever_its_name(files):
    sound = io.BytesIO()
    with wave.open(sound, "wb") as writer:
        writer.setparams((1, 2, 8000, 0, "NONE", ""))
        writer.writeframes(bytes(100))
    files.plant({"a.jpg": PNG, "sound": sound.getvalue(), "gift.gif": "GIFT ideas", "b.png": b"BM" + bytes(99)})
    assert media(files, "a.jpg") == ("image", "image/png", PNG)
    assert media(files, "sound") == ("audio", "audio/wav", sound.getvalue())
    assert files.call("read_media_file", path="gift.gif")[0] == "GIFT ideas"
    assert "image/bmp" in files.failure("read_media_file", path="b.png")
    assert "Use read_media_file" in files.failure("read_text_file", path="a.jpg")


def test_a_photo_is_read_up_to_the_limit_and_other_bytes_only_if_few(bay):
    files = Files(bay, budget=None)
    photo = image("JPEG").ljust(5 << 20, b"\0")
    files.plant({"photo.jpg": photo, "huge.jpg": photo + b"\0", "data.bin": b"\xfe\0" * 50_000})
    assert media(files, "photo.jpg") == ("image", "image/jpeg", photo)
    assert "the limit is 5.00 MB" in files.failure("read_media_file", path="huge.jpg")
    assert "too large to give as base64" in files.failure("read_media_file", path="data.bin")
