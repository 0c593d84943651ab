//! One HTTP request and its response, neither of which ever blocks.

use crate::failure::Failure;
use std::rc::Rc;
use url::{Position, Url};
use wasip2::http::outgoing_handler;
use wasip2::http::types::{
    ErrorCode, Fields, FutureIncomingResponse, IncomingBody, Method, OutgoingBody, OutgoingRequest, Scheme,
    http_error_code,
};
use wasip2::io::poll::Pollable;
use wasip2::io::streams::{InputStream, OutputStream, StreamError};

const READ_SIZE: u64 = 256 << 10;

pub type Headers = Vec<(String, String)>;

/// The start of a response.
#[derive(Clone, Default)]
pub struct Head {
    pub status: u16,
    pub headers: Headers,
}

pub enum Arrival {
    Nothing,
    Head(Head),
    Bytes(Vec<u8>),
    End,
}

pub struct Transfer {
    upload: Option<Upload>,
    response: Response,
    /// For errors. It has no path or query, which may hold a key.
    origin: String,
}

/// A stream must be dropped before the body that it belongs to, so it is the earlier field.
struct Upload {
    stream: OutputStream,
    body: OutgoingBody,
    text: Rc<str>,
    written: usize,
}

enum Response {
    Awaited(FutureIncomingResponse),
    Arriving { stream: InputStream, _body: IncomingBody },
}

impl Head {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(other, _)| other.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn is_event_stream(&self) -> bool {
        self.header("content-type").is_some_and(|kind| kind.to_ascii_lowercase().starts_with("text/event-stream"))
    }
}

impl Transfer {
    pub fn begin(method: &str, url: &Url, headers: Headers, body: Option<Rc<str>>) -> Result<Self, Failure> {
        let origin = url.origin().ascii_serialization();
        let mut entries: Vec<_> = headers.into_iter().map(|(name, value)| (name, value.into_bytes())).collect();
        if let Some(text) = &body {
            entries.push(("content-length".into(), text.len().to_string().into_bytes()));
        }
        let malformed = |part: &str| Failure::NotSent(format!("the request to {origin} has a malformed {part}"));
        let request = OutgoingRequest::new(Fields::from_list(&entries).map_err(|_| malformed("header"))?);
        let scheme = if url.scheme() == "http" { Scheme::Http } else { Scheme::Https };
        request.set_method(&Method::Other(method.into())).map_err(|()| malformed("method"))?;
        request.set_scheme(Some(&scheme)).map_err(|()| malformed("scheme"))?;
        request.set_authority(Some(&url[Position::BeforeHost..Position::AfterPort])).map_err(|()| malformed("host"))?;
        let path = &url[Position::BeforePath..Position::AfterQuery];
        request.set_path_with_query(Some(path)).map_err(|()| malformed("path"))?;

        // A body that is there when the request starts goes out in one piece with its headers.
        let upload = body.and_then(|text| {
            let body = request.body().expect("it is taken once");
            let stream = body.write().expect("it is taken once");
            Upload { stream, body, text, written: 0 }.go_on()
        });
        let response = outgoing_handler::handle(request, None).map_err(|code| explain(&origin, code))?;
        Ok(Self { upload, response: Response::Awaited(response), origin })
    }

    pub fn add_pollables(&self, pollables: &mut Vec<Pollable>) {
        if let Some(upload) = &self.upload {
            pollables.push(upload.stream.subscribe());
        }
        pollables.push(match &self.response {
            Response::Awaited(future) => future.subscribe(),
            Response::Arriving { stream, .. } => stream.subscribe(),
        });
    }

    /// Gives what has arrived. After the end or a failure, the transfer is of no more use.
    pub fn advance(&mut self) -> Result<Arrival, Failure> {
        self.upload = self.upload.take().and_then(Upload::go_on);
        match &self.response {
            Response::Awaited(future) => {
                if !future.subscribe().ready() {
                    return Ok(Arrival::Nothing);
                }
                let answered = future.get().expect("it is ready").expect("it is taken once");
                let response = answered.map_err(|code| explain(&self.origin, code))?;
                let entries = response.headers().entries().into_iter();
                let headers = entries.map(|(name, value)| (name, String::from_utf8_lossy(&value).into())).collect();
                let body = response.consume().expect("it is taken once");
                let stream = body.stream().expect("it is taken once");
                self.response = Response::Arriving { stream, _body: body };
                Ok(Arrival::Head(Head { status: response.status(), headers }))
            }
            Response::Arriving { stream, .. } => match stream.read(READ_SIZE) {
                Ok(bytes) if bytes.is_empty() => Ok(Arrival::Nothing),
                Ok(bytes) => Ok(Arrival::Bytes(bytes)),
                Err(StreamError::Closed) => Ok(Arrival::End),
                Err(StreamError::LastOperationFailed(error)) => {
                    let code = http_error_code(&error).unwrap_or(ErrorCode::HttpResponseIncomplete);
                    Err(explain(&self.origin, code))
                }
            },
        }
    }
}

impl Upload {
    /// Writes what there is room for, and gives itself back if more is left. If writing fails, the response says why.
    fn go_on(mut self) -> Option<Self> {
        while self.written < self.text.len() {
            let room = self.stream.check_write().ok()?;
            if room == 0 {
                return Some(self);
            }
            let rest = &self.text.as_bytes()[self.written..];
            let piece = &rest[..rest.len().min(room.try_into().unwrap_or(usize::MAX))];
            self.stream.write(piece).ok()?;
            self.written += piece.len();
        }
        drop(self.stream);
        let _the_response_says_why = OutgoingBody::finish(self.body, None);
        None
    }
}

fn explain(origin: &str, code: ErrorCode) -> Failure {
    let unreachable = |why: &str| Failure::NotSent(format!("{origin} cannot be reached: {why}"));
    let broken = |why: &str| Failure::Broken(format!("the request to {origin} failed: {why}"));
    match code {
        ErrorCode::HttpRequestDenied | ErrorCode::DestinationIpProhibited | ErrorCode::ConfigurationError => {
            // The host adds its reason to the result.
            Failure::NotSent(format!("Toolbay has stopped the request to {origin}"))
        }
        ErrorCode::DnsError(_) => unreachable("the name does not resolve"),
        ErrorCode::ConnectionRefused => unreachable("the connection was refused"),
        ErrorCode::ConnectionTimeout => unreachable("the connection timed out"),
        ErrorCode::HttpResponseContentCoding(_) => broken("its answer is compressed"),
        ErrorCode::InternalError(Some(cause)) => broken(&cause),
        _ => broken("the connection broke before the answer was complete"),
    }
}
