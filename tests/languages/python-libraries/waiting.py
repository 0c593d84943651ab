import asyncio
import gc

import aiohttp
import anyio
import httpx
from toolbay import tool


async def fetch(client: str, url: str, body: str | None = None) -> str:
    method = "GET" if body is None else "POST"
    if client == "aiohttp":
        async with aiohttp.request(method, url, data=body) as response:
            return await response.text()
    async with httpx.AsyncClient(follow_redirects=True, timeout=None) as session:
        return (await session.request(method, url, content=body)).text


@tool
async def together(client: str, urls: list[str], way: str = "gather", body: str | None = None) -> list[str]:
    if way == "gather":
        return await asyncio.gather(*(fetch(client, url, body) for url in urls))
    texts = []

    async def collect(url: str) -> None:
        texts.append(await fetch(client, url, body))

    if way == "anyio":
        async with anyio.create_task_group() as anyio_group:
            for url in urls:
                anyio_group.start_soon(collect, url)
    else:
        async with asyncio.TaskGroup() as group:
            for url in urls:
                group.create_task(collect(url))
    return texts


async def give_up(way: str, url: str) -> None:
    if way == "wait_for":
        await asyncio.wait_for(fetch("httpx", url), 0.2)
    elif way == "timeout":
        async with asyncio.timeout(0.2):
            await fetch("aiohttp", url)
    elif way == "anyio":
        with anyio.fail_after(0.2):
            await fetch("httpx", url)
    elif way == "httpx":
        await httpx.AsyncClient(timeout=0.2).get(url)
    elif way == "blocking httpx":
        httpx.get(url, timeout=0.2)
    else:
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(sock_read=0.2)) as session:
            await (await session.get(url)).read()


@tool
async def late(way: str, url: str, afterwards: str) -> list[str]:
    """Gives the kind of the timeout, and the answer to a request that follows it."""
    try:
        await give_up(way, url)
    except (TimeoutError, httpx.ReadTimeout) as error:
        return [type(error).__name__, await fetch("httpx", afterwards)]
    return []


@tool
async def follow(client: str, url: str, after_each_line: str) -> list[str]:
    lines = []
    if client == "aiohttp":
        async with aiohttp.request("GET", url) as response:
            async for line in response.content:
                lines += [line.decode().strip(), await fetch(client, after_each_line)]
    elif client == "httpx":
        async with httpx.AsyncClient().stream("GET", url) as response:
            async for line in response.aiter_lines():
                lines += [line, await fetch(client, after_each_line)]
    else:
        with httpx.stream("GET", url) as response:
            for line in response.iter_lines():
                lines += [line, httpx.get(after_each_line).text]
    return lines


@tool
async def upload(client: str, url: str) -> str:
    async def parts():
        for part in (b"one ", b"0\r\n\r\n", b" two"):
            yield part
            await asyncio.sleep(0)

    if client == "aiohttp":
        async with aiohttp.request("POST", url, data=parts()) as response:
            return await response.text()
    return (await httpx.AsyncClient().post(url, content=parts())).text


@tool
async def beside_a_socket(url: str, port: int) -> list[str]:
    async def echo() -> str:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.sleep(0.01)
        writer.write(await reader.readline())
        return (await reader.readline()).decode()

    return await asyncio.gather(fetch("httpx", url), echo())


@tool
async def abandon(url: str) -> str:
    """Leaves responses unread: one to the collector, and one to the end of the call."""
    client = httpx.AsyncClient()
    await client.send(client.build_request("GET", url), stream=True)
    gc.collect()
    response = await client.send(client.build_request("GET", url), stream=True)
    asyncio.create_task(response.aread())
    await asyncio.sleep(0.01)
    return "left"


@tool
async def in_threads() -> list[int]:
    return [await asyncio.to_thread(abs, -1), await anyio.to_thread.run_sync(abs, -2)]


@tool
def cookies(url: str) -> str:
    with httpx.Client() as client:
        client.get(url)
        return client.get(url).text
