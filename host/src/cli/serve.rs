//! `toolbay serve`

use super::grant_flags::GrantFlags;
use super::options::{ForTenant, Global};
use crate::app::App;
use crate::config::ConfigSource;
use crate::config::values::Address;
use crate::observe::StdoutUse;
use crate::server::{Server, join_replicas};
use crate::transport;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use toolbay_sandbox::Compilers;

#[derive(clap::Args)]
pub struct Serve {
    /// A .wasm file or a folder of them. Without --config, only these are served
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Serve over HTTP, on a port or an address [default: 127.0.0.1:8420]
    #[arg(long, value_name = "ADDR")]
    http: Option<Option<Address>>,
    #[command(flatten)]
    tenant: ForTenant,
    #[command(flatten)]
    grants: GrantFlags,
}

impl Serve {
    pub fn is_http(&self) -> bool {
        self.http.is_some()
    }

    pub async fn run(self, global: &Global) -> anyhow::Result<ExitCode> {
        anyhow::ensure!(
            self.http.is_none() || self.tenant.given().is_none(),
            "over HTTP, a request's key or token chooses its tenant; leave out --tenant"
        );
        let app =
            start(global.config_source(&self.paths, &self.grants)?, Compilers::QuickThenOptimizing, self.is_http())?;
        serve(&app, self.http, self.tenant.name()).await
    }
}

pub fn start(config_source: ConfigSource, compilers: Compilers, is_http: bool) -> anyhow::Result<Arc<App>> {
    raise_descriptor_limit();
    App::serve(config_source, compilers, if is_http { StdoutUse::Nothing } else { StdoutUse::Answers })
}

/// `http` is `None` for stdio, and `Some(None)` for the config's address.
pub async fn serve(app: &Arc<App>, http: Option<Option<Address>>, tenant: &str) -> anyhow::Result<ExitCode> {
    let served = serve_until_stopped(app, http, tenant).await;
    app.close().await;
    served.map(|()| ExitCode::SUCCESS)
}

async fn serve_until_stopped(app: &Arc<App>, http: Option<Option<Address>>, tenant: &str) -> anyhow::Result<()> {
    app.store.data.start().await?;
    let listen = app.catalog.config().http.listen;
    let server = Server::new(app.clone());
    join_replicas(&server).await;
    if let Some(address) = http {
        return transport::http::serve(server, address.map_or(listen, |address| address.0)).await;
    }
    if std::io::stdin().is_terminal() {
        tracing::info!("waiting for MCP messages on stdin; a client usually starts this, or add --http");
    }
    transport::stdio::serve(server, app.catalog.local_access(tenant)?).await
}

/// The usual soft limit of 1,024 is less than a few calls may hold between them.
fn raise_descriptor_limit() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource::Nofile, Rlimit, getrlimit, setrlimit};
        let limit = getrlimit(Nofile);
        let _ = setrlimit(Nofile, Rlimit { current: limit.maximum.or(Some(1 << 16)).max(limit.current), ..limit });
    }
}
