//! The official Rust SDK as Toolbay's peer.
//!
//! `rmcp-peer serve [ADDR]` is a native `echo` server, the benchmark's baseline.
//! `rmcp-peer title [ADDR]` has the tool `title`, which reads an issue from the API at `ISSUES_URL`.
//! `rmcp-peer bare ADDR` parses a request's JSON and echoes its message. No MCP server can be faster.
//! `rmcp-peer call URL | COMMAND...` lists a server's tools, calls `echo`, and prints both as JSON.

use axum::body::Bytes;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::CallToolRequestParams;
use rmcp::transport::streamable_http_server::StreamableHttpService;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpClientTransport, StreamableHttpServerConfig, TokioChildProcess};
use rmcp::{ServerHandler, ServiceExt, tool, tool_router};
use serde_json::{Value, json};

#[derive(Clone)]
struct Echo;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Arguments {
    message: String,
}

#[tool_router(server_handler)]
impl Echo {
    #[tool(description = "Repeat a message back.")]
    fn echo(&self, Parameters(Arguments { message }): Parameters<Arguments>) -> String {
        message
    }
}

#[derive(Clone)]
struct Titles {
    client: reqwest::Client,
    issues_url: String,
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct IssueNumber {
    number: u32,
}

#[tool_router(server_handler)]
impl Titles {
    fn new() -> anyhow::Result<Self> {
        Ok(Self { client: reqwest::Client::builder().build()?, issues_url: std::env::var("ISSUES_URL")? })
    }

    #[tool(description = "Give an issue's title.")]
    async fn title(&self, Parameters(IssueNumber { number }): Parameters<IssueNumber>) -> Result<String, String> {
        let read = async {
            let body = self.client.get(format!("{}/{number}", self.issues_url)).send().await?.bytes().await?;
            let issue: Value = serde_json::from_slice(&body)?;
            anyhow::Ok(issue["title"].as_str().unwrap_or_default().to_owned())
        };
        read.await.map_err(|error| error.to_string())
    }
}

async fn serve_stdio(server: impl ServerHandler) -> anyhow::Result<()> {
    server.serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}

async fn serve_http(server: impl ServerHandler + Clone, address: &str) -> anyhow::Result<()> {
    let config = StreamableHttpServerConfig::default().with_json_response(true);
    let service = StreamableHttpService::new(move || Ok(server.clone()), LocalSessionManager::default().into(), config);
    listen(address, axum::Router::new().nest_service("/mcp", service)).await
}

async fn echo_without_mcp(body: Bytes) -> Result<impl IntoResponse, StatusCode> {
    let request: Value = serde_json::from_slice(&body).map_err(|_| StatusCode::BAD_REQUEST)?;
    let message = &request["params"]["arguments"]["message"];
    let result = json!({"content": [{"type": "text", "text": message}]});
    let response = json!({"jsonrpc": "2.0", "id": request["id"], "result": result});
    Ok(([(header::CONTENT_TYPE, "application/json")], response.to_string()))
}

async fn serve_bare(address: &str) -> anyhow::Result<()> {
    listen(address, axum::Router::new().route("/mcp", axum::routing::post(echo_without_mcp))).await
}

async fn listen(address: &str, router: axum::Router) -> anyhow::Result<()> {
    let listener = tokio::net::TcpListener::bind(address).await?;
    eprintln!("listening mcp=\"http://{}/mcp\"", listener.local_addr()?);
    let listener = axum::serve::ListenerExt::tap_io(listener, |stream| _ = stream.set_nodelay(true));
    Ok(axum::serve(listener, router).await?)
}

async fn call(target: &str, arguments: &[&str]) -> anyhow::Result<()> {
    let client = if target.starts_with("http://") {
        ().serve(StreamableHttpClientTransport::from_uri(target)).await?
    } else {
        let mut command = tokio::process::Command::new(target);
        command.args(arguments);
        ().serve(TokioChildProcess::new(command)?).await?
    };
    let tools = client.list_all_tools().await?;
    let echoed =
        client.call_tool(CallToolRequestParams::new("echo").with_arguments(rmcp::object!({"message": "hi"}))).await?;
    println!("{}", json!({"tools": tools, "echoed": echoed}));
    client.cancel().await?;
    Ok(())
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let words: Vec<String> = std::env::args().skip(1).collect();
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["serve"] => serve_stdio(Echo).await,
        ["serve", address] => serve_http(Echo, address).await,
        ["title"] => serve_stdio(Titles::new()?).await,
        ["title", address] => serve_http(Titles::new()?, address).await,
        ["bare", address] => serve_bare(address).await,
        ["call", target, ref arguments @ ..] => call(target, arguments).await,
        _ => anyhow::bail!("usage: rmcp-peer serve [ADDR] | title [ADDR] | bare ADDR | call URL | call COMMAND..."),
    }
}
