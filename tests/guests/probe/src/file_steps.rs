//! Takes space in a folder in each way that WASI has. A step is words, such as `write NAME OFFSET LENGTH`.

use std::collections::HashMap;
use toolbay_sdk::Result;
use wasip2::filesystem::preopens::get_directories;
use wasip2::filesystem::types::{Descriptor, DescriptorFlags, ErrorCode, OpenFlags, PathFlags, filesystem_error_code};
use wasip2::io::streams::{OutputStream, StreamError};

/// A file stays open from the step that opens it until `close`, or else until the last step.
pub fn run(at: &str, steps: &[String]) -> Result<Vec<&'static str>> {
    let (folder, _) = get_directories().into_iter().find(|(_, path)| path == at).ok_or("not granted")?;
    let mut files = HashMap::new();
    let endings = steps.iter().map(|step| run_step(&folder, &mut files, step).err().map_or("ok", |code| code.name()));
    Ok(endings.collect())
}

fn run_step<'a>(folder: &Descriptor, files: &mut HashMap<&'a str, Descriptor>, step: &'a str) -> Result<(), ErrorCode> {
    let words: Vec<_> = step.split(' ').collect();
    let name = words[1];
    let number = |index: usize| words[index].parse::<u64>().unwrap();
    let data = |index: usize| vec![b'x'; number(index) as usize];
    let mut open = |how, access| {
        files.insert(name, folder.open_at(PathFlags::empty(), name, how, access)?);
        Ok(())
    };
    match words[0] {
        "create" => open(OpenFlags::CREATE, DescriptorFlags::WRITE),
        "truncate" => open(OpenFlags::CREATE | OpenFlags::TRUNCATE, DescriptorFlags::WRITE),
        "open" => open(OpenFlags::empty(), DescriptorFlags::READ),
        "close" => files.remove(name).map(drop).ok_or(ErrorCode::BadDescriptor),
        "write" => files[name].write(&data(3), number(2)).map(drop),
        "stream" => send(&files[name].write_via_stream(number(2))?, &data(3)),
        "append" => send(&files[name].append_via_stream()?, &data(2)),
        "set-size" => files[name].set_size(number(2)),
        "mkdir" => folder.create_directory_at(name),
        "rmdir" => folder.remove_directory_at(name),
        "unlink" => folder.unlink_file_at(name),
        "rename" => folder.rename_at(name, folder, words[2]),
        "link" => folder.link_at(PathFlags::empty(), name, folder, words[2]),
        other => panic!("there is no step {other}"),
    }
}

/// It writes without blocking, which the standard library never does.
fn send(stream: &OutputStream, mut data: &[u8]) -> Result<(), ErrorCode> {
    let code_of = |error| match error {
        StreamError::LastOperationFailed(error) => filesystem_error_code(&error).unwrap_or(ErrorCode::Io),
        StreamError::Closed => ErrorCode::Pipe,
    };
    while !data.is_empty() {
        stream.subscribe().block();
        let room = stream.check_write().map_err(code_of)? as usize;
        let (piece, rest) = data.split_at(room.min(data.len()));
        stream.write(piece).map_err(code_of)?;
        data = rest;
    }
    stream.blocking_flush().map_err(code_of)
}
