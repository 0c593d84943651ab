//! Safe ways to call libgit2.
//!
//! An instance serves one call on one thread. So what lasts for a whole call, such as a repository or its index, is
//! never freed, and what is borrowed from it stays valid.

mod attributes;
mod callbacks;
mod ffi;
mod index;
mod objects;
mod references;
mod text;

pub use attributes::{Attribute, HeadingFinder};
pub use index::{Index, IndexEntry};
pub use objects::{Kind, Object};
pub use references::RevisionFault;
pub use text::{Edit, Glob, Hasher, LineAlgorithm, compare_lines};

use crate::id::Algorithm;
use ffi::Handle;
use std::cell::OnceCell;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;
use toolbay_sdk::{Error, Result};

/// Opens exactly the given folder, and leaves the working tree to the caller.
const OPEN_EXACTLY: u32 = 0b1101;

/// One repository, as libgit2 has it open.
pub struct Library {
    repository: Handle,
    database: Handle,
    attribute_session: Handle,
    mailmap: OnceCell<Handle>,
}

impl Library {
    /// Each of `overrides` is `name=value`.
    pub fn open(git_folder: &Path, overrides: &[String]) -> Result<Self> {
        static STARTED: OnceLock<c_int> = OnceLock::new();
        check(*STARTED.get_or_init(|| unsafe { ffi::bridge_start() }))?;

        let path = c_path(git_folder)?;
        let repository =
            create(|out| unsafe { ffi::git_repository_open_ext(out, path.as_ptr(), OPEN_EXACTLY, null()) })?;
        if !overrides.is_empty() {
            let settings: Vec<CString> = overrides.iter().map(c_text).collect::<Result<_>>()?;
            let pointers: Vec<_> = settings.into_iter().map(|setting| setting.into_raw().cast_const()).collect();
            check(unsafe { ffi::bridge_override_config(repository, pointers.leak().as_ptr(), overrides.len()) })?;
        }
        // libgit2 would load the index for any look at attributes. Only the tools that compare with it need it.
        let empty_index = create(|out| unsafe { ffi::git_index_new(out) })?;
        check(unsafe { ffi::git_repository_set_index(repository, empty_index) })?;

        Ok(Self {
            repository,
            database: create(|out| unsafe { ffi::git_repository_odb(out, repository) })?,
            attribute_session: unsafe { ffi::bridge_new_attribute_session(repository) },
            mailmap: OnceCell::new(),
        })
    }

    pub fn set_working_tree(&self, folder: &Path) -> Result {
        check(unsafe { ffi::git_repository_set_workdir(self.repository, c_path(folder)?.as_ptr(), 0) })
    }

    pub fn algorithm(&self) -> Algorithm {
        let number = unsafe { ffi::git_repository_oid_type(self.repository) };
        if number == Algorithm::Sha256 as c_int { Algorithm::Sha256 } else { Algorithm::Sha1 }
    }

    /// The names and values of all settings. A later one overrides an earlier one.
    pub fn settings(&self) -> Result<Vec<(String, String)>> {
        list_settings(create(|out| unsafe { ffi::git_repository_config(out, self.repository) })?)
    }

    /// The name and the address that `.mailmap` gives in place of these.
    pub fn map_person(&self, name: &str, email: &str) -> Result<(String, String)> {
        let load = || create(|out| unsafe { ffi::git_mailmap_from_repository(out, self.repository) });
        let mailmap = *self.mailmap.get_or_init(|| load().unwrap_or(null_mut()));
        let old_name = c_text(name.replace('\0', ""))?;
        let old_email = c_text(email.replace('\0', ""))?;
        let mut name = null();
        let mut email = null();
        unsafe {
            check(ffi::git_mailmap_resolve(&mut name, &mut email, mailmap, old_name.as_ptr(), old_email.as_ptr()))?;
            Ok((copy_text(name), copy_text(email)))
        }
    }
}

/// The settings of a file in the format of Git's config, such as `.gitmodules`.
pub fn settings_in_file(path: &Path) -> Result<Vec<(String, String)>> {
    let path = c_path(path)?;
    list_settings(create(|out| unsafe { ffi::git_config_open_ondisk(out, path.as_ptr()) })?)
}

fn list_settings(config: Handle) -> Result<Vec<(String, String)>> {
    unsafe extern "C" fn receive(entry: *const ffi::ConfigEntry, settings: *mut c_void) -> c_int {
        unsafe {
            let entry = &*entry;
            // A name with no value turns a setting on.
            let value = if entry.value.is_null() { "true".to_owned() } else { copy_text(entry.value) };
            (*settings.cast::<Vec<(String, String)>>()).push((copy_text(entry.name), value));
        }
        0
    }
    let mut settings = Vec::<(String, String)>::new();
    check(unsafe { ffi::git_config_foreach(config, receive, (&raw mut settings).cast()) })?;
    Ok(settings)
}

/// Turns a status of libgit2's into its message.
fn check(status: c_int) -> Result {
    if status >= 0 {
        return Ok(());
    }
    let message = unsafe { copy_text((*ffi::git_error_last()).message) };
    Err(Error::new(result_budget::excerpt(&message)))
}

/// Like [`check`], but something that does not exist is no error. It says whether the thing was found.
fn check_found(status: c_int) -> Result<bool> {
    if status == ffi::NOT_FOUND {
        return Ok(false);
    }
    check(status).map(|()| true)
}

/// Calls a function that gives a new structure through its first argument.
fn create(call: impl FnOnce(*mut Handle) -> c_int) -> Result<Handle> {
    let mut handle = null_mut();
    check(call(&mut handle))?;
    Ok(handle)
}

fn c_text(text: impl AsRef<[u8]>) -> Result<CString> {
    CString::new(text.as_ref()).map_err(|_| Error::new("No name in Git can hold a NUL character"))
}

fn c_path(path: &Path) -> Result<CString> {
    c_text(path.as_os_str().as_encoded_bytes())
}

/// `text` must be null, or end with a NUL.
unsafe fn copy_text(text: *const c_char) -> String {
    if text.is_null() {
        return String::new();
    }
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}

/// Copies a buffer that libgit2 filled, and frees it.
unsafe fn take_buffer(mut buffer: ffi::Buffer) -> Vec<u8> {
    let mut bytes = Vec::new();
    unsafe {
        if buffer.length > 0 {
            bytes.extend_from_slice(std::slice::from_raw_parts(buffer.start, buffer.length));
        }
        ffi::git_buf_dispose(&mut buffer);
    }
    bytes
}
