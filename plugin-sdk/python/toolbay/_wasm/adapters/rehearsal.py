"""Has each HTTP client that is loaded make a request that goes nowhere, before the plugin is copied.

A client's first request imports modules and compiles patterns, and every call's would be a first one.
"""

import asyncio
import contextlib
import logging
import sys
import urllib.request
from typing import Any

from .. import web

URL = "https://rehearsal.invalid/path"
QUERY = {"name": "some value"}
BODY = b'{"name": "value", "numbers": [1, 2.5]}'
HEADERS = [("content-type", b"application/json; charset=utf-8"), ("content-length", b"%d" % len(BODY))]


class MadeUpExchange(web.Exchange):
    def send(self, request: web.Request) -> web.Steps[web.Head]:
        self.body = iter([BODY])
        yield from ()
        return web.Head(200, HEADERS)

    def read(self) -> web.Steps[bytes]:
        yield from ()
        return next(self.body, b"")


async def request_with_async_httpx(httpx: Any) -> None:
    async with httpx.AsyncClient() as client:
        (await client.get(URL, params=QUERY)).raise_for_status().json()


def request_with_httpx(httpx: Any) -> None:
    httpx.get(URL, params=QUERY).raise_for_status().json()
    asyncio.run(request_with_async_httpx(httpx))


def request_with_requests(requests: Any) -> None:
    with requests.Session() as session:
        # It would look for `.netrc`, and there are no files yet.
        session.trust_env = False
        session.get(URL, params=QUERY).json()


def request_with_urllib(_: Any) -> None:
    # `urlopen` would keep its opener for the author's requests.
    with urllib.request.build_opener().open(URL) as response:
        response.read()


async def request_with_async_aiohttp(aiohttp: Any) -> None:
    async with aiohttp.ClientSession() as session, session.get(URL, params=QUERY) as response:
        await response.json()


def request_with_aiohttp(aiohttp: Any) -> None:
    asyncio.run(request_with_async_aiohttp(aiohttp))


REQUESTS = {
    "aiohttp": request_with_aiohttp,
    "httpx": request_with_httpx,
    "requests": request_with_requests,
    "urllib.request": request_with_urllib,
}


def run(rounds: int) -> None:
    real_exchange, disabled_level = web.Exchange, logging.root.manager.disable
    vars(web)["Exchange"] = MadeUpExchange
    logging.disable()
    try:
        for name, request in REQUESTS.items():
            if name in sys.modules:
                # A version of the client that this does not suit is only slower for it.
                with contextlib.suppress(Exception):
                    for _ in range(rounds):
                        request(sys.modules[name])
    finally:
        vars(web)["Exchange"] = real_exchange
        logging.disable(disabled_level)
