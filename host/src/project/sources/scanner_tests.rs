use super::*;

/// A project in `project`, with room beside it for what it depends on.
struct Tree {
    root: tempfile::TempDir,
    scanner: Scanner,
}

impl Tree {
    fn new(language: &str, files: &[(&str, &str)]) -> Self {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("project");
        write(&folder.join("plugin.toml"), &format!("name = 'hello'\nlanguage = '{language}'"));
        for (path, text) in files {
            write(&folder.join(path), text);
        }
        let project = Project::open(&folder).unwrap();
        Self { root, scanner: Scanner::new(&project, vec![project.folder.join("out")]) }
    }

    fn changes_with(&mut self, path: &str, text: &str) -> bool {
        let before = self.scanner.scan().digest();
        write(&self.root.path().join("project").join(path), text);
        self.scanner.scan().digest() != before
    }

    #[track_caller]
    fn check(&mut self, sources: &[&str], others: &[&str]) {
        for path in others {
            assert!(!self.changes_with(path, "new"), "{path} is no source");
        }
        for path in sources {
            assert!(self.changes_with(path, "new"), "{path} is a source");
        }
    }
}

fn write(path: &Path, text: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
}

#[test]
fn only_other_bytes_are_a_change_however_soon_they_come() {
    let mut tree = Tree::new("c", &[("plugin.c", "a")]);
    assert!(!tree.changes_with("plugin.c", "a"));
    for text in ["b", "c", "a"] {
        assert!(tree.changes_with("plugin.c", text));
    }
}

#[test]
fn python_has_its_packages_its_data_and_the_files_that_it_names() {
    let files = [
        ("plugin.py", "open('config.yaml'); open('out/log.txt'); open('hello.wasm')"),
        ("pyproject.toml", "readme = 'README.md'\ndependencies = ['../lib']"),
        ("shop/__init__.py", ""),
        ("venv/pyvenv.cfg", ""),
        ("../lib/pyproject.toml", ""),
    ];
    Tree::new("python", &files).check(
        &["config.yaml", "shop/prices.csv", "shop/test_mode.py", "data/a", "skills/a/SKILL.md", "../lib/lib.py"],
        &[
            "README.md",
            "test_plugin.py",
            "tests/helper.py",
            "report.xml",
            "out/log.txt",
            "hello.wasm",
            "venv/lib/a.py",
            "shop/.prices.csv.swp",
            "shop/4913",
            "plugin.py~",
            "shop/__pycache__/a.pyc",
            "../lib/build/lib/lib.py",
            "../lib/lib.egg-info/PKG-INFO",
            "../other/other.py",
        ],
    );
}

#[test]
fn rust_follows_the_dependencies_of_its_dependencies() {
    let files = [
        ("Cargo.toml", r#"a = { path = "../a" }"#),
        ("src/lib.rs", r#"include_str!("../README.md")"#),
        ("../a/Cargo.toml", r#"b = { path = "../b" }"#),
        ("../b/Cargo.toml", r#"a = { path = "../a" }"#),
    ];
    Tree::new("rust", &files).check(
        &["README.md", "../b/src/lib.rs", "Cargo.lock", "../.cargo/config.toml"],
        &["target/a.rs", "tests/a.rs"],
    );
}

#[test]
fn typescript_follows_imports_out_of_the_project() {
    let files = [
        ("plugin.ts", r#"import "../shared/a.js"; import "./prices";"#),
        ("../shared/a.ts", r#"import "../more"; import "./b";"#),
        ("../more/index.ts", ""),
    ];
    Tree::new("typescript", &files).check(
        &["prices.json", "../more/index.ts", "../shared/b.ts", "../shared/a.ts"],
        &["plugin.test.ts", "coverage/sorter.js", "node_modules/a/a.js", "result.json", "../shared/unused.ts"],
    );
}

#[test]
fn all_that_decides_what_a_skill_has_is_a_source() {
    Tree::new("typescript", &[])
        .check(&["skills/a/example.test.ts", "skills/a/.gitignore", ".gitignore"], &["skills/a/SKILL.md~"]);
}

#[test]
fn a_file_that_is_too_large_to_read_is_still_a_source() {
    let mut tree = Tree::new("go", &[("data/towns.db", "")]);
    let file = std::fs::File::create(tree.root.path().join("project/data/towns.db")).unwrap();
    file.set_len(MAX_READ + 1).unwrap();
    let before = tree.scanner.scan().digest();
    assert_eq!(tree.scanner.scan().digest(), before);
    file.set_len(MAX_READ + 2).unwrap();
    assert_ne!(tree.scanner.scan().digest(), before);
}

#[test]
fn go_has_what_it_embeds() {
    Tree::new("go", &[("plugin.go", "//go:embed static *.sql")])
        .check(&["static/css/a.css", "schema.sql", "test_mode.go"], &["plugin_test.go", "cover.out"]);
}

#[test]
fn what_a_build_does_to_a_lock_file_is_no_edit() {
    let mut tree = Tree::new("rust", &[]);
    let before = tree.scanner.scan();
    assert!(tree.changes_with("Cargo.lock", "new"));
    let after = tree.scanner.scan();
    assert_eq!(before.with_lock_files_of(&after).digest(), after.digest());
}

#[cfg(unix)]
#[test]
fn a_link_is_followed_and_a_loop_ends() {
    let mut tree = Tree::new("python", &[("../shared/a.py", "")]);
    let project = tree.root.path().join("project");
    std::os::unix::fs::symlink("../shared", project.join("shared")).unwrap();
    std::os::unix::fs::symlink(".", project.join("again")).unwrap();
    tree.check(&["../shared/a.py"], &[]);
}
