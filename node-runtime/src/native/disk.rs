//! The granted folders, on WASI's own calls, which is what `node:fs` needs: reads at a position, and exact error codes.
//!
//! JavaScript holds a file or a granted folder by its handle, which is an index into a table here. A function that
//! fails throws `{ failure: "ENOENT" }`, and `layer/fs/errors.ts` makes Node's error of that.

use super::text::with_bytes;
use crate::copying;
use rquickjs::convert::List;
use rquickjs::{Ctx, Error, Function, Object, Result, TypedArray, Value};
use std::cell::RefCell;
use std::rc::Rc;
use wasip2::clocks::wall_clock::Datetime;
use wasip2::filesystem::preopens;
use wasip2::filesystem::types::{
    Descriptor, DescriptorFlags, DescriptorStat, DescriptorType, ErrorCode, MetadataHashValue, NewTimestamp, OpenFlags,
    PathFlags, filesystem_error_code,
};
use wasip2::io::streams::StreamError;

/// Linux's flags for `open`, which are also those of `fs.constants`.
const WRITE_ONLY: u32 = 0o1;
const READ_AND_WRITE: u32 = 0o2;
const CREATE: u32 = 0o100;
const EXCLUSIVE: u32 = 0o200;
const TRUNCATE: u32 = 0o1000;
const FOLDER_ONLY: u32 = 0o200000;
const NO_FOLLOW: u32 = 0o400000;

const MAX_WRITE_BYTES: usize = 1 << 20;
/// WASI takes no more than this in one blocking write to a stream.
const MAX_APPEND_BYTES: usize = 4096;

thread_local! {
    static HANDLES: RefCell<Vec<Option<Rc<Descriptor>>>> = const { RefCell::new(Vec::new()) };
}

pub fn define<'js>(context: &Ctx<'js>, exports: &Object<'js>) -> Result<()> {
    exports.set("grants", Function::new(context.clone(), grants)?)?;
    exports.set("open", Function::new(context.clone(), open)?)?;
    exports.set("close", Function::new(context.clone(), close)?)?;
    exports.set("read", Function::new(context.clone(), read)?)?;
    exports.set("write", Function::new(context.clone(), write)?)?;
    exports.set("append", Function::new(context.clone(), append)?)?;
    exports.set("setSize", Function::new(context.clone(), set_size)?)?;
    exports.set("sync", Function::new(context.clone(), sync)?)?;
    exports.set("describe", Function::new(context.clone(), describe)?)?;
    exports.set("describeOpen", Function::new(context.clone(), describe_open)?)?;
    exports.set("setTimes", Function::new(context.clone(), set_times)?)?;
    exports.set("list", Function::new(context.clone(), list)?)?;
    exports.set("makeFolder", Function::new(context.clone(), make_folder)?)?;
    exports.set("removeFolder", Function::new(context.clone(), remove_folder)?)?;
    exports.set("removeFile", Function::new(context.clone(), remove_file)?)?;
    exports.set("rename", Function::new(context.clone(), rename)?)?;
    exports.set("readLink", Function::new(context.clone(), read_link)?)
}

/// Each granted folder's path, whether it may be written, and its handle.
fn grants(context: Ctx<'_>) -> Result<Vec<List<(String, bool, usize)>>> {
    copying::require_call(&context)?;
    let mut grants = Vec::new();
    for (descriptor, path) in preopens::get_directories() {
        let flags = descriptor.get_flags().unwrap_or(DescriptorFlags::empty());
        grants.push(List((path, flags.contains(DescriptorFlags::MUTATE_DIRECTORY), keep(descriptor))));
    }
    Ok(grants)
}

fn open(context: Ctx<'_>, folder: usize, path: String, flags: u32) -> Result<usize> {
    let mut how = OpenFlags::empty();
    how.set(OpenFlags::CREATE, flags & CREATE != 0);
    how.set(OpenFlags::EXCLUSIVE, flags & EXCLUSIVE != 0);
    how.set(OpenFlags::TRUNCATE, flags & TRUNCATE != 0);
    how.set(OpenFlags::DIRECTORY, flags & FOLDER_ONLY != 0);
    let mut access = DescriptorFlags::empty();
    access.set(DescriptorFlags::READ, flags & WRITE_ONLY == 0);
    access.set(DescriptorFlags::WRITE, flags & (WRITE_ONLY | READ_AND_WRITE) != 0);
    let follow = following(flags & NO_FOLLOW == 0);
    with(&context, folder, |folder| folder.open_at(follow, &path, how, access).map(keep))
}

fn close(handle: usize) {
    HANDLES.with_borrow_mut(|handles| {
        if let Some(slot) = handles.get_mut(handle) {
            *slot = None;
        }
    });
}

/// Fills `target` from `position`, or as much of it as the file has, and returns how many bytes that was.
fn read<'js>(context: Ctx<'js>, file: usize, target: TypedArray<'js, u8>, position: u64) -> Result<usize> {
    let Some(mut target) = target.as_raw() else { return Ok(0) };
    // SAFETY: No JavaScript runs, and so nothing else reads, detaches or resizes the array, while it is filled.
    let target = unsafe { target.as_mut() };
    with(&context, file, |file| {
        let mut filled = 0;
        while filled < target.len() {
            let (chunk, is_at_end) = file.read((target.len() - filled) as u64, position + filled as u64)?;
            target[filled..filled + chunk.len()].copy_from_slice(&chunk);
            filled += chunk.len();
            if is_at_end || chunk.is_empty() {
                break;
            }
        }
        Ok(filled)
    })
}

fn write<'js>(context: Ctx<'js>, file: usize, data: Value<'js>, position: u64) -> Result<()> {
    with_bytes(&data, |bytes| with(&context, file, |file| write_all(file, bytes, position)))?
}

fn write_all(file: &Descriptor, bytes: &[u8], position: u64) -> Outcome<()> {
    let mut written = 0;
    while written < bytes.len() {
        let end = bytes.len().min(written + MAX_WRITE_BYTES);
        match file.write(&bytes[written..end], position + written as u64)? {
            0 => return Err(ErrorCode::Io),
            count => written += count as usize,
        }
    }
    Ok(())
}

fn append<'js>(context: Ctx<'js>, file: usize, data: Value<'js>) -> Result<()> {
    with_bytes(&data, |bytes| with(&context, file, |file| append_all(file, bytes)))?
}

fn append_all(file: &Descriptor, bytes: &[u8]) -> Outcome<()> {
    let stream = file.append_via_stream()?;
    for chunk in bytes.chunks(MAX_APPEND_BYTES) {
        stream.blocking_write_and_flush(chunk).map_err(|error| match error {
            StreamError::LastOperationFailed(cause) => filesystem_error_code(&cause).unwrap_or(ErrorCode::Io),
            StreamError::Closed => ErrorCode::Io,
        })?;
    }
    Ok(())
}

fn set_size(context: Ctx<'_>, file: usize, size: u64) -> Result<()> {
    with(&context, file, |file| file.set_size(size))
}

fn sync(context: Ctx<'_>, file: usize) -> Result<()> {
    with(&context, file, Descriptor::sync)
}

fn describe<'js>(context: Ctx<'js>, folder: usize, path: String, follow: bool) -> Result<Object<'js>> {
    let (stat, hash) = with(&context, folder, |folder| {
        Ok((folder.stat_at(following(follow), &path)?, folder.metadata_hash_at(following(follow), &path)?))
    })?;
    facts(context, stat, hash)
}

fn describe_open(context: Ctx<'_>, file: usize) -> Result<Object<'_>> {
    let (stat, hash) = with(&context, file, |file| Ok((file.stat()?, file.metadata_hash()?)))?;
    facts(context, stat, hash)
}

/// Makes the `Facts` of `layer/fs/volume.ts`.
fn facts(context: Ctx<'_>, stat: DescriptorStat, hash: MetadataHashValue) -> Result<Object<'_>> {
    let facts = Object::new(context)?;
    facts.set("kind", name_of_kind(stat.type_))?;
    facts.set("size", stat.size as f64)?;
    facts.set("links", stat.link_count as f64)?;
    // A number in JavaScript has 53 bits.
    facts.set("identity", (hash.lower >> 11) as f64)?;
    facts.set("accessed", milliseconds(stat.data_access_timestamp))?;
    facts.set("modified", milliseconds(stat.data_modification_timestamp))?;
    facts.set("changed", milliseconds(stat.status_change_timestamp))?;
    Ok(facts)
}

fn set_times(context: Ctx<'_>, folder: usize, path: String, follow: bool, accessed: f64, modified: f64) -> Result<()> {
    with(&context, folder, |folder| {
        folder.set_times_at(following(follow), &path, timestamp(accessed), timestamp(modified))
    })
}

/// The name and kind of each entry of a folder.
fn list(context: Ctx<'_>, folder: usize, path: String) -> Result<Vec<List<(String, &'static str)>>> {
    with(&context, folder, |folder| {
        let opened = folder.open_at(PathFlags::SYMLINK_FOLLOW, &path, OpenFlags::DIRECTORY, DescriptorFlags::READ)?;
        let stream = opened.read_directory()?;
        let mut entries = Vec::new();
        while let Some(entry) = stream.read_directory_entry()? {
            entries.push(List((entry.name, name_of_kind(entry.type_))));
        }
        Ok(entries)
    })
}

fn make_folder(context: Ctx<'_>, folder: usize, path: String) -> Result<()> {
    with(&context, folder, |folder| folder.create_directory_at(&path))
}

fn remove_folder(context: Ctx<'_>, folder: usize, path: String) -> Result<()> {
    with(&context, folder, |folder| folder.remove_directory_at(&path))
}

fn remove_file(context: Ctx<'_>, folder: usize, path: String) -> Result<()> {
    with(&context, folder, |folder| folder.unlink_file_at(&path))
}

fn rename(context: Ctx<'_>, folder: usize, path: String, new_folder: usize, new_path: String) -> Result<()> {
    with(&context, folder, |folder| folder.rename_at(&path, &*descriptor(new_folder)?, &new_path))
}

fn read_link(context: Ctx<'_>, folder: usize, path: String) -> Result<String> {
    with(&context, folder, |folder| folder.readlink_at(&path))
}

fn keep(descriptor: Descriptor) -> usize {
    HANDLES.with_borrow_mut(|handles| {
        let handle = handles.iter().position(Option::is_none).unwrap_or(handles.len());
        if handle == handles.len() {
            handles.push(None);
        }
        handles[handle] = Some(Rc::new(descriptor));
        handle
    })
}

type Outcome<T> = std::result::Result<T, ErrorCode>;

fn descriptor(handle: usize) -> Outcome<Rc<Descriptor>> {
    HANDLES.with_borrow(|handles| handles.get(handle).cloned().flatten()).ok_or(ErrorCode::BadDescriptor)
}

/// Runs an operation on what a handle stands for, and throws its failure.
fn with<T>(context: &Ctx<'_>, handle: usize, operation: impl FnOnce(&Descriptor) -> Outcome<T>) -> Result<T> {
    descriptor(handle).and_then(|descriptor| operation(&descriptor)).map_err(|code| throw(context, code))
}

fn throw(context: &Ctx<'_>, code: ErrorCode) -> Error {
    let failure = Object::new(context.clone()).and_then(|failure| {
        failure.set("failure", name_of_error(code))?;
        Ok(failure)
    });
    match failure {
        Ok(failure) => context.throw(failure.into_value()),
        Err(error) => error,
    }
}

fn following(follow: bool) -> PathFlags {
    if follow { PathFlags::SYMLINK_FOLLOW } else { PathFlags::empty() }
}

fn milliseconds(time: Option<Datetime>) -> f64 {
    time.map_or(0.0, |time| time.seconds as f64 * 1e3 + f64::from(time.nanoseconds) / 1e6)
}

fn timestamp(milliseconds: f64) -> NewTimestamp {
    let microseconds = (milliseconds * 1e3).round() as u64;
    let nanoseconds = (microseconds % 1_000_000) as u32 * 1000;
    NewTimestamp::Timestamp(Datetime { seconds: microseconds / 1_000_000, nanoseconds })
}

fn name_of_kind(kind: DescriptorType) -> &'static str {
    match kind {
        DescriptorType::RegularFile => "file",
        DescriptorType::Directory => "folder",
        DescriptorType::SymbolicLink => "link",
        DescriptorType::CharacterDevice => "device",
        DescriptorType::BlockDevice => "disk",
        DescriptorType::Socket => "socket",
        DescriptorType::Fifo | DescriptorType::Unknown => "pipe",
    }
}

fn name_of_error(code: ErrorCode) -> &'static str {
    match code {
        ErrorCode::Access => "EACCES",
        ErrorCode::BadDescriptor => "EBADF",
        ErrorCode::Busy | ErrorCode::TextFileBusy => "EBUSY",
        ErrorCode::CrossDevice => "EXDEV",
        ErrorCode::Exist => "EEXIST",
        ErrorCode::FileTooLarge | ErrorCode::Overflow => "EFBIG",
        ErrorCode::IllegalByteSequence => "EILSEQ",
        ErrorCode::InsufficientMemory => "ENOMEM",
        ErrorCode::InsufficientSpace | ErrorCode::Quota => "ENOSPC",
        ErrorCode::Invalid => "EINVAL",
        ErrorCode::IsDirectory => "EISDIR",
        ErrorCode::Loop => "ELOOP",
        ErrorCode::NameTooLong => "ENAMETOOLONG",
        ErrorCode::NoEntry => "ENOENT",
        ErrorCode::NotDirectory => "ENOTDIR",
        ErrorCode::NotEmpty => "ENOTEMPTY",
        ErrorCode::NotPermitted => "EPERM",
        ErrorCode::ReadOnly => "EROFS",
        ErrorCode::Unsupported => "ENOTSUP",
        _ => "EIO",
    }
}
