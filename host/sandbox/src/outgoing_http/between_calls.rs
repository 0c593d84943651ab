//! Bounds what a kept instance's requests cost while its guest does not run.
//!
//! A request may go on until the deadline of the instance's last call, or of the answer to a question that a call has
//! asked. Meanwhile the host reads the response, so that one which has arrived in full needs no connection, and can be read
//! however late the next call comes.

use super::held_memory::held_by_headers;
use crate::activity::{Activity, HeldBytes};
use crate::call_context::CallContext;
use crate::meter::MemoryCharge;
use bytes::Bytes;
use http::Response;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Body, Frame};
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Context, Poll, ready};
use tokio::sync::OwnedSemaphorePermit;
use tokio_util::task::AbortOnDropHandle;
use wasmtime_wasi_http::{Error, WasiBody};

/// What a piece of a body counts for beside its bytes.
const PIECE_OVERHEAD: usize = 128;
const OVERDUE: &str = "the request was ended, since it outlasted the timeout of the plugin's last call";
const TOO_MANY: &str = "the request was ended, since the plugin left too many open between calls";
/// A server could repeat the new value on an old response, whose redactor knows only the old one.
const ROTATED: &str = "the request was ended, since a secret changed while it was open";

type Exchange<T> = Box<dyn Future<Output = Result<(Response<WasiBody>, T), Error>> + Send>;

/// The part of a response's body that the guest has yet to read.
struct Unread {
    ahead: VecDeque<Piece>,
    /// It is `None` once the server has sent all of it, or it has failed.
    rest: Option<WasiBody>,
    activity: Arc<Activity>,
    /// The instance's count when the request was made.
    rotations: u64,
    _headers: HeldBytes,
    /// The guest's stream keeps the piece that it was given last, until all of that has been read.
    last_given: Option<HeldBytes>,
}

struct Piece {
    frame: Result<Frame<Bytes>, Error>,
    /// It is `None` for the piece that found no room, after which nothing more is read ahead.
    room: Option<(OwnedSemaphorePermit, MemoryCharge)>,
}

fn length_of(frame: &Result<Frame<Bytes>, Error>) -> usize {
    frame.as_ref().ok().and_then(Frame::data_ref).map_or(0, Bytes::len)
}

fn ended(why: &str) -> Error {
    Error::InternalError(Some(why.to_owned()))
}

/// It leaves the exchange as it is if the instance ends with its call.
pub(super) fn bound<T: Send + 'static>(call: &Arc<CallContext>, exchange: Exchange<T>) -> Exchange<T> {
    let Some(kept) = &call.kept else { return exchange };
    kept.has_begun_request.store(true, SeqCst);
    let activity = kept.activity.clone();
    let rotations = activity.rotations();
    let call = call.clone();
    Box::new(async move {
        let (response, done) = tokio::select! {
            biased;
            _ = activity.until(|phase| phase.rotations != rotations) => return Err(ended(ROTATED)),
            answered = Box::into_pin(exchange) => answered?,
            () = activity.until_overdue() => return Err(ended(OVERDUE)),
        };
        let (head, body) = response.into_parts();
        let headers = activity.hold(held_by_headers(&head.headers));
        let unread = Arc::new(Mutex::new(Unread {
            ahead: VecDeque::new(),
            rest: Some(body),
            activity,
            rotations,
            _headers: headers,
            last_given: None,
        }));
        let reader = AbortOnDropHandle::new(tokio::spawn(read_while_idle(unread.clone(), call)));
        let frames = futures_util::stream::poll_fn(move |context| {
            let _ends_with_the_body = &reader;
            unread.lock().poll_for_guest(context)
        });
        Ok((Response::from_parts(head, StreamBody::new(frames).boxed_unsync()), done))
    })
}

async fn read_while_idle(unread: Arc<Mutex<Unread>>, call: Arc<CallContext>) {
    let activity = unread.lock().activity.clone();
    loop {
        let phase = activity.until(|phase| phase.idle_with_deadline.is_some()).await;
        if unread.lock().rest.is_none() {
            return;
        }
        let place = activity.open_responses.try_acquire();
        let must_end = async {
            if place.is_err() {
                return TOO_MANY;
            }
            activity.until_overdue().await;
            OVERDUE
        };
        tokio::select! {
            biased;
            _ = activity.until(|now| now.idle_with_deadline.is_none() || now.idle_periods != phase.idle_periods) => {}
            () = poll_fn(|context| unread.lock().read_ahead(&call, context)) => return,
            why = must_end => {
                let mut unread = unread.lock();
                // A guest that has begun to wait for the body would not be woken.
                if activity.is_idle() {
                    return unread.fail(why);
                }
            }
        }
    }
}

impl Unread {
    fn fail(&mut self, why: &str) {
        self.rest = None;
        self.ahead = [Piece { frame: Err(ended(why)), room: None }].into();
    }

    fn poll_for_guest(&mut self, context: &mut Context) -> Poll<Option<Result<Frame<Bytes>, Error>>> {
        self.last_given = None;
        let frame = match self.ahead.pop_front() {
            Some(piece) => Some(piece.frame),
            None => ready!(self.poll_server(context)),
        };
        self.last_given = frame.as_ref().map(|frame| self.activity.hold(length_of(frame)));
        Poll::Ready(frame)
    }

    fn poll_server(&mut self, context: &mut Context) -> Poll<Option<Result<Frame<Bytes>, Error>>> {
        let Some(rest) = &mut self.rest else { return Poll::Ready(None) };
        let frame = if self.activity.rotations() == self.rotations {
            ready!(Pin::new(rest).poll_frame(context))
        } else {
            Some(Err(ended(ROTATED)))
        };
        if !matches!(frame, Some(Ok(_))) {
            self.rest = None;
        }
        Poll::Ready(frame)
    }

    /// It is ready once the body has ended. Where there is no room, it waits for ever.
    fn read_ahead(&mut self, call: &CallContext, context: &mut Context) -> Poll<()> {
        while self.rest.is_some() {
            // The body wakes only whoever polled it last, and during a call that must be the guest.
            if !self.activity.is_idle() || self.ahead.back().is_some_and(|last| last.room.is_none()) {
                return Poll::Pending;
            }
            if let Some(frame) = ready!(self.poll_server(context)) {
                let room = self.take_room(call, length_of(&frame) + PIECE_OVERHEAD);
                self.ahead.push_back(Piece { frame, room });
            }
        }
        Poll::Ready(())
    }

    fn take_room(&self, call: &CallContext, bytes: usize) -> Option<(OwnedSemaphorePermit, MemoryCharge)> {
        let permit = self.activity.read_ahead.clone().try_acquire_many_owned(bytes.try_into().ok()?).ok()?;
        Some((permit, MemoryCharge::take_if_free(call, bytes as u64)?))
    }
}
