"""Which clients get a result's structured output as it is, and which get it as content."""

import json

import pytest
from harness import MODERN, TASKS, reach, text
from harness.client import PREFIX
from harness.parrot import record, text_block

STRUCTURED = {"id": 7, "name": "Ada"}
AGENT_NAMES = ["claude-code", "codex-mcp-client", "gemini-cli-mcp-client", "opencode"]


@pytest.fixture
def summary(bay):
    """The arguments for a result whose text says less than its structured output."""
    folder = bay.home / "recordings"
    folder.mkdir()
    bay.install("parrot", config='plugins.parrot.read = ["~/recordings"]')
    return record(folder, "summary", "Found one.", structured=STRUCTURED)


def test_a_program_gets_the_structured_output_in_every_revision(bay, summary, revision):
    result = bay.connect(revision=revision).call("parrot_typed", **summary)
    if revision >= "2025-06-18":
        assert result["structuredContent"] == STRUCTURED
        assert result["content"] == [text_block("Found one.")]
    else:
        assert "structuredContent" not in result
        assert result["content"] == [text_block("Found one."), text_block('{"id":7,"name":"Ada"}')]


def test_an_older_client_gets_no_second_copy_and_loses_no_list(bay, summary):
    folder = bay.home / "recordings"
    pretty = json.dumps(STRUCTURED, indent=2)
    copy = record(folder, "copy", pretty, structured=STRUCTURED)
    assert bay.connect(revision="2025-03-26").ok("parrot_typed", **copy) == pretty
    listed = record(folder, "list", "Found two.", structured=[1, 2])
    assert bay.connect(revision="2025-11-25").ok("parrot_plain", **listed) == "Found two.\n[1,2]"


def test_a_text_that_is_not_repeated_is_named_by_its_place(bay, summary):
    old, new = "old " * 100, "new " * 100
    both = record(bay.home / "recordings", "both", old, new, structured={"after": new, "before": old})
    content = bay.connect(name="opencode").call("parrot_typed", **both)["content"]
    assert content[2:] == [text_block('{"after":"(part 2 above)","before":"(part 1 above)"}')]


def test_agents_and_programs_share_a_host_and_each_gets_its_own_form(bay, summary, era):
    url = bay.listen()
    program = bay.connect("http", era, url=url)
    for name in AGENT_NAMES:
        agent = bay.connect("http", era, url=url, name=name)
        assert "outputSchema" not in agent.tools()["parrot_typed"]
        assert agent.ok("parrot_typed", **summary) == 'Found one.\n{"id":7,"name":"Ada"}'
        assert program.tools()["parrot_typed"]["outputSchema"] == {"type": "object"}
        assert program.ok("parrot_typed", **summary) == STRUCTURED


def test_a_session_is_still_an_agent_s_on_another_replica(bay, summary, postgres):
    bay.configure(f'database = "{postgres.new_database()}"\n{bay.config.read_text()}')
    agent = bay.connect("http", "2025-11-25", name="opencode")
    agent.wire.http.base_url = bay.listen()
    assert "structuredContent" not in agent.call("parrot_typed", **summary)


def test_the_result_of_a_task_is_fitted_too(bay):
    bay.install("puppet", config='plugins.puppet.env.ANSWER = "42"')
    agent = bay.connect(revision=MODERN, capabilities=TASKS, name="gemini-cli-mcp-client")
    task = agent.call("puppet_run", steps=["become_task", {"say_variable": "ANSWER"}])
    result = reach(agent, task["taskId"], status="completed")["result"]
    assert text(result) == "42"
    assert result["structuredContent"] == {}


@pytest.mark.parametrize("info", [None, "claude-code", {"name": 1}, {"name": "claude-code-like"}])
def test_a_client_with_no_known_name_is_a_program(bay, summary, info):
    client = bay.connect()
    client.meta[PREFIX + "clientInfo"] = info
    assert client.ok("parrot_typed", **summary) == STRUCTURED


def test_only_an_agent_is_told_that_it_may_have_rounded_an_argument(bay, summary):
    arguments = summary | {"number": 2**53}
    assert text(bay.connect().call("parrot_typed", **arguments)) == "Found one."
    agent = bay.connect(name="claude-code")
    assert f"was given the number {2**53}." in agent.ok("parrot_typed", **arguments)
    assert f"was given the number {2**53}." in agent.failure("parrot_typed", path="/absent", number=2**53)
