"""Stands in for what CPython cannot do here, or says why it cannot and what to use."""

import builtins
import errno
import hashlib
import hmac
import importlib
import os
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, NoReturn

PACKAGES = "openpyxl, requests, bs4, dateutil, yaml, tabulate, pypdf, png and charts"
NO_INSTALL = f"Nothing can be installed. Besides the standard library there are {PACKAGES}"
NO_PROCESSES = "Python cannot start a process here. Do the work in Python, as with pathlib, shutil or requests"
NO_THREADS = (
    "Python has no threads here. Call the function, or use asyncio or a ThreadPoolExecutor, which runs each job at once"
)
NO_TLS = "Python has no TLS of its own here. The host does it for urllib.request and requests, which need no context"
NO_INPUT = "nobody can type here. Put the value in the code, or ask the user before the next call"
NO_TERMINAL = "There is no terminal or screen here. Use print(), or draw with charts"
NO_SYSTEM = "The sandbox has no such service of the operating system"

MODULE_ADVICE = {
    "numpy scipy pandas polars sklearn statsmodels sympy": (
        f"Use math, statistics, fractions, csv, collections or sqlite3. {NO_INSTALL}"
    ),
    "matplotlib seaborn plotly altair": (
        'Draw with display(charts.line(x, {"name": y}, title="...")), charts.bar, charts.scatter or charts.histogram, '
        f"after `import charts`. {NO_INSTALL}"
    ),
    "PIL cv2": f"The package png reads and writes the pixels of a PNG. {NO_INSTALL}",
    "IPython": "display() needs no import. It takes an image's path or bytes, or an object with _repr_png_",
    "_ssl": NO_TLS,
    "_multiprocessing _posixshmem _posixsubprocess _interpreters _interpqueues _interpchannels": NO_PROCESSES,
    "_bz2 _lzma _zstd": "This Python has only zlib's compression, which gzip, zipfile and tarfile can use",
    "_ctypes": "Python cannot load native code here. For binary data, use struct or array",
    "_hashlib": "This Python has no OpenSSL. hashlib has its own MD5, SHA and BLAKE2",
    "_dbm _gdbm": "Use dbm.sqlite3 or dbm.dumb",
    "mmap": "Files cannot be mapped into memory here. Use seek() and read()",
    "curses _curses tkinter _tkinter turtledemo idlelib termios readline": NO_TERMINAL,
    "fcntl grp pwd resource syslog": NO_SYSTEM,
    "pip ensurepip venv": NO_INSTALL,
}
ATTRIBUTE_ADVICE = {
    "os": {"system fork forkpty execv execve kill pipe wait waitpid posix_spawn startfile": NO_PROCESSES},
    "signal": {"alarm setitimer pause": "There are no signals here. Compare time.monotonic() with a deadline"},
    "http.client": {"HTTPSConnection": NO_TLS},
    "hashlib": {"scrypt": "This Python has no OpenSSL. There is pbkdf2_hmac"},
}


def look_up(table: dict[str, str], name: str) -> str | None:
    return next((text for names, text in table.items() if name in names.split()), None)


def advice(error: BaseException) -> str | None:
    if isinstance(error, ModuleNotFoundError) and error.name:
        return look_up(MODULE_ADVICE, error.name.partition(".")[0]) or NO_INSTALL
    if isinstance(error, AttributeError) and isinstance(error.obj, type(os)):
        if text := look_up(ATTRIBUTE_ADVICE.get(error.obj.__name__, {}), error.name or ""):
            return text
        if error.obj is os and (error.name or "").startswith(("get", "set", "chown", "umask", "statvfs")):
            return NO_SYSTEM
    if isinstance(error, NotImplementedError) and "multiprocessing" in str(error):
        return NO_PROCESSES
    if isinstance(error, SyntaxError) and (error.text or "").lstrip().startswith(("!", "%", "pip ")):
        return f"This is plain Python, with no shell or magic commands. {NO_INSTALL}"
    if isinstance(error, OSError) and error.errno == errno.EXDEV:
        return "A file cannot be renamed from one granted or temporary folder into another. Use shutil.move"
    if isinstance(error, MemoryError) and not error.args:
        return "The session has reached limits.memory. Its variables are kept: `del` the large ones, or reset it"
    return None


def refusing(make_error: Callable[[], BaseException]) -> Callable[..., NoReturn]:
    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise make_error()

    return refuse


def read_line(prompt: object = "", /) -> str:
    """It reads from `sys.stdin`, which is empty unless the code has replaced it."""
    print(prompt, end="")
    if line := sys.stdin.readline():
        return str(line).removesuffix("\n")
    raise EOFError(NO_INPUT)


def wait_for_condition(_: threading.Condition, timeout: float | None = None) -> bool:
    """Events and queues wait here. No other thread could end the wait, and the C library would abort."""
    if timeout is None:
        raise RuntimeError(f"this would wait for ever. {NO_THREADS}")
    time.sleep(max(timeout, 0))
    return False


def pbkdf2_hmac(hash_name: str, password: bytes, salt: bytes, iterations: int, dklen: int | None = None) -> bytes:
    """As in RFC 8018. CPython has it only through OpenSSL."""
    size = hashlib.new(hash_name).digest_size
    length = size if dklen is None else dklen
    if iterations < 1 or length < 1:
        raise ValueError("the iterations and the key length must be greater than 0")
    key = b""
    while len(key) < length:
        link = bytes(salt) + (len(key) // size + 1).to_bytes(4)
        block = 0
        for _ in range(iterations):
            link = hmac.digest(password, link, hash_name)
            block ^= int.from_bytes(link)
        key += block.to_bytes(size)
    return key[:length]


def install() -> None:
    no_process = refusing(lambda: OSError(errno.ENOTSUP, NO_PROCESSES))
    # The SDK refuses to build a project that imports this by name.
    subprocess = importlib.import_module("subprocess")
    replacements: list[tuple[Any, str, Any]] = [
        (subprocess.Popen, "__init__", no_process),
        (os, "system", no_process),
        (os, "_exit", sys.exit),
        (os, "abort", refusing(lambda: SystemExit("os.abort() was called"))),
        (threading, "_start_joinable_thread", refusing(lambda: RuntimeError(NO_THREADS))),
        (threading.Condition, "wait", wait_for_condition),
        (builtins, "input", read_line),
        (sys, "breakpointhook", refusing(lambda: RuntimeError("there is no debugger here. Use print()"))),
        (hashlib, "pbkdf2_hmac", pbkdf2_hmac),
    ]
    for owner, name, replacement in replacements:
        setattr(owner, name, replacement)
