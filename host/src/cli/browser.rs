//! Sends a person's browser to sign in, and waits for it to come back to this machine.

use super::terminal::note;
use anyhow::{Context, bail};
use axum::Router;
use axum::extract::RawQuery;
use axum::response::IntoResponse;
use http::{StatusCode, header};
use std::io::IsTerminal;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::process::{Command, Stdio};
use std::time::Duration;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::{CancellationToken, DropGuard};
use toolbay_sandbox::oauth::OAuth;
use url::{Host, Url};

const USUAL_REDIRECT: &str = "http://127.0.0.1/callback";
const TIMEOUT: Duration = Duration::from_secs(10 * 60);
/// How long the browser gets to fetch its last page, before the command goes on.
const LAST_PAGE_TIMEOUT: Duration = Duration::from_secs(1);

/// A loopback port that the browser is sent back to.
pub struct ReturnAddress {
    pub url: Url,
    listener: TcpListener,
}

/// The query that the browser came back with.
pub struct Arrival {
    pub query: String,
    /// It is `None` if the person pasted the address.
    page: Option<WaitingPage>,
}

struct WaitingPage {
    text: oneshot::Sender<&'static str>,
    server: tokio::task::JoinHandle<std::io::Result<()>>,
    stop_server: DropGuard,
}

impl ReturnAddress {
    /// `earlier_port` is used if it is free, and the config names none.
    pub async fn open(oauth: &OAuth, earlier_port: Option<u16>) -> anyhow::Result<Self> {
        let mut url = oauth.redirect_url.clone().map_or_else(|| USUAL_REDIRECT.parse(), Ok)?;
        let address = match url.host() {
            Some(Host::Ipv4(address)) => IpAddr::from(address),
            Some(Host::Ipv6(_)) => Ipv6Addr::LOCALHOST.into(),
            _ => Ipv4Addr::LOCALHOST.into(),
        };
        let listener = match oauth.redirect_port.or(url.port()) {
            Some(port) => TcpListener::bind((address, port)).await.with_context(|| {
                format!("cannot listen on port {port} for the browser; free it, or choose another with --redirect-port")
            })?,
            None => match TcpListener::bind((address, earlier_port.unwrap_or(0))).await {
                Ok(listener) => listener,
                Err(_) => TcpListener::bind((address, 0)).await.context("cannot listen for the browser")?,
            },
        };
        let _ = url.set_port(Some(listener.local_addr()?.port()));
        Ok(Self { url, listener })
    }

    /// Waits for a request, or a pasted address, that has this `state`. Any other is turned away, and the wait goes on.
    pub async fn wait(self, state: &str) -> anyhow::Result<Arrival> {
        let (arrivals, mut arrived) = mpsc::channel(1);
        let expected = state.to_owned();
        let page =
            move |RawQuery(query): RawQuery| answer(query.unwrap_or_default(), expected.clone(), arrivals.clone());
        let stopping = CancellationToken::new();
        let stop_server = stopping.clone().drop_guard();
        let server = axum::serve(self.listener, Router::new().fallback(page));
        let server = tokio::spawn(server.with_graceful_shutdown(stopping.cancelled_owned()).into_future());
        tokio::select! {
            Some((query, text)) = arrived.recv() => {
                Ok(Arrival { query, page: Some(WaitingPage { text, server, stop_server }) })
            }
            Some(query) = pasted_query(state) => Ok(Arrival { query, page: None }),
            () = tokio::time::sleep(TIMEOUT) => bail!("the browser did not come back within 10 minutes; try again"),
        }
    }
}

impl Arrival {
    /// Tells the person in the browser how it ended. The page repeats nothing that a server said.
    pub async fn close(self, has_worked: bool) {
        let Some(page) = self.page else { return };
        let _ = page.text.send(if has_worked {
            "You are signed in. You can close this page.\n"
        } else {
            "The sign-in did not work. The terminal says why.\n"
        });
        drop(page.stop_server);
        let _ = tokio::time::timeout(LAST_PAGE_TIMEOUT, page.server).await;
    }
}

async fn answer(
    query: String,
    state: String,
    arrivals: mpsc::Sender<(String, oneshot::Sender<&'static str>)>,
) -> impl IntoResponse {
    let headers = [(header::CACHE_CONTROL, "no-store"), (header::CONNECTION, "close")];
    let (sender, text) = oneshot::channel();
    if has_state(&query, &state)
        && arrivals.try_send((query, sender)).is_ok()
        && let Ok(text) = text.await
    {
        return (StatusCode::OK, headers, text);
    }
    (StatusCode::BAD_REQUEST, headers, "This is not the sign-in that Toolbay is waiting for.\n")
}

fn has_state(query: &str, state: &str) -> bool {
    url::form_urlencoded::parse(query.as_bytes()).any(|(name, value)| name == "state" && value == state)
}

/// It is `None` once stdin has ended.
async fn pasted_query(state: &str) -> Option<String> {
    loop {
        let line = read_line().await?;
        let address = line.trim().trim_matches(['"', '\'', '<', '>']);
        let query = address.split('#').next().and_then(|address| address.split_once('?')).map(|(_, query)| query);
        match query {
            Some(query) if has_state(query, state) && !query.contains("code_challenge=") => return Some(query.into()),
            _ if address.is_empty() => {}
            _ => note(
                "That is not the address that this sign-in ends at. Paste all of it, from the browser's address bar.",
            ),
        }
    }
}

/// It reads only once a line is there. A read that was left waiting would take the answer to a later question.
async fn read_line() -> Option<String> {
    while !stdin_is_ready() {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    let read = || std::io::stdin().lines().next()?.ok();
    tokio::task::spawn_blocking(read).await.ok()?
}

#[cfg(unix)]
fn stdin_is_ready() -> bool {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    let stdin = std::io::stdin();
    poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&Timespec::default())) != Ok(0)
}

/// Windows always has a browser, so nothing need be pasted.
#[cfg(not(unix))]
fn stdin_is_ready() -> bool {
    false
}

/// Opens an http or https link in the program that `BROWSER` names, or at a terminal in the desktop's own browser.
pub fn open(link: &Url) {
    let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    let has_desktop = variable("DISPLAY").or_else(|| variable("WAYLAND_DISPLAY")).is_some();
    let words = match variable("BROWSER") {
        Some(browser) if std::path::Path::new(&browser).is_file() => vec![browser],
        Some(browser) => shlex::split(&browser).unwrap_or_default(),
        None if !std::io::stderr().is_terminal() => return,
        None if cfg!(target_os = "macos") => vec!["open".into()],
        None if cfg!(windows) => vec!["rundll32".into(), "url.dll,FileProtocolHandler".into()],
        None if has_desktop => vec!["xdg-open".into()],
        None => return,
    };
    let Some((program, arguments)) = words.split_first() else { return };
    let mut command = Command::new(program);
    command.args(arguments.iter().filter(|word| *word != "%s")).arg(link.as_str());
    // The link has been printed, so a browser that does not start costs nothing.
    let _ = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
}
