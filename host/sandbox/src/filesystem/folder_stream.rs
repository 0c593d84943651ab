//! Lists a folder for a guest. Everything here blocks.
//!
//! Wasmtime's own stream asks the system about each entry, holds all of them in the host's memory, and fails at a name
//! that is not UTF-8, which guests take for the end of the folder.

use crate::counted_handles::Handle;
use crate::instance::{Instance, State};
use cap_primitives::fs::{self as beneath, FileType, ReadDir};
use std::io;
use wasmtime::component::{LinkerInstance, Resource, ResourceType};
use wasmtime_wasi::p2::bindings::filesystem::types::{DescriptorType, DirectoryEntry, ErrorCode};

pub(super) struct FolderStream(ReadDir);

pub(super) fn link(types: &mut LinkerInstance<State>) -> wasmtime::Result<()> {
    types.resource("directory-entry-stream", ResourceType::host::<FolderStream>(), |mut store, number| {
        store.data_mut().table.delete(Resource::<FolderStream>::new_own(number))?;
        Ok(())
    })?;
    types.func_wrap("[method]descriptor.read-directory", |mut store, (folder,): (Handle,)| {
        let instance = store.data_mut();
        if let Err(code) = instance.check_room_to_open(&folder) {
            return Ok((Err(code),));
        }
        let entries = instance.dir(&folder)?.and_then(|folder| Ok(beneath::read_base_dir(&folder.dir)?));
        match entries {
            Ok(entries) => Ok((Ok(instance.table.push(FolderStream(entries))?),)),
            Err(code) => Ok((Err(code),)),
        }
    })?;
    types.func_wrap(
        "[method]directory-entry-stream.read-directory-entry",
        |mut store, (stream,): (Resource<FolderStream>,)| {
            let Instance { table, call, .. } = &mut **store.data_mut();
            let FolderStream(entries) = table.get_mut(&stream)?;
            let entry = next_entry(entries, |name| call.unlisted_names.lock().add(name));
            Ok((entry.map_err(ErrorCode::from),))
        },
    )
}

fn next_entry(entries: &mut ReadDir, pass_over: impl Fn(&std::ffi::OsStr)) -> io::Result<Option<DirectoryEntry>> {
    for entry in entries {
        let entry = entry?;
        let name = match entry.file_name().into_string() {
            Ok(name) => name,
            Err(name) => {
                pass_over(&name);
                continue;
            }
        };
        let mut kind = entry.file_type()?;
        // Some file systems keep no kinds in their folders.
        if kind == FileType::unknown()
            && let Ok(metadata) = entry.metadata()
        {
            kind = metadata.file_type();
        }
        return Ok(Some(DirectoryEntry { type_: descriptor_type(kind), name }));
    }
    Ok(None)
}

fn descriptor_type(kind: FileType) -> DescriptorType {
    if kind.is_dir() {
        DescriptorType::Directory
    } else if kind.is_symlink() {
        DescriptorType::SymbolicLink
    } else if kind.is_file() {
        DescriptorType::RegularFile
    } else {
        DescriptorType::Unknown
    }
}
