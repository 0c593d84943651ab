//! The runtime is built only for WebAssembly, so the files that are tested here are taken in by their paths.

#![allow(dead_code, reason = "the runtime uses more of these files than the tests do")]

#[path = "../../../node-runtime/src/archive.rs"]
mod archive;
#[path = "../../../node-runtime/src/notes.rs"]
mod notes;
#[path = "../../../node-runtime/src/pack/paths.rs"]
mod paths;
#[path = "../../../node-runtime/src/pack/scan.rs"]
mod scan;

use archive::{Archive, ArchiveWriter};
use notes::Shown;
use paths::Kept;

fn archive_of(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = ArchiveWriter::new();
    for (name, bytes) in entries {
        writer.add_deflated((*name).to_owned(), bytes.to_vec()).unwrap();
    }
    writer.finish()
}

#[test]
fn an_archive_gives_back_each_entry_and_no_other() {
    let long = vec![7; 10_000];
    let entries: [(&str, &[u8]); 4] = [("b", &long), ("é", b""), ("a/x", b"short"), ("a", &long[..100])];
    let bytes = archive_of(&entries);
    let length = bytes.len();
    assert!(length < 1000, "what repeats is deflated");
    let archive = Archive::in_memory(bytes);
    assert_eq!(archive.length(), length as u64);
    for (name, contents) in entries {
        assert_eq!(archive.read(name).as_deref(), Some(contents));
        assert_eq!(archive.size(name), Some(contents.len()));
    }
    for missing in ["", "a/", "c", "ü"] {
        assert_eq!(archive.read(missing), None);
    }
}

#[test]
fn an_archive_does_not_depend_on_the_order_of_adding() {
    assert_eq!(archive_of(&[("a", b"1"), ("b", b"2")]), archive_of(&[("b", b"2"), ("a", b"1")]));
}

#[test]
fn an_empty_archive_can_be_read() {
    let archive = Archive::in_memory(archive_of(&[]));
    assert_eq!((archive.length(), archive.read("a")), (8, None));
}

#[test]
fn a_folder_has_none_of_the_names_that_sort_beside_it() {
    let names = ["a-b/x", "a.js", "a/x", "a/y/z", "a0"];
    let archive = Archive::in_memory(archive_of(&names.map(|name| (name, b"".as_slice()))));
    assert_eq!(archive.names_after("a/").collect::<Vec<_>>(), ["x", "y/z"]);
}

#[test]
fn a_file_of_a_tarball_stays_in_its_package() {
    for (entry, place) in [
        ("package/lib/a.js", Some("/p/lib/a.js")),
        ("other//./a.js", Some("/p/a.js")),
        ("package/lib\\a.js", Some("/p/lib/a.js")),
        ("/etc/passwd", Some("/p/etc/passwd")),
        ("package/../a.js", None),
        ("package/lib\\..\\..\\a.js", None),
        ("package/.", None),
        ("a.js", None),
    ] {
        assert_eq!(paths::place_of_entry("/p", entry).as_deref(), place, "{entry}");
    }
}

#[test]
fn a_server_keeps_more_of_its_own_files_than_of_a_dependency() {
    for (path, own, of_a_dependency) in [
        ("/p/a.js", Kept::Whole, Kept::Whole),
        ("/p/world.map", Kept::Whole, Kept::Whole),
        ("/p/README.md", Kept::Whole, Kept::Not),
        ("/p/a.ts", Kept::Whole, Kept::Not),
        ("/p/a.d.ts", Kept::Not, Kept::Not),
        ("/p/a.node", Kept::Empty, Kept::Empty),
    ] {
        assert_eq!((paths::how_kept(path, false), paths::how_kept(path, true)), (own, of_a_dependency), "{path}");
    }
}

#[test]
fn literal_arguments_are_found_in_any_quotes() {
    let source = "require('a'); require( \"b\"); require(`c`); require(d); require('unfinished";
    assert_eq!(scan::literal_arguments(source, "require(").collect::<Vec<_>>(), ["a", "b", "c"]);
}

#[test]
fn a_builtin_is_narrowed_only_where_every_use_is_plain() {
    for (source, words) in [
        ("import { a, b as c } from 'fs'", Some("a as b c")),
        ("import fs,{a}from\"fs\";export { b } from 'fs'; import('other')", Some("a b")),
        ("import fs from 'fs'", Some("")),
        ("import * as fs from 'fs'", None),
        ("import { a } from 'fs'; export * from 'fs'", None),
        ("import { a /* { */ } from 'fs'", None),
        ("import { a } from 'fs'; import('fs')", None),
        ("import { a } from 'fs'; import ( 'fs' )", None),
        ("import { a } from 'fs'; const name = 'fs'; import(name)", None),
        ("import { a } from 'fs'; const name = 'fs'; import('other')", Some("a")),
        ("import { a } from 'fs'; require('fs'); import(name)", Some("a")),
        ("import { a } from 'fs/promises'", None),
    ] {
        let found = scan::imported_words(source, "fs").map(|found| Vec::from_iter(found).join(" "));
        assert_eq!(found.as_deref(), words, "{source}");
    }
}

#[test]
fn a_note_of_the_start_is_shown_when_a_call_causes_it_again() {
    notes::add("again".into(), Shown::Always);
    notes::add("once".into(), Shown::Always);
    notes::show_only_on_failure();
    notes::add("again".into(), Shown::Always);
    assert_eq!(notes::take(false), ["again"]);
}

#[test]
fn notes_that_are_not_shown_leave_room_for_one_that_is() {
    for number in 0..100 {
        notes::add(format!("looked for {number}"), Shown::OnFailure);
    }
    notes::add("refused".into(), Shown::Always);
    assert_eq!(notes::take(false), ["refused"]);
}
