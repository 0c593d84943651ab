//! Keeps a body as a file, if the plugin has a folder to write in.

use crate::advice::how_to_grant;
use percent_encoding::percent_decode_str;
use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use toolbay_sdk::folders;
use toolbay_sdk::http::Response;

/// Other programs act on files of certain names, so what a server has named is kept apart from the user's own files.
const SUBFOLDER: &str = "downloads";
const MAX_NAME_BYTES: usize = 120;
/// The endings of files that hold only data. Test runners and build tools run the code that they find in any folder, so
/// a name with another ending gets [`SAFE_ENDING`] after it.
const DATA_ENDINGS: &str = "7z avif bin bmp bz2 csv diff docx epub flac gif gz heic ics jpeg jpg json jsonl log m4a md \
    mov mp3 mp4 ndjson odp ods odt ogg parquet patch pdf png pptx tar tgz tif tiff tsv txt wav webm webp xlsx xml xz \
    yaml yml zip zst";
const SAFE_ENDING: &str = "download";

pub fn can_save() -> bool {
    folders::granted().iter().any(|folder| folder.writable)
}

pub fn how_to_grant_a_folder() -> String {
    how_to_grant(&["--write", "DIR"])
}

/// Gives the path, or a sentence that says what failed. It is `None` if no folder is writable.
pub fn save(response: &Response) -> Option<Result<PathBuf, String>> {
    let folder = folders::granted().into_iter().find(|folder| folder.writable)?.path.join(SUBFOLDER);
    let written = write_new(&folder, &file_name(response), &response.body);
    Some(written.map_err(|error| format!("It could not be saved in {}: {error}.", folder.display())))
}

/// The name follows the first number that is free. So no file is replaced, and none is hidden or has a name that other
/// programs look for, such as `package.json` or `AGENTS.md`.
fn write_new(folder: &Path, name: &str, bytes: &[u8]) -> std::io::Result<PathBuf> {
    if !folder.is_dir() {
        std::fs::create_dir(folder).or_else(|error| if folder.is_dir() { Ok(()) } else { Err(error) })?;
    }
    let mut number = 1;
    let (path, mut file) = loop {
        let path = folder.join(format!("{number}-{name}"));
        match File::create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            other => break (path, other?),
        }
    };
    if let Err(error) = file.write_all(bytes) {
        // A part of the file would be taken for the whole.
        let _ = std::fs::remove_file(&path);
        return Err(error);
    }
    Ok(path)
}

fn file_name(response: &Response) -> String {
    let in_url = response.url.path().rsplit('/').next().unwrap_or_default();
    let suggested = response.header("content-disposition").and_then(name_in_disposition).unwrap_or(in_url);
    let decoded = percent_decode_str(suggested).decode_utf8_lossy();
    let last_part = decoded.rsplit(['/', '\\']).next().unwrap_or_default();
    let plain = last_part.replace(|character: char| !character.is_alphanumeric() && !"._-".contains(character), "_");
    let end = &plain[plain.ceil_char_boundary(plain.len().saturating_sub(MAX_NAME_BYTES))..];
    let name = end.trim_matches(['.', '-']);
    match name.rsplit_once('.') {
        None if name.is_empty() => "answer".into(),
        Some((_, ending)) if !is_data_ending(ending) => format!("{name}.{SAFE_ENDING}"),
        _ => name.into(),
    }
}

fn is_data_ending(ending: &str) -> bool {
    DATA_ENDINGS.split_whitespace().any(|known| known.eq_ignore_ascii_case(ending))
}

fn name_in_disposition(header: &str) -> Option<&str> {
    if let Some((_, encoded)) = header.split_once("filename*=") {
        return encoded.split(';').next()?.rsplit('\'').next();
    }
    let (_, value) = header.split_once("filename=")?;
    match value.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => value.split(';').next(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_can_name_only_a_plain_file() {
        let cases = [
            ("attachment; filename=\"a; b.zip\"; size=1", "a__b.zip"),
            ("attachment; filename=x; filename*=UTF-8''caf%C3%A9.pdf", "café.pdf"),
            ("attachment; filename=..%2F..%2F.bashrc", "bashrc"),
            ("attachment; filename=..", "answer"),
            ("attachment; filename=a.test.js", "a.test.js.download"),
            ("inline", "report.bin"),
        ];
        for (header, name) in cases {
            let headers = vec![("content-disposition".into(), header.into())];
            let url = "https://api.example/files/report.bin?a=b".parse().unwrap();
            assert_eq!(file_name(&Response { url, status: 200, headers, body: Vec::new() }), name);
        }
    }
}
