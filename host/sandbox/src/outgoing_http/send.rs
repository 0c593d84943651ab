//! Checks and sends one request of a guest's.

use super::held_memory::held_by_request;
use super::renewal::{self, CarriedTokens};
use super::request_copy::RequestCopy;
use super::{between_calls, response};
use crate::call_context::CallContext;
use crate::meter::MemoryCharge;
use crate::network::{ConnectError, Destination, Pool};
use crate::substitution::{UncheckedBody, fill_head};
use futures_util::FutureExt;
use http::header::{self, HeaderValue};
use http::{Method, Request, Response, StatusCode};
use std::sync::Arc;
use tokio::sync::Semaphore;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

/// For each instance. A request gives up its place once its response begins, or a guest that awaits
/// many responses before it reads any would wait for itself. Unread ones count as handles.
const MAX_IN_FLIGHT: usize = 16;
/// For each binding. Beyond this, connections close after use and do not wait in the pool.
const MAX_POOLED: usize = 64;

type Done = Box<dyn Future<Output = Result<(), Error>> + Send>;

pub(crate) struct OutgoingRequests {
    call: Arc<CallContext>,
    in_flight: Option<Arc<Semaphore>>,
}

impl OutgoingRequests {
    pub fn new(call: Arc<CallContext>) -> Self {
        Self { call, in_flight: None }
    }

    /// The requests of earlier calls keep their places.
    pub fn hand_over(&mut self, call: Arc<CallContext>) {
        self.call = call;
    }
}

impl WasiHttpHooks for OutgoingRequests {
    fn send_request(
        &mut self,
        request: Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Done,
    ) -> Box<dyn Future<Output = Result<(Response<WasiBody>, Done), Error>> + Send> {
        let call = self.call.clone();
        let held_bytes = held_by_request(&request);
        let held = call.kept.as_ref().map(|kept| kept.activity.hold(held_bytes));
        let prepared = prepare(&call, request);
        let in_flight = self.in_flight.get_or_insert_with(|| Arc::new(Semaphore::new(MAX_IN_FLIGHT))).clone();
        // Joins the queue now, so that places go in the order in which the guest asked.
        let mut place = Box::pin(futures_util::future::maybe_done(in_flight.acquire_owned()));
        let must_wait = place.as_mut().now_or_never().is_none();
        let while_waiting = if must_wait { charge_for_waiting(&call, held_bytes).map(Some) } else { Ok(None) };
        let exchange = Box::new(async move {
            let _until_answered = held;
            let prepared = prepared?;
            let while_waiting = while_waiting?;
            place.as_mut().await;
            drop(while_waiting);
            let options = options.unwrap_or_default();
            let response = match prepared {
                Prepared::Admitted(admitted) => send(&call, *admitted, &options).await?,
                Prepared::WithToken(request, destination) => {
                    Box::pin(send_with_token(&call, *request, &destination, &options)).await?
                }
            };
            Ok((response, Box::new(async { Ok(()) }) as Done))
        });
        between_calls::bound(&self.call, exchange)
    }
}

/// Any number of requests may wait for a place, so what those hold counts as the tenant's memory.
fn charge_for_waiting(call: &CallContext, bytes: usize) -> Result<MemoryCharge, Error> {
    MemoryCharge::take(call, bytes as u64).map_err(|_| {
        call.refuse(format!("{} began more requests at once than there is memory for", call.terms.plugin));
        Error::ConnectionLimitReached
    })
}

enum Prepared {
    Admitted(Box<Admitted>),
    /// It is filled in only when it is sent, since its token may have to be renewed first.
    WithToken(Box<Request<WasiBody>>, Destination),
}

/// It runs as the guest makes the request, so that a denial is recorded even if the guest never looks at the response.
fn prepare(call: &CallContext, request: Request<WasiBody>) -> Result<Prepared, Error> {
    let destination = Destination::of(request.uri()).ok_or(Error::HttpRequestUriInvalid)?;
    let is_granted = call.terms.grants.network.iter().any(|rule| rule.matches(&destination));
    if is_granted && renewal::has_token(call, &destination) {
        return Ok(Prepared::WithToken(Box::new(request), destination));
    }
    if !is_granted {
        call.record(call.denial_of_host(&format!("connect to {destination}"), &destination));
        return Err(Error::HttpRequestDenied);
    }
    Ok(Prepared::Admitted(Box::new(admit(call, request, destination)?)))
}

async fn send(
    call: &Arc<CallContext>,
    admitted: Admitted,
    options: &RequestOptions,
) -> Result<Response<WasiBody>, Error> {
    let Admitted { mut request, unchecked_body, client, destination, has_secrets } = admitted;
    if let Some(body) = unchecked_body {
        request = Box::pin(body.check(call, request)).await?;
    }
    if !call.allow_side_effects().await {
        return Err(Error::HttpRequestDenied);
    }
    let timeout =
        options.first_byte_timeout.map(|wait| wait.saturating_add(options.connect_timeout.unwrap_or_default()));
    let sent = response::within(timeout, client.request(request)).await?;
    let response = sent.map_err(|error| explain(call, &destination, &error))?;
    if matches!(response.status(), StatusCode::BAD_REQUEST | StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
        call.was_turned_away(&destination);
    }
    response::guard(response, has_secrets.then(|| call.clone()), options.between_bytes_timeout)
}

/// A server that answers 401 has not acted on the request, so sending that one request again changes nothing twice.
async fn send_with_token(
    call: &Arc<CallContext>,
    request: Request<WasiBody>,
    destination: &Destination,
    options: &RequestOptions,
) -> Result<Response<WasiBody>, Error> {
    if renewal::is_due(call, destination) {
        renewal::renew_those_due(call, destination).await;
    }
    let (request, copy) = RequestCopy::begin(call, request);
    let mut tokens = CarriedTokens::now(call, destination);
    let mut response = send(call, admit(call, request, destination.clone())?, options).await?;
    if response.status() == StatusCode::UNAUTHORIZED && tokens.renew().await {
        let Some(request) = copy.into_request() else {
            let plugin = &call.terms.plugin;
            call.refuse(format!(
                "{plugin} has a new token, and its request was too large to send again; repeat the call"
            ));
            return Ok(response);
        };
        drop(response);
        tokens = CarriedTokens::now(call, destination);
        response = send(call, admit(call, request, destination.clone())?, options).await?;
    }
    let (head, body) = response.into_parts();
    tokens.report(head.status, &head.headers).await;
    Ok(Response::from_parts(head, body))
}

/// A request that may go out.
struct Admitted {
    request: Request<WasiBody>,
    /// It is `None` if the request has no body, or the plugin no secret.
    unchecked_body: Option<UncheckedBody>,
    client: Pool,
    destination: Destination,
    /// Whether the destination is one that a secret may go to.
    has_secrets: bool,
}

/// Fills in a request to a granted destination.
fn admit(call: &CallContext, request: Request<WasiBody>, destination: Destination) -> Result<Admitted, Error> {
    let (mut head, body) = request.into_parts();
    let network = call.resources.network.as_ref().ok_or(Error::HttpRequestDenied)?;
    // CONNECT would ask a granted host for a tunnel to one that is not.
    if head.method == Method::CONNECT {
        return Err(Error::HttpRequestMethodInvalid);
    }
    // Even a request that never leaves counts, since it may fail only because a secret has no value yet.
    call.caller.uses_surroundings();
    let mut has_secrets = false;
    for secret in call.secrets.iter().filter(|secret| secret.is_for(&destination)) {
        has_secrets = true;
        if secret.is_personal {
            call.use_subject();
        }
    }
    let unchecked_body = fill_head(call, &destination, &mut head, &body)?;
    if has_secrets {
        // Compressed, or fetched a few bytes at a time, an echoed secret could not be recognized.
        head.headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        for name in [header::RANGE, header::IF_RANGE, header::TE] {
            head.headers.remove(name);
        }
    }
    if network.open_connections() >= MAX_POOLED {
        head.headers.insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    Ok(Admitted {
        request: Request::from_parts(head, body),
        unchecked_body,
        client: network.client().clone(),
        destination,
        has_secrets,
    })
}

fn explain(call: &CallContext, destination: &Destination, error: &hyper_util::client::legacy::Error) -> Error {
    let causes = || std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
    match ConnectError::within(error) {
        Some(ConnectError::Private(address)) => {
            call.deny_private_address(destination, *address);
            Error::DestinationIpProhibited
        }
        Some(ConnectError::Lookup(_)) => Error::DnsError { rcode: None, info_code: None },
        Some(ConnectError::Timeout) => Error::ConnectionTimeout,
        Some(ConnectError::Socket(error)) if error.kind() == std::io::ErrorKind::ConnectionRefused => {
            Error::ConnectionRefused
        }
        // The codes of `wasi:http` would lose the reason, such as what is wrong with a certificate.
        _ => Error::InternalError(causes().last().map(|cause| call.redactor.text(cause.to_string()))),
    }
}
