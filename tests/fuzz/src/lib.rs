//! Each target takes any bytes, and panics where a parser breaks one of its promises.

mod grants;
mod protocol;
mod values;

pub type Target = fn(&[u8]);

pub const TARGETS: [(&str, Target); 4] = [
    ("framing", protocol::framing),
    ("messages", protocol::messages),
    ("values", values::check),
    ("grants", grants::check),
];

/// `inputs` has the seeds, and each input that once found a fault.
#[test]
fn the_kept_inputs_pass() {
    for (name, target) in TARGETS {
        let folder = std::path::Path::new("inputs").join(name);
        let files: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
        assert!(!files.is_empty());
        for file in files {
            println!("{file:?}");
            target(&std::fs::read(file).unwrap());
        }
    }
}
