"""How to point each agent at the scripted model, and run it for one turn with Toolbay's tools allowed."""

import json
import platform
from dataclasses import dataclass, field

from ..bay import BUILD
from .model import URL

PACKAGES = BUILD / "tools/agents/node_modules"
# No install script has run, so the programs are still in the packages that are made for each machine.
MACHINE = "linux-arm64" if platform.machine() == "aarch64" else "linux-x64"


@dataclass
class Agent:
    # Its name in `toolbay connect`.
    client: str
    command: list
    env: dict
    # The variable that moves its settings, which `toolbay connect` must follow.
    folder_variable: str
    # The text of its own settings, by their path in that folder.
    files: dict = field(default_factory=dict)


CLAUDE_CODE = Agent(
    "claude-code",
    [PACKAGES / f"@anthropic-ai/claude-code-{MACHINE}/claude", "--print", "go"]
    + ["--permission-mode", "default", "--allowedTools", "mcp__toolbay"],
    {
        "ANTHROPIC_BASE_URL": URL,
        "ANTHROPIC_API_KEY": "dummy",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "ENABLE_TOOL_SEARCH": "false",
    },
    "CLAUDE_CONFIG_DIR",
)


def codex(model):
    """The model's name decides whether it searches for tools, or calls them from scripts."""
    settings = f"""\
model = "{model}"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "{URL}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
"""
    approval = 'mcp_servers.toolbay.default_tools_approval_mode="approve"'
    command = [PACKAGES / ".bin/codex", "exec", "--skip-git-repo-check", "--config", approval, "go"]
    return Agent("codex", command, {"SCRIPTED_KEY": "dummy"}, "CODEX_HOME", {"config.toml": settings})


GEMINI_SETTINGS = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    # A script calls one tool many times, which Gemini CLI may take for a loop.
    "model": {"disableLoopDetection": True},
}
GEMINI = Agent(
    "gemini",
    [PACKAGES / ".bin/gemini", "--model", "gemini-2.5-pro", "--approval-mode", "yolo", "--prompt", "go"],
    {
        "GOOGLE_GEMINI_BASE_URL": URL,
        "GEMINI_API_KEY": "dummy",
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        "GEMINI_CLI_NO_RELAUNCH": "true",
    },
    "GEMINI_CLI_HOME",
    {".gemini/settings.json": json.dumps(GEMINI_SETTINGS)},
)

OPENCODE_MODEL = {"tool_call": True, "attachment": True, "modalities": {"input": ["text", "image"], "output": ["text"]}}
OPENCODE_PROVIDER = {
    "npm": "@ai-sdk/openai-compatible",
    "options": {"baseURL": f"{URL}/v1", "apiKey": "dummy"},
    "models": {"model": OPENCODE_MODEL},
}
OPENCODE_SETTINGS = {"model": "scripted/model", "provider": {"scripted": OPENCODE_PROVIDER}}
OPENCODE = Agent(
    "opencode",
    [PACKAGES / f"opencode-{MACHINE}/bin/opencode", "run", "go"],
    {f"OPENCODE_DISABLE_{feature}": "1" for feature in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "SHARE")}
    | {"npm_config_offline": "true"},
    "OPENCODE_CONFIG_DIR",
    {"opencode.jsonc": f"// The model is scripted.\n{json.dumps(OPENCODE_SETTINGS, indent=2)}"},
)

AGENTS = {
    "claude-code": CLAUDE_CODE,
    "codex": codex("gpt-5.5"),
    "codex-code-mode": codex("gpt-6.3-astra"),
    "gemini": GEMINI,
    "opencode": OPENCODE,
}
