//! What the changed libgit2 calls in the plugin. `c/packs.h` declares it.

use super::copy_text;
use super::ffi::RawId;
use crate::pack_index::{PackIndexes, Search};
use std::cell::RefCell;
use std::ffi::{c_char, c_int};
use std::path::PathBuf;

thread_local! {
    static INDEXES: RefCell<PackIndexes> = RefCell::default();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn plugin_search_pack_index(
    pack: *const c_char,
    start: *const RawId,
    digits: usize,
    found_id: *mut [u8; 32],
    found_offset: *mut i64,
) -> c_int {
    let start = unsafe { *start }.to_id();
    let path = || PathBuf::from(unsafe { copy_text(pack) }).with_extension("idx");
    // A pack is never freed, so the address of its name stands for it.
    match INDEXES.with_borrow_mut(|indexes| indexes.search(pack.addr(), path, start.bytes(), digits)) {
        Ok(Search::Missing) => 0,
        Ok(Search::Found { id, offset }) => {
            unsafe {
                *found_id = id;
                *found_offset = offset.cast_signed();
            }
            1
        }
        Ok(Search::Ambiguous) => 2,
        Err(_) => -1,
    }
}
