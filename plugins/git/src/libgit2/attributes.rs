//! What `.gitattributes` says of a path, and the conversions that are built into Git.

use super::ffi::{self, Buffer, Handle};
use super::{Library, c_text, check, copy_text, create, take_buffer};
use std::ffi::{CStr, c_long};
use std::ptr::{null, null_mut};
use toolbay_sdk::Result;

/// Git cuts a hunk's heading at this length.
const HEADING_BYTES: usize = 80;

#[derive(Debug, PartialEq)]
pub enum Attribute {
    Unspecified,
    Set,
    Unset,
    Value(String),
}

/// The conversions of line ends and of `$Id$` that apply to one file.
pub struct Conversions(Handle);

/// Knows which lines of a file name the function or the section that they begin.
pub struct HeadingFinder(Handle);

impl Library {
    pub fn attribute(&self, path: &[u8], name: &CStr) -> Result<Attribute> {
        let path = c_text(path)?;
        let mut value = null();
        unsafe {
            let session = self.attribute_session;
            let names = &name.as_ptr();
            check(ffi::git_attr_get_many_with_session(
                &mut value,
                self.repository,
                session,
                null_mut(),
                path.as_ptr(),
                1,
                names,
            ))?;
            Ok(match ffi::git_attr_value(value) {
                1 => Attribute::Set,
                2 => Attribute::Unset,
                3 => Attribute::Value(copy_text(value)),
                _ => Attribute::Unspecified,
            })
        }
    }

    pub fn conversions(&self, path: &[u8]) -> Result<Option<Conversions>> {
        let path = c_text(path)?;
        let session = self.attribute_session;
        let filters = create(|out| unsafe { ffi::bridge_load_filters(out, self.repository, session, path.as_ptr()) })?;
        Ok(if filters.is_null() { None } else { Some(Conversions(filters)) })
    }

    /// A driver whose patterns do not compile gives way to the default one.
    pub fn heading_finder(&self, path: &[u8]) -> Result<HeadingFinder> {
        let path = c_text(path)?;
        let mut driver = null_mut();
        unsafe { ffi::git_diff_driver_lookup(&mut driver, self.repository, self.attribute_session, path.as_ptr()) };
        Ok(HeadingFinder(driver))
    }
}

impl Conversions {
    /// Turns a file's contents into what Git would store.
    pub fn apply(&self, contents: &[u8]) -> Result<Vec<u8>> {
        let mut converted = Buffer::EMPTY;
        unsafe {
            check(ffi::git_filter_list_apply_to_buffer(&mut converted, self.0, contents.as_ptr(), contents.len()))?;
            Ok(take_buffer(converted))
        }
    }
}

impl Drop for Conversions {
    fn drop(&mut self) {
        unsafe { ffi::git_filter_list_free(self.0) }
    }
}

impl HeadingFinder {
    pub fn heading(&self, line: &[u8]) -> Option<Vec<u8>> {
        let mut heading = [0; HEADING_BYTES];
        let room = HEADING_BYTES as c_long;
        let length = unsafe {
            ffi::bridge_hunk_heading(self.0, line.as_ptr(), line.len() as c_long, heading.as_mut_ptr(), room)
        };
        Some(heading[..usize::try_from(length).ok()?].to_vec())
    }
}
