use super::*;
use serde_json::{Value, json};

const GOOD: &[u8] = b"---\nname: good\ndescription: Does it.\n---\nText\n";

/// A path and its contents.
type File<'a> = (&'a str, &'a [u8]);

/// It writes the names itself, since the tar crate would refuse the bad ones.
fn archive(files: &[File]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (path, contents) in files {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.set_size(contents.len() as u64);
        header.set_cksum();
        builder.append(&header, *contents).unwrap();
    }
    builder.into_inner().unwrap()
}

fn with_front_matter(yaml: &str) -> SkillSet {
    SkillSet::read(&archive(&[("a/SKILL.md", format!("---\n{yaml}\n---\n").as_bytes())])).unwrap()
}

#[test]
fn front_matter_is_read_as_yaml_1_2() {
    let yaml =
        "name: a\ndescription: >\n  Two\n  lines\nmetadata: {on: yes, n: 2, q: '2', t: true}\nempty:\nlist:\n- x # y";
    let metadata = json!({"on": "yes", "n": 2, "q": "2", "t": true});
    let expected =
        json!({"name": "a", "description": "Two lines\n", "metadata": metadata, "empty": null, "list": ["x"]});
    assert_eq!(Value::from(with_front_matter(yaml).skills["a"].front_matter.clone()), expected);

    let saved_on_windows = "\u{feff}---\r\nname: a\r\ndescription: |-\r\n  b\r\n  ---\r\n---\r\n";
    assert_eq!(front_matter::read(saved_on_windows).unwrap()["description"], "b\n---");
}

#[test]
fn bad_front_matter_is_refused_with_its_reason() {
    let with = |line: &str| format!("name: a\ndescription: b\n{line}");
    for (yaml, reason) in [
        ("name: b\ndescription: b".into(), "`name` must be \"a\""),
        ("name: a".into(), "`description` must be text"),
        (format!("name: a\ndescription: {}", "é".repeat(1025)), "1 to 1024 characters"),
        ("name: a\ndescription: Use when: asked".into(), "not valid YAML at line 3"),
        ("- a".into(), "must have `name:`"),
        (with("name: a"), "at line 4, the key \"name\" for the second time"),
        (with("x: &x 1\ny: *x"), "an alias"),
        (with("x: !!binary aGk="), "a tag"),
        (with("x: 007"), "the number 007"),
        (with("1: x"), "a key that is not text"),
        (with(&format!("x: {}{}", "[".repeat(20), "]".repeat(20))), "nested more than 16"),
        (with(&format!("x: {}", "y".repeat(17_000))), "more than 16 KiB"),
        (with("compatibility: ''"), "`compatibility` must be text"),
        (with("metadata: x"), "`metadata` must have keys"),
        (with("metadata: {io.modelcontextprotocol/x: y}"), "reserved for MCP"),
    ] {
        let faults = with_front_matter(&yaml).faults;
        assert!(faults.get("a").is_some_and(|why| why.contains(reason)), "{yaml}: {faults:?}");
    }
}

#[test]
fn a_bad_skill_is_left_out_and_its_sibling_stays() {
    let large = vec![b'x'; MAX_FILE as usize + 1];
    let cases: [(&[File], &str); 12] = [
        (&[("README.md", b"")], "not a folder"),
        (&[("Bad/SKILL.md", b"")], "lower-case"),
        (&[("a--b/SKILL.md", b"")], "single hyphens"),
        (&[("a/skill.md", b"")], "no SKILL.md"),
        (&[("a/SKILL.md", b"# Title")], "must start with front matter"),
        (&[("a/SKILL.md", b"\xff\xfe-\0")], "not text in UTF-8"),
        (&[("a/../good/x", b"")], "starts with a dot"),
        (&[("a/b\\c", b"")], "a backslash"),
        (&[("a/SKILL.md", b""), ("a/Skill.md", b"")], "twice"),
        (&[("a/b", b""), ("a/B/c", b"")], "both a file and a folder"),
        (&[("a/b", &large)], "larger than 4 MiB"),
        (&[("a/SKILL.md", &large[..200_000])], "larger than 128 KiB"),
    ];
    for (files, reason) in cases {
        let set = SkillSet::read(&archive(&[files, &[("./good/SKILL.md", GOOD)]].concat())).unwrap();
        assert_eq!(Vec::from_iter(set.skills.keys()), ["good"]);
        assert_eq!(set.skills["good"].files.len(), 1);
        assert!(matches!(&set.problems()[..], [problem] if problem.contains(reason)), "{:?}", set.problems());
    }
}

#[test]
fn counts_are_limited() {
    let read = |paths: Vec<String>| {
        let files: Vec<File> = paths.iter().map(|path| (path.as_str(), &b""[..])).collect();
        SkillSet::read(&archive(&files))
    };
    assert!(read((0..513).map(|n| format!("a/{n}")).collect()).unwrap().faults["a"].contains("512 files"));
    assert!(read((0..101).map(|n| format!("{n}/a")).collect()).err().unwrap().contains("100 skills"));
    assert!(read((0..2001).map(|n| format!("a/{n}")).collect()).err().unwrap().contains("2000 files"));
}

#[test]
fn an_archive_that_is_cut_within_a_file_is_refused() {
    let whole = archive(&[("good/SKILL.md", GOOD)]);
    for length in [1, 511, 512, 520] {
        assert!(SkillSet::read(&whole[..length]).is_err(), "{length}");
    }
}

#[test]
fn a_file_is_typed_by_its_name_and_contents() {
    for (path, contents, expected) in [
        ("a.md", &b"x"[..], ("text/markdown", true)),
        ("a.ts", b"x", ("text/plain", true)),
        ("a.json", b"{}", ("application/json", true)),
        ("a.png", b"\x89PNG", ("image/png", false)),
        ("a", b"\0", ("application/octet-stream", false)),
    ] {
        let file = SkillFile::new(path, 0, contents);
        assert_eq!((file.mime_type, file.is_text), expected, "{path}");
    }
}
