"""How the host carries out any plugin's file operations."""

import os
from pathlib import Path

from harness import text


def context_switches(process):
    lines = [line for task in Path(f"/proc/{process.pid}/task").iterdir() for line in (task / "status").open()]
    return sum(int(line.split()[1]) for line in lines if line.startswith("voluntary_ctxt_switches"))


def test_a_name_that_is_not_utf_8_hides_no_other_and_is_named(bay):
    folder = bay.folder / "notes"
    folder.mkdir()
    names = [f"note-{number}.txt" for number in range(40)]
    for name in [*names, os.fsdecode(b"caf\xe9\n.txt"), os.fsdecode(b"\xff")]:
        (folder / name).touch()
    client = bay.install("files", config=f'plugins.files.read = ["{folder}"]').connect()
    result = client.call("files_list_directory", path=str(folder))
    assert not result["isError"]
    assert all(f"[FILE] {name}" in text(result).splitlines() for name in names)
    assert r'names are not UTF-8, so it left out "caf\xE9\n.txt", "\xFF".' in text(result)


def test_file_operations_do_not_each_go_to_another_thread(bay):
    folder = bay.folder / "tree"
    folder.mkdir()
    client = bay.install("files", config=f'plugins.files.read = ["{folder}"]').connect()
    client.ok("files_list_directory_with_sizes", path=str(folder))
    for number in range(3000):
        (folder / f"file-{number}").touch()
    before = context_switches(bay.processes[0])
    assert "3000 files" in text(client.call("files_list_directory_with_sizes", path=str(folder)))
    # A hop is two switches, and each file takes several operations. The others come from the host's clock.
    assert context_switches(bay.processes[0]) - before < 2 * 3000
