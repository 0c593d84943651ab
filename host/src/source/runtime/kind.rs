//! The runtimes that come with Toolbay.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RuntimeKind {
    Node,
    Openapi,
    Mcp,
    Python,
}

impl RuntimeKind {
    /// The name of its file, without the ending.
    pub fn name(self) -> &'static str {
        match self {
            Self::Node => "node",
            Self::Openapi => "openapi",
            Self::Mcp => "mcp",
            Self::Python => "python",
        }
    }

    /// The name of the attachment that tells it what to serve.
    pub(super) fn attachment(self) -> &'static str {
        match self {
            Self::Node => "package",
            Self::Openapi => "api",
            Self::Mcp => "server",
            Self::Python => "project",
        }
    }

    /// It continues "the runtime for".
    pub(super) fn purpose(self) -> &'static str {
        match self {
            Self::Node => "npm servers and TypeScript projects",
            Self::Openapi => "OpenAPI documents",
            Self::Mcp => "remote MCP servers",
            Self::Python => "Python projects",
        }
    }
}
