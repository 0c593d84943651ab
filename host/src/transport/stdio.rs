//! MCP over stdin and stdout, in the framing that the client's first message uses.

use super::pipes;
use super::signal::signal;
use crate::server::{Inbox, Incoming, Link, Outgoing, Outlet, Server, Session, send_notices};
use crate::tenant::Access;
use anyhow::Context;
use bytes::BytesMut;
use parking_lot::Mutex;
use std::io;
use std::sync::Arc;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use toolbay_protocol::framing::{Decoder, Frame, Framing};
use toolbay_protocol::reply::Response;
use toolbay_protocol::{Client, Revision};

const BUFFER: usize = 128 << 10;

pub async fn serve(server: Arc<Server>, access: Arc<Access>) -> anyhow::Result<()> {
    let pipes::Pipes { input, output, restore: _restore } = pipes::open()?;
    let (outlet, inbox) = Outlet::new(None);
    let session = Session::new(&access, Client::assumed(Revision::NEWEST_STATEFUL));
    let framing = Arc::new(Mutex::new(Framing::Lines));

    let mut writer = tokio::spawn(write(output, inbox, framing.clone()));
    let link = Link { session, access, outlet, headers: None, streams: true };
    let first_signal = signal();
    let serving = server.clone();
    // A task of its own, so that a request wakes nothing else.
    tokio::spawn(async move {
        let server = serving;
        let notices = send_notices(&server, &link.session, &link.access, link.outlet.clone());
        let requests = async {
            if let Some(Err(error)) =
                server.app.stopping.run_until_cancelled(read(input, &server, &link, &framing)).await
            {
                tracing::error!(%error, "cannot read stdin");
            }
            server.drain().await;
        };
        tokio::join!(notices, requests);
    });
    // A client that has stopped reading must not keep a signal from ending the host.
    let interrupted = async {
        first_signal.await;
        tokio::select! {
            () = server.stop_regardless() => {}
            () = signal() => {}
        }
    };
    tokio::select! {
        written = &mut writer => match written? {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => return Err(error).context("cannot write to stdout"),
            _ => {}
        },
        () = pipes::output_closed() => tracing::info!("stdout was closed"),
        () = interrupted => {}
    }
    Ok(())
}

async fn read(
    mut input: impl AsyncRead + Unpin,
    server: &Arc<Server>,
    link: &Link,
    framing: &Mutex<Framing>,
) -> io::Result<()> {
    let mut decoder = Decoder::default();
    let mut buffer = BytesMut::new();
    loop {
        // A buffer that grew for one large message would otherwise stay that large.
        if buffer.is_empty() && (buffer.try_reclaim(8 * BUFFER) || !buffer.try_reclaim(BUFFER)) {
            buffer = BytesMut::new();
        }
        buffer.reserve(BUFFER);
        let ended = input.read_buf(&mut buffer).await? == 0;
        while let Some(frame) = next_frame(&mut decoder, &mut buffer, ended) {
            *framing.lock() = decoder.framing();
            link.outlet.ready().await;
            accept(frame, server, link).await;
        }
        if ended {
            return Ok(());
        }
    }
}

fn next_frame(decoder: &mut Decoder, buffer: &mut BytesMut, has_ended: bool) -> Option<Frame> {
    let frame = decoder.decode(buffer);
    if frame.is_none() && has_ended { decoder.finish(buffer) } else { frame }
}

async fn accept(frame: Frame, server: &Arc<Server>, link: &Link) {
    match Incoming::from_frame(&link.access, frame).await {
        Ok(incoming) => server.accept(incoming, link.clone()),
        Err(error) => link.outlet.send(Outgoing::Response(Response::refusal(None, &error), None)).await,
    };
}

/// Ends when every message has been written, or when stdout fails.
async fn write(mut output: impl AsyncWrite + Unpin, mut inbox: Inbox, framing: Arc<Mutex<Framing>>) -> io::Result<()> {
    let mut buffer = Vec::new();
    while let Some(first) = inbox.next().await {
        let framing = *framing.lock();
        framing.write(first.bytes(), &mut buffer);
        while buffer.len() < BUFFER
            && let Some(next) = inbox.next_if_ready()
        {
            framing.write(next.bytes(), &mut buffer);
        }
        output.write_all(&buffer).await?;
        output.flush().await?;
        if let Outgoing::Response(_, Some(instance)) = first {
            instance.replace_with_spare();
        }
        buffer.clear();
        buffer.shrink_to(2 * BUFFER);
    }
    Ok(())
}
