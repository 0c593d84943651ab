//! Carries messages over TCP or TLS, within a call's limits and in bounded memory.

use crate::{Error, Limits, Result, Settings, certificate, tls};
use bytes::{Buf, BytesMut};
use postgres_protocol::message::backend::Message;
use postgres_protocol::message::frontend;
use rustls::ClientConnection;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

/// A row is held whole while it is read, and the server's can have a gigabyte.
pub(crate) const MAX_MESSAGE_BYTES: usize = 32 << 20;
const READ_BYTES: usize = 64 << 10;
/// How long a read waits before the limits are looked at again.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const CANCEL_TIMEOUT: Duration = Duration::from_millis(250);

pub(crate) enum Incoming {
    Message(Message),
    /// A message that is past the limit, which the next read passes over.
    TooLarge {
        tag: u8,
    },
}

pub(crate) struct Wire {
    socket: TcpStream,
    peer: SocketAddr,
    tls: Option<Box<ClientConnection>>,
    received: BytesMut,
    chunk: Box<[u8]>,
    bytes_to_skip: usize,
    /// How much has been received in all.
    pub total_bytes: u64,
}

impl Wire {
    pub fn connect(settings: &Settings, limits: Limits) -> Result<Self> {
        let unreachable = |cause| Error::Unreachable(settings.address(), cause);
        let mut failure = io::Error::other("the name has no address");
        for peer in (settings.host.as_str(), settings.port).to_socket_addrs().map_err(unreachable)? {
            match dial(peer, limits.time_left().min(CONNECT_TIMEOUT)) {
                Ok(socket) => return Self::over(socket, peer),
                Err(cause) => failure = cause,
            }
        }
        Err(unreachable(failure))
    }

    fn over(socket: TcpStream, peer: SocketAddr) -> Result<Self> {
        socket.set_read_timeout(Some(POLL_INTERVAL))?;
        let chunk = vec![0; READ_BYTES].into();
        Ok(Self { socket, peer, tls: None, received: BytesMut::new(), chunk, bytes_to_skip: 0, total_bytes: 0 })
    }

    pub fn start_tls(&mut self, settings: &Settings, limits: Limits) -> Result {
        let mut client = tls::client(settings)?;
        if !settings.is_tls_direct {
            let mut request = BytesMut::new();
            frontend::ssl_request(&mut request);
            self.send(&request)?;
            // Only the one byte is read, so that nothing which came in the clear can pass for the server's words.
            let mut answer = [0];
            while_waiting(limits, || self.socket.read(&mut answer))??;
            if answer != *b"S" {
                return Err(tls::not_offered());
            }
        }
        client.set_buffer_limit(None);
        // The last message of the handshake stays behind, and goes out with the first of PostgreSQL's.
        while client.is_handshaking() {
            send_records(&mut client, &mut self.socket)?;
            if while_waiting(limits, || client.read_tls(&mut self.socket))?? == 0 {
                return Err(closed());
            }
            client.process_new_packets().map_err(tls::explain)?;
        }
        self.tls = Some(Box::new(client));
        Ok(())
    }

    pub fn binding_digest(&self) -> Option<Vec<u8>> {
        certificate::binding_digest(self.tls.as_ref()?.peer_certificates()?.first()?)
    }

    pub fn send(&mut self, messages: &[u8]) -> io::Result<()> {
        let Some(client) = &mut self.tls else { return self.socket.write_all(messages) };
        client.writer().write_all(messages)?;
        send_records(client, &mut self.socket)
    }

    pub fn receive(&mut self, limits: Limits) -> Result<Incoming> {
        loop {
            let skipped = self.bytes_to_skip.min(self.received.len());
            self.received.advance(skipped);
            self.bytes_to_skip -= skipped;
            if let [tag, a, b, c, d, ..] = self.received[..] {
                let length = u32::from_be_bytes([a, b, c, d]) as usize;
                if length > MAX_MESSAGE_BYTES {
                    self.received.advance(1);
                    self.bytes_to_skip = length;
                    return Ok(Incoming::TooLarge { tag });
                }
                if let Some(message) = Message::parse(&mut self.received)? {
                    return Ok(Incoming::Message(message));
                }
            }
            self.read_more(limits)?;
        }
    }

    fn read_more(&mut self, limits: Limits) -> Result {
        // A server that never pauses must not keep the call either.
        if Instant::now() >= limits.deadline {
            return Err(Error::NoAnswer);
        }
        let count = while_waiting(limits, || match &mut self.tls {
            Some(client) => rustls::Stream::new(&mut **client, &mut self.socket).read(&mut self.chunk),
            None => self.socket.read(&mut self.chunk),
        })??;
        if count == 0 {
            return Err(closed());
        }
        self.received.extend_from_slice(&self.chunk[..count]);
        self.total_bytes += count as u64;
        Ok(())
    }

    /// Asks the server to stop what this connection is running. The protocol takes that on another connection.
    pub fn cancel(&self, process_id: i32, secret_key: i32) -> io::Result<()> {
        let mut request = BytesMut::new();
        frontend::cancel_request(process_id, secret_key, &mut request);
        let mut socket = dial(self.peer, CANCEL_TIMEOUT)?;
        socket.write_all(&request)?;
        // A pooler drops the request of a client that leaves before the pooler has closed the connection.
        socket.set_read_timeout(Some(CANCEL_TIMEOUT))?;
        socket.read(&mut [0]).map(drop)
    }
}

fn dial(peer: SocketAddr, timeout: Duration) -> io::Result<TcpStream> {
    let socket = TcpStream::connect_timeout(&peer, timeout)?;
    // On WASI, that also succeeds for a connection that was refused.
    if socket.peer_addr().is_err() {
        return Err(socket.take_error().ok().flatten().unwrap_or(ErrorKind::ConnectionRefused.into()));
    }
    Ok(socket)
}

/// WASI cannot turn off Nagle's algorithm, so a second write would wait for the server to acknowledge the first.
fn send_records(client: &mut ClientConnection, socket: &mut TcpStream) -> io::Result<()> {
    let mut records = Vec::new();
    while client.wants_write() {
        client.write_tls(&mut records)?;
    }
    socket.write_all(&records)
}

fn closed() -> Error {
    Error::Lost(io::Error::new(ErrorKind::UnexpectedEof, "the server closed it"))
}

/// Repeats a read that timed out, until the limits end.
fn while_waiting<T>(limits: Limits, mut read: impl FnMut() -> io::Result<T>) -> Result<io::Result<T>> {
    loop {
        match read() {
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {}
            outcome => return Ok(outcome),
        }
        if limits.has_ended() {
            return Err(Error::NoAnswer);
        }
    }
}
