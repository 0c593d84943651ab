"""A tenant that makes the host work as hard as it can, in every way at once.

`python -m harness.hostile URL OTHER_REPLICAS_URL KEY` runs until its input closes, and then prints how often each thing
happened as JSON. It needs the plugins that test_hostile_tenant.py configures.
"""

import collections
import itertools
import json
import sys
import threading
import time

import httpx

from .client import MODERN, PREFIX, TASKS, accept
from .puppet import SLOW_ARGUMENT, nested_filter
from .wires import background, mirrored

MIB = 1 << 20
META = {PREFIX + "protocolVersion": MODERN, PREFIX + "clientCapabilities": TASKS}
MOST_WAITING_TASKS = 60


class Refused(Exception):
    """The host answered with an error, whose code is the argument."""


class HostileTenant:
    """Each public method is one way to make work. It returns a few words for what came of it."""

    def __init__(self, url, other_replicas_url, key):
        headers = {"authorization": f"Bearer {key}", "accept": "application/json"}
        self.http = httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False)
        self.other_replica = httpx.Client(base_url=other_replicas_url, headers=headers, timeout=120, trust_env=False)
        self.waiting_tasks = collections.deque()
        self.filter_depths = itertools.cycle([9, 11, 30])
        self.answer_sizes = itertools.cycle([2 * MIB - 1024] * 3 + [15 * MIB])

    def _request(self, method, **params):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {**params, "_meta": META}}
        response = self.http.post("/mcp", json=message, headers=mirrored(message)).json()
        if "error" in response:
            raise Refused(response["error"]["code"])
        return response["result"]

    def _call(self, tool, **arguments):
        result = self._request("tools/call", name=tool, arguments=arguments)
        return "failed" if result.get("isError") else "ran"

    def _task_after_work(self, *steps):
        """Starts a task, and gives it once it has stopped working."""
        task = self._request("tools/call", name="puppet_run", arguments={"steps": ["become_task", *steps]})
        while task.get("status") == "working":
            time.sleep(0.02)
            task = self._request("tasks/get", taskId=task["taskId"])
        return task

    def send_invalid_filter(self):
        return self._call("filter_checked", filter=nested_filter(next(self.filter_depths), 5))

    def send_slow_argument(self):
        return self._call("slow_checked", slow=SLOW_ARGUMENT)

    def send_argument_with_countless_errors(self):
        return self._call("slow_checked", branching=1)

    def answer_half(self):
        if len(self.waiting_tasks) >= MOST_WAITING_TASKS:
            self._request("tasks/cancel", taskId=self.waiting_tasks.popleft())
        task = self._task_after_work({"ask": ["first", "second"]})
        if task.get("status") != "input_required":
            return "failed"
        self.waiting_tasks.append(task["taskId"])
        answer = accept(text="x" * next(self.answer_sizes))
        self._request("tasks/update", taskId=task["taskId"], inputResponses={"first": answer})
        return "kept"

    def stretch_rounds(self):
        task = self._task_after_work(*[{"sleep": 0.7}, {"ask": []}] * 15)
        is_out_of_time = "ran past its timeout" in task.get("statusMessage", "")
        return "ran out of time" if is_out_of_time else task.get("status", "failed")

    def log_what_resembles_a_secret(self):
        return self._call("puppet_run", steps=[{"log": {"variable": "ALMOST_THE_TOKEN", "times": 100_000}}])

    def flood_notices(self):
        documents = {"change_documents": {"prefix": "note://", "count": 4200}}
        return self._call("puppet_run", steps=[documents, {"change_lists": 100}])

    def send_large_call(self):
        return self._call("puppet_run", steps=[], padding="x" * (7 * MIB))

    def replay_confirmation(self):
        call = {"name": "puppet_run", "arguments": {"steps": [{"ask": ["confirm"]}]}}
        asked = self._request("tools/call", **call)
        if "requestState" not in asked:
            return "failed"
        confirmation = {**call, "requestState": asked["requestState"], "inputResponses": {"confirm": accept()}}
        if self._request("tools/call", **confirmation).get("isError"):
            return "failed"
        try:
            self._request("tools/call", **confirmation)
        except Refused:
            return "ran once"
        return "ran twice"

    def listen_to_much(self):
        interests = {"toolsListChanged": True, "resourceSubscriptions": [f"note://{number}" for number in range(1000)]}
        params = {"notifications": interests, "_meta": META}
        message = {"jsonrpc": "2.0", "id": 1, "method": "subscriptions/listen", "params": params}
        headers = {**mirrored(message), "accept": "text/event-stream"}
        with self.http.stream("POST", "/mcp", json=message, headers=headers) as response:
            chunks = list(itertools.islice(response.iter_raw(), 20))
        return "heard" if len(chunks) == 20 else "cut off"

    def flood_the_relay(self):
        """Sends the other replica a response that nothing awaits, which it passes on."""
        params = {"protocolVersion": "2025-11-25", "capabilities": {}}
        begun = self.other_replica.post(
            "/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}
        )
        session = {"mcp-session-id": begun.headers.get("mcp-session-id", "")}
        sent = self.other_replica.post(
            "/mcp", json={"jsonrpc": "2.0", "id": 2, "result": [0] * 200_000}, headers=session
        )
        self.other_replica.delete("/mcp", headers=session)
        return f"status {sent.status_code}"

    def send_json_in_a_string(self):
        return self._call("filter_checked", filter=json.dumps([0] * 400_000))

    def fail_with_arguments_to_mask(self):
        return self._call(
            "puppet_run", steps=[{"fail": "a" * 1000}], padding=["a" * size for size in range(1, 60)] * 15
        )


# How many threads repeat each method. Their guests must fit in the tenant's memory, or they would do little.
THREADS = {
    HostileTenant.send_invalid_filter: 2,
    HostileTenant.send_slow_argument: 8,
    HostileTenant.send_argument_with_countless_errors: 2,
    HostileTenant.answer_half: 1,
    HostileTenant.stretch_rounds: 2,
    HostileTenant.log_what_resembles_a_secret: 4,
    HostileTenant.flood_notices: 2,
    HostileTenant.send_large_call: 3,
    HostileTenant.replay_confirmation: 1,
    HostileTenant.listen_to_much: 40,
    HostileTenant.flood_the_relay: 2,
    HostileTenant.send_json_in_a_string: 2,
    HostileTenant.fail_with_arguments_to_mask: 2,
}


def main(url, other_replicas_url, key):
    tenant = HostileTenant(url, other_replicas_url, key)
    outcomes = {method.__name__: collections.Counter() for method in THREADS}
    counting = threading.Lock()

    def repeat(method):
        while True:
            try:
                outcome = method(tenant)
            except Refused as refusal:
                outcome = f"refused with {refusal}"
            except httpx.TransportError:
                # The host may refuse a large request, and close its connection, before all of it is sent.
                outcome = "disconnected"
            with counting:
                outcomes[method.__name__][outcome] += 1

    for method, count in THREADS.items():
        for _ in range(count):
            background(repeat, method)
    print("started", flush=True)
    sys.stdin.read()
    with counting:
        print(json.dumps(outcomes), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
