//! Transports carry messages between a client and the server, and decide nothing about them.

pub mod http;
mod pipes;
pub mod stdio;

use std::fmt::Display;
use toolbay_protocol::Error;
use toolbay_protocol::jsonrpc::{self, Payload};

/// The payload, and the memory that it takes.
fn parse(message: &[u8]) -> Result<(Payload, usize), Error> {
    jsonrpc::parse(message).or_else(|error| {
        log_bad_input(&error, message);
        salvage(message, error)
    })
}

/// The error as that of one message, if the text shows its id.
fn salvage(text: &[u8], error: Error) -> Result<(Payload, usize), Error> {
    jsonrpc::salvage(text, &error).map(|message| (Payload::One(message), 0)).ok_or(error)
}

/// Hex shows what a terminal would hide or obey: a BOM, UTF-16, an escape.
fn log_bad_input(problem: &dyn Display, input: &[u8]) {
    tracing::warn!(problem = problem.to_string(), start = hex::encode(&input[..input.len().min(32)]), "bad input");
}

/// Ends at SIGINT or SIGTERM. It listens from the moment that it is made.
fn signal() -> impl Future<Output = ()> {
    #[cfg(unix)]
    let listeners = {
        use tokio::signal::unix::{SignalKind, signal};
        [SignalKind::interrupt(), SignalKind::terminate()].map(signal)
    };
    #[cfg(windows)]
    let listeners = [tokio::signal::windows::ctrl_c()];
    let received = listeners.into_iter().flatten().map(|mut listener| Box::pin(async move { listener.recv().await }));
    let mut received: futures_util::stream::FuturesUnordered<_> = received.collect();
    async move {
        if futures_util::StreamExt::next(&mut received).await.is_none() {
            std::future::pending().await
        }
    }
}
