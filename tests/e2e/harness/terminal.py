"""A command at a terminal, and the answers to its questions."""

import pexpect

from .bay import TOOLBAY


def terminal(bay, *words):
    return pexpect.spawn(
        str(TOOLBAY), list(map(str, words)), env=bay.env | {"TERM": "xterm"}, timeout=120, encoding="utf-8"
    )


def converse(session, *exchanges, status=0):
    for question, answer in exchanges:
        session.expect_exact(question)
        session.sendline(answer)
    rest = session.read()
    assert session.wait() == status, rest
    return rest
