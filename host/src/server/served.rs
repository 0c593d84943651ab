//! A reply on its way to being a response.

use crate::call::Holdings;
use crate::tenant::{BytesPermit, LargeJsonPermit, Workers};
use std::sync::Arc;
use toolbay_protocol::reply::Response;
use toolbay_protocol::{Client, Error, Id, Reply};

/// A reply, and the permits that stay taken until its response has room.
pub(super) struct Served {
    pub reply: Reply,
    pub holdings: Holdings,
    /// It is `None` where a task or a listener has taken over from the request.
    pub request_permit: Option<BytesPermit>,
}

/// Like [`Served`], once it is encoded.
pub(super) struct Encoded {
    pub response: Response,
    pub holdings: Holdings,
    pub request_permit: Option<BytesPermit>,
}

impl Served {
    pub fn new(reply: Result<Reply, Error>, request_permit: Option<BytesPermit>) -> Self {
        Self { reply: reply.unwrap_or_else(Reply::Error), holdings: Holdings::default(), request_permit }
    }

    pub fn with_large_json(mut self, permit: Option<LargeJsonPermit>) -> Self {
        self.holdings.large_json = permit;
        self
    }

    pub async fn encode(self, id: Id, client: Arc<Client>, workers: &Workers) -> Encoded {
        let Self { reply, mut holdings, request_permit } = self;
        let response = if holdings.large_json.is_some() || reply.is_slow_to_encode(&client) {
            Box::pin(workers.run(move || reply.encode(&id, &client))).await
        } else {
            reply.encode(&id, &client)
        };
        if let Some(permit) = &mut holdings.large_json {
            permit.release_hosts_part();
        }
        Encoded { response, holdings, request_permit }
    }
}
