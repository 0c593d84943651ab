//! Keeps responses that nobody reads from using up the instance's handles and connections.
//!
//! A short body is taken into memory, which frees its handles. A long one is dropped with its JavaScript object.

use super::exchange::Exchange;
use super::failure::Failure;
use rquickjs::Ctx;
use std::cell::RefCell;
use std::rc::{Rc, Weak};

/// An exchange holds up to six of the instance's 4,096 handles.
const MAX_OPEN: usize = 600;
/// A collection takes as long as many requests, so it waits until this many more bodies are unattended.
const UNATTENDED_BETWEEN_COLLECTIONS: usize = 16;

#[derive(Default)]
struct OpenExchanges {
    exchanges: Vec<Weak<RefCell<Exchange>>>,
    /// Those that the last collection did not free, and the program therefore still holds.
    unattended_in_use: usize,
}

thread_local! {
    static OPEN: RefCell<OpenExchanges> = RefCell::default();
}

/// Frees what can be freed, and fails if there is still no room for another request.
pub fn make_room(context: &Ctx) -> Result<(), Failure> {
    OPEN.with_borrow_mut(|open| {
        let unattended = open.sweep();
        open.unattended_in_use = open.unattended_in_use.min(unattended);
        if unattended >= open.unattended_in_use + UNATTENDED_BETWEEN_COLLECTIONS || open.exchanges.len() >= MAX_OPEN {
            context.run_gc();
            open.unattended_in_use = open.sweep();
        }
        if open.exchanges.len() >= MAX_OPEN {
            return Err(Failure::new("EMFILE", format!("{MAX_OPEN} responses are open already, and none has ended")));
        }
        Ok(())
    })
}

pub fn add(exchange: &Rc<RefCell<Exchange>>) {
    OPEN.with_borrow_mut(|open| open.exchanges.push(Rc::downgrade(exchange)));
}

impl OpenExchanges {
    /// Forgets the exchanges that hold no handle, and counts the unattended ones.
    fn sweep(&mut self) -> usize {
        let mut unattended = 0;
        self.exchanges.retain(|exchange| {
            let Some(exchange) = exchange.upgrade() else { return false };
            let mut exchange = exchange.borrow_mut();
            exchange.read_ahead_if_unattended();
            unattended += usize::from(exchange.is_unattended());
            exchange.has_handles()
        });
        unattended
    }
}
