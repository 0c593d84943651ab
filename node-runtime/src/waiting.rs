//! What the server waits for outside itself, such as the next part of a response.

use rquickjs::{Ctx, Function, Persistent};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use wasip2::io::poll::{Pollable, poll};

type Callback = Persistent<Function<'static>>;

thread_local! {
    static WAITS: RefCell<BTreeMap<u64, (Pollable, Callback)>> = const { RefCell::new(BTreeMap::new()) };
    static LAST_ID: Cell<u64> = const { Cell::new(0) };
}

/// Once `pollable` is ready, the event loop drops it and then calls `callback`. The result is for [`cancel`].
pub fn when_ready<'js>(context: &Ctx<'js>, pollable: Pollable, callback: Function<'js>) -> u64 {
    let id = LAST_ID.get() + 1;
    LAST_ID.set(id);
    WAITS.with_borrow_mut(|waits| waits.insert(id, (pollable, Persistent::save(context, callback))));
    id
}

/// Drops the pollable, and calls nothing. A wait that has ended is left alone.
pub fn cancel(id: u64) {
    take(id);
}

pub fn take(id: u64) -> Option<Callback> {
    WAITS.with_borrow_mut(|waits| waits.remove(&id)).map(|(_, callback)| callback)
}

pub fn is_empty() -> bool {
    WAITS.with_borrow(BTreeMap::is_empty)
}

/// Stands for this moment, for [`has_any_since`].
pub fn mark() -> u64 {
    LAST_ID.get()
}

/// Whether a wait that began after `mark` is still open.
pub fn has_any_since(mark: u64) -> bool {
    WAITS.with_borrow(|waits| waits.last_key_value().is_some_and(|(id, _)| *id > mark))
}

/// Blocks until a wait or one of `others` is ready, and gives the waits that are.
pub fn block(others: &[&Pollable]) -> Vec<u64> {
    WAITS.with_borrow(|waits| {
        let ids: Vec<u64> = waits.keys().copied().collect();
        let pollables: Vec<&Pollable> =
            waits.values().map(|(pollable, _)| pollable).chain(others.iter().copied()).collect();
        poll(&pollables).into_iter().filter_map(|position| ids.get(position as usize).copied()).collect()
    })
}
