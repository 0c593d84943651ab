//! The functions of libgit2 and of `c/bridge.c` that the plugin calls.

use crate::id::{Algorithm, Id};
use std::ffi::{c_char, c_int, c_long, c_uint, c_ulong, c_void};

/// A pointer to one of libgit2's structures whose fields are its own.
pub type Handle = *mut c_void;

pub const NOT_FOUND: c_int = -3;
pub const AMBIGUOUS: c_int = -5;
pub const INVALID_NAME: c_int = -12;
pub const ITERATION_OVER: c_int = -31;

/// A `git_oid` that libgit2 filled, which leaves the bytes after a short digest undefined.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct RawId {
    algorithm: u8,
    digest: [u8; 32],
}

impl RawId {
    pub fn to_id(self) -> Id {
        let algorithm = if self.algorithm == Algorithm::Sha256 as u8 { Algorithm::Sha256 } else { Algorithm::Sha1 };
        Id::from_bytes(algorithm, &self.digest).expect("no digest has more than 32 bytes")
    }
}

#[repr(C)]
pub struct Failure {
    pub message: *const c_char,
}

#[repr(C)]
pub struct Buffer {
    pub start: *mut u8,
    reserved: usize,
    pub length: usize,
}

impl Buffer {
    pub const EMPTY: Self = Self { start: std::ptr::null_mut(), reserved: 0, length: 0 };
}

#[repr(C)]
pub struct Ids {
    pub start: *const RawId,
    pub count: usize,
}

#[repr(C)]
pub struct ConfigEntry {
    pub name: *const c_char,
    pub value: *const c_char,
}

#[repr(C)]
pub struct IndexEntry {
    pub changed: [u32; 2],
    pub modified: [u32; 2],
    device_and_inode: [u32; 2],
    pub mode: u32,
    owner_and_group: [u32; 2],
    pub size: u32,
    pub id: RawId,
    pub flags: u16,
    pub extended_flags: u16,
    pub path: *const c_char,
}

type ReceiveSetting = unsafe extern "C" fn(*const ConfigEntry, *mut c_void) -> c_int;
type ReceiveName = unsafe extern "C" fn(*const c_char, *mut c_void) -> c_int;
type ReceiveEdit = unsafe extern "C" fn(c_long, c_long, c_long, c_long, *mut c_void) -> c_int;
type Text = *const c_char;

unsafe extern "C" {
    pub fn bridge_start() -> c_int;
    pub fn git_error_last() -> *const Failure;
    pub fn git_buf_dispose(buffer: *mut Buffer);
    pub fn wildmatch(pattern: Text, text: Text, flags: c_uint) -> c_int;

    pub fn git_repository_open_ext(out: *mut Handle, path: Text, flags: c_uint, ceilings: Text) -> c_int;
    pub fn git_repository_set_workdir(repository: Handle, path: Text, update_link: c_int) -> c_int;
    pub fn git_repository_oid_type(repository: Handle) -> c_int;

    pub fn git_repository_config(out: *mut Handle, repository: Handle) -> c_int;
    pub fn git_config_open_ondisk(out: *mut Handle, path: Text) -> c_int;
    pub fn git_config_foreach(config: Handle, receive: ReceiveSetting, context: *mut c_void) -> c_int;
    pub fn bridge_override_config(repository: Handle, settings: *const Text, count: usize) -> c_int;

    pub fn git_repository_odb(out: *mut Handle, repository: Handle) -> c_int;
    pub fn git_odb_read(out: *mut Handle, database: Handle, id: *const Id) -> c_int;
    pub fn git_odb_read_header(size: *mut usize, kind: *mut c_int, database: Handle, id: *const Id) -> c_int;
    pub fn git_odb_exists_prefix(out: *mut RawId, database: Handle, id: *const Id, digits: usize) -> c_int;
    pub fn git_odb_object_data(object: Handle) -> *const u8;
    pub fn git_odb_object_size(object: Handle) -> usize;
    pub fn git_odb_object_type(object: Handle) -> c_int;
    pub fn git_odb_object_free(object: Handle);

    pub fn git_revparse_single(out: *mut Handle, repository: Handle, revision: Text) -> c_int;
    pub fn git_object_id(object: Handle) -> *const RawId;
    pub fn git_object_free(object: Handle);
    pub fn git_reference_lookup(out: *mut Handle, repository: Handle, name: Text) -> c_int;
    pub fn git_reference_dwim(out: *mut Handle, repository: Handle, short_name: Text) -> c_int;
    pub fn git_reference_name(reference: Handle) -> Text;
    pub fn git_reference_symbolic_target(reference: Handle) -> Text;
    pub fn git_reference_free(reference: Handle);
    pub fn git_reference_name_to_id(out: *mut RawId, repository: Handle, name: Text) -> c_int;
    pub fn git_reference_foreach_glob(repository: Handle, glob: Text, receive: ReceiveName, context: Handle) -> c_int;
    pub fn git_branch_upstream_name(out: *mut Buffer, repository: Handle, branch: Text) -> c_int;
    pub fn git_reflog_read(out: *mut Handle, repository: Handle, name: Text) -> c_int;
    pub fn git_reflog_entrycount(log: Handle) -> usize;
    pub fn git_reflog_entry_byindex(log: Handle, position: usize) -> Handle;
    pub fn git_reflog_entry_message(entry: Handle) -> Text;
    pub fn git_reflog_entry_id_new(entry: Handle) -> *const RawId;
    pub fn git_reflog_free(log: Handle);

    pub fn git_merge_bases(out: *mut Ids, repository: Handle, one: *const Id, other: *const Id) -> c_int;
    pub fn git_revwalk_new(out: *mut Handle, repository: Handle) -> c_int;
    pub fn git_revwalk_push(walk: Handle, id: *const Id) -> c_int;
    pub fn git_revwalk_hide(walk: Handle, id: *const Id) -> c_int;
    pub fn git_revwalk_next(out: *mut RawId, walk: Handle) -> c_int;
    pub fn git_revwalk_free(walk: Handle);
    pub fn git_mailmap_from_repository(out: *mut Handle, repository: Handle) -> c_int;
    pub fn git_mailmap_resolve(
        name: *mut Text,
        email: *mut Text,
        map: Handle,
        old_name: Text,
        old_email: Text,
    ) -> c_int;

    pub fn git_index_new(out: *mut Handle) -> c_int;
    pub fn git_repository_index(out: *mut Handle, repository: Handle) -> c_int;
    pub fn git_repository_set_index(repository: Handle, index: Handle) -> c_int;
    pub fn git_index_caps(index: Handle) -> c_int;
    pub fn git_index_entrycount(index: Handle) -> usize;
    pub fn git_index_get_byindex(index: Handle, position: usize) -> *const IndexEntry;
    pub fn bridge_cached_tree(index: Handle, folder: Text) -> *const RawId;

    pub fn bridge_new_attribute_session(repository: Handle) -> Handle;
    pub fn git_attr_get_many_with_session(
        values: *mut Text,
        repository: Handle,
        session: Handle,
        options: Handle,
        path: Text,
        count: usize,
        names: *const Text,
    ) -> c_int;
    pub fn git_attr_value(value: Text) -> c_int;
    pub fn bridge_load_filters(out: *mut Handle, repository: Handle, session: Handle, path: Text) -> c_int;
    pub fn git_filter_list_apply_to_buffer(out: *mut Buffer, filters: Handle, start: *const u8, length: usize)
    -> c_int;
    pub fn git_filter_list_free(filters: Handle);
    pub fn git_diff_driver_lookup(out: *mut Handle, repository: Handle, session: Handle, path: Text) -> c_int;
    pub fn bridge_hunk_heading(driver: Handle, line: *const u8, length: c_long, out: *mut u8, room: c_long) -> c_long;
    pub fn bridge_compare_lines(
        old: *const u8,
        old_length: c_long,
        new: *const u8,
        new_length: c_long,
        flags: c_ulong,
        receive: ReceiveEdit,
        context: *mut c_void,
    ) -> c_int;

    pub fn bridge_new_hash(algorithm: c_int) -> Handle;
    pub fn git_hash_update(hash: Handle, start: *const u8, length: usize) -> c_int;
    pub fn bridge_finish_hash(digest: *mut u8, hash: Handle) -> c_int;
}
