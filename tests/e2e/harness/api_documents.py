"""Where the tests' set-up puts real OpenAPI documents."""

from .bay import BUILD

TOOLS = BUILD / "tools"
EXAMPLES = TOOLS / "documents/node_modules/@readme/oas-examples"
GITHUB = TOOLS / "documents/node_modules/@octokit/openapi/generated/api.github.com.json"
