"""Makes every name resolve to loopback, inside the namespace that tests/isolate.py has made.

A hosts file would hide a host that a recipe has missed, since both sides would fail to find it. So a name server on
loopback answers for all names, and the mock sees whatever a server tries to reach.
"""

import socket
import struct
import subprocess
import threading
from pathlib import Path

HEADER_BYTES = 12
ADDRESS_RECORD = 1
RESPONSE_WITH_RECURSION = 0x8180
POINTER_TO_THE_QUESTION = 0xC00C


def has_only_loopback() -> bool:
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def resolve_all_names_to_loopback(folder: Path) -> None:
    assert has_only_loopback(), "a server may run only in the namespace that tests/isolate.py makes"
    listener = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    listener.bind(("127.0.0.1", 53))
    threading.Thread(target=serve_names, args=(listener,), daemon=True).start()
    for name, text in {"resolv.conf": "nameserver 127.0.0.1\n", "hosts": "127.0.0.1 localhost\n"}.items():
        (folder / name).write_text(text)
        subprocess.run(["mount", "--bind", folder / name, f"/etc/{name}"], check=True)


def serve_names(listener: socket.socket) -> None:
    while True:
        query, sender = listener.recvfrom(512)
        listener.sendto(answer_query(query), sender)


def answer_query(query: bytes) -> bytes:
    end_of_name = query.index(0, HEADER_BYTES) + 1
    question = query[HEADER_BYTES : end_of_name + 4]
    (kind,) = struct.unpack_from("!H", query, end_of_name)
    records = []
    if kind == ADDRESS_RECORD:
        records.append(struct.pack("!HHHIH4B", POINTER_TO_THE_QUESTION, kind, 1, 3600, 4, 127, 0, 0, 1))
    header = query[:2] + struct.pack("!5H", RESPONSE_WITH_RECURSION, 1, len(records), 0, 0)
    return header + question + b"".join(records)
