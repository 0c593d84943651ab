//! Turns the bytes that a transport has read into messages, and charges them to their tenant.

use crate::tenant::{Access, BytesPermit};
use std::fmt::Display;
use std::sync::Arc;
use toolbay_protocol::framing::{Flaw, Frame};
use toolbay_protocol::jsonrpc::{self, Message, Payload};
use toolbay_protocol::{Error, Id};
use toolbay_sandbox::LARGE;

/// A body that has sent this much is given room for all that it has declared, so that it is not copied again.
const PROOF_OF_LENGTH: usize = 1 << 20;

/// Messages that their tenant has room for.
pub struct Incoming {
    pub payload: Payload,
    pub(super) permit: BytesPermit,
}

/// Why a body was not taken, with the id of its request if that is known.
pub struct Rejection {
    pub id: Option<Id>,
    pub error: Error,
}

/// The body of a request from one of many clients. It counts while it arrives, or many slow ones could fill the host.
pub struct ArrivingBody {
    access: Arc<Access>,
    bytes: Vec<u8>,
    permit: BytesPermit,
}

impl Incoming {
    /// For a client that has the host alone. It waits for room, and so slows that client's input.
    pub async fn from_frame(access: &Access, frame: Frame) -> Result<Self, Error> {
        let (payload, size) = match frame {
            Ok(message) => parse(&message, access)?,
            Err(bad) => {
                log_bad_input(&bad.flaw, &bad.start);
                let code = if bad.flaw == Flaw::TooLarge { Error::INVALID_REQUEST } else { Error::PARSE };
                salvage(&bad.outline, Error::new(code, bad.flaw.to_string()))?
            }
        };
        Ok(Self { payload, permit: access.tenant.budgets.requests.wait_for(size).await })
    }
}

impl ArrivingBody {
    pub fn new(access: Arc<Access>) -> Result<Self, Error> {
        let permit = access.tenant.budgets.requests.take(0)?;
        Ok(Self { access, bytes: Vec::new(), permit })
    }

    pub fn length(&self) -> usize {
        self.bytes.len()
    }

    /// `still_to_come` is what the client has declared of the rest.
    pub fn add(&mut self, chunk: &[u8], still_to_come: usize) -> Result<(), Error> {
        let length = self.bytes.len() + chunk.len();
        if length > self.bytes.capacity() {
            let mut capacity = length.max(2 * self.bytes.capacity());
            if length > PROOF_OF_LENGTH && still_to_come > 0 {
                capacity = length + still_to_come;
            }
            self.access.tenant.budgets.requests.resize(&mut self.permit, capacity)?;
            self.bytes.reserve_exact(capacity - self.bytes.len());
        }
        self.bytes.extend_from_slice(chunk);
        Ok(())
    }

    /// Parses the whole body, and has `handle` go on with it. For a large one, both begin on the tenant's workers.
    pub async fn parse_and<F>(self, handle: impl FnOnce(Result<Incoming, Rejection>) -> F + Send + 'static) -> F::Output
    where
        F: Future<Output: Send> + Send + 'static,
    {
        if self.bytes.len() <= LARGE {
            return handle(self.parse()).await;
        }
        let tenant = self.access.tenant.clone();
        Box::pin(tenant.workers.begin_with_large_json(async move { handle(self.parse()).await })).await
    }

    fn parse(self) -> Result<Incoming, Rejection> {
        let Self { access, bytes, mut permit } = self;
        let (payload, size) = parse(&bytes, &access).map_err(|error| Rejection { id: None, error })?;
        // Answers and cancellations are not counted, since they end work.
        let requests = payload.messages().iter().filter(|message| matches!(message, Message::Request { .. }));
        let tenant = &access.tenant;
        let counted = tenant.usage.count_requests(requests.count());
        match counted.and_then(|()| tenant.budgets.requests.resize(&mut permit, size)) {
            Ok(()) => Ok(Incoming { payload, permit }),
            Err(error) => Err(Rejection { id: payload.request_id().cloned(), error }),
        }
    }
}

/// The payload, and the memory that it takes.
fn parse(message: &[u8], access: &Access) -> Result<(Payload, usize), Error> {
    jsonrpc::parse(message, access.tenant.budgets.requests.max_json_values()).or_else(|error| {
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
