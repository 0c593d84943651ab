//! Tests of how a tenant's changes to its folders are counted.

use super::ledger::{DiskError, DiskTerms, EntryKind, Ledger};
use super::measure::{BLOCK, measure_folder};
use super::open_files::OpenFiles;
use super::template::Template;
use cap_primitives::fs::Metadata;
use std::fs::File;
use std::sync::Arc;
use tempfile::TempDir;

struct Folder {
    root: TempDir,
    open_files: Arc<OpenFiles>,
    ledger: Ledger,
}

impl Folder {
    fn with_room_for(blocks: u64) -> Self {
        let root = TempDir::new().unwrap();
        let terms = DiskTerms {
            limit: blocks * BLOCK,
            folders: vec![Template::new(root.path().into()).unwrap()],
            shared: Vec::new(),
        };
        let open_files = Arc::new(OpenFiles::default());
        Self { ledger: Ledger::new("a".into(), Arc::new(terms), open_files.clone()), root, open_files }
    }

    fn create(&mut self, name: &str, kind: EntryKind) -> Result<Arc<File>, DiskError> {
        self.ledger.admit_entry(&File::open(self.root.path())?, kind)?;
        let file = Arc::new(File::create_new(self.root.path().join(name))?);
        self.ledger.count_entry();
        self.open_files.add(&file)?;
        Ok(file)
    }

    fn remove(&mut self, name: &str) {
        let path = self.root.path().join(name);
        let before = Metadata::from_just_metadata(path.metadata().unwrap());
        std::fs::remove_file(path).unwrap();
        self.ledger.count_removal(&before);
    }
}

fn is_over_quota<T>(outcome: Result<T, DiskError>) -> bool {
    matches!(outcome, Err(DiskError::OverQuota(_)))
}

#[test]
fn the_count_follows_each_change_and_agrees_with_a_walk() {
    let mut folder = Folder::with_room_for(100);
    let file = folder.create("f", EntryKind::Lasting).unwrap();
    folder.ledger.write(&file, None, &[1; 5000], None).unwrap();
    folder.ledger.write(&file, Some(0), &[2; 5000], None).unwrap();
    assert_eq!(folder.ledger.used(), 2 * BLOCK);
    folder.ledger.write(&file, Some(9 * BLOCK), &[3], None).unwrap();
    assert_eq!(folder.ledger.used(), 10 * BLOCK);
    folder.ledger.set_size(&file, 3 * BLOCK, None).unwrap();
    assert_eq!(folder.ledger.used(), 3 * BLOCK);
    assert_eq!(measure_folder(folder.root.path()).unwrap().charged, 3 * BLOCK);
    drop(file);
    folder.remove("f");
    assert_eq!(folder.ledger.used(), 0);
}

#[test]
fn the_quota_can_be_filled_exactly_and_a_refusal_changes_nothing() {
    let mut folder = Folder::with_room_for(2);
    let file = folder.create("f", EntryKind::Lasting).unwrap();
    folder.ledger.write(&file, None, &[1; 8192], None).unwrap();
    assert!(is_over_quota(folder.ledger.write(&file, Some(8191), &[2, 2], None)));
    assert!(is_over_quota(folder.ledger.write(&file, Some(u64::MAX), &[2], None)));
    assert!(is_over_quota(folder.ledger.set_size(&file, u64::MAX, None)));
    assert!(is_over_quota(folder.create("g", EntryKind::Lasting)));
    assert_eq!(std::fs::read(folder.root.path().join("f")).unwrap(), [1; 8192]);
}

#[cfg(unix)]
#[test]
fn a_deleted_file_counts_until_it_is_closed() {
    let mut folder = Folder::with_room_for(3);
    let file = folder.create("f", EntryKind::Lasting).unwrap();
    folder.remove("f");
    folder.ledger.set_size(&file, 3 * BLOCK, None).unwrap();
    assert!(is_over_quota(folder.create("g", EntryKind::Lasting)));
    drop(file);
    folder.create("g", EntryKind::Lasting).unwrap();
    assert_eq!(folder.ledger.used(), BLOCK);
}

#[test]
fn only_a_few_scratch_files_go_past_the_quota() {
    let mut folder = Folder::with_room_for(0);
    let made = (0..100).take_while(|number| folder.create(&number.to_string(), EntryKind::Scratch).is_ok()).count();
    assert_eq!(made, 16);
    folder.remove("0");
    let file = folder.create("again", EntryKind::Scratch).unwrap();
    folder.ledger.write(&file, None, &[1; 4096], None).unwrap();
    assert!(is_over_quota(folder.ledger.write(&file, None, &[1], None)));
}

#[test]
fn contents_are_not_restored_into_space_that_has_been_taken_since() {
    let mut folder = Folder::with_room_for(3);
    let emptied = folder.create("f", EntryKind::Lasting).unwrap();
    let other = folder.create("g", EntryKind::Lasting).unwrap();
    folder.ledger.set_size(&other, 2 * BLOCK, None).unwrap();
    assert!(is_over_quota(folder.ledger.restore(&emptied, &[1; 8192], 3 * BLOCK)));
    folder.ledger.restore(&emptied, &[1; 8192], 4 * BLOCK).unwrap();
    assert_eq!(folder.ledger.used(), 4 * BLOCK);
}

#[test]
fn drafts_that_are_kept_cannot_make_a_full_tenant_grow_again_and_again() {
    let mut folder = Folder::with_room_for(10);
    let original = folder.create("f", EntryKind::Lasting).unwrap();
    folder.ledger.set_size(&original, 10 * BLOCK, None).unwrap();
    let write_draft = |folder: &mut Folder, name: &str, blocks: u64| {
        let replacement = folder.ledger.replacement_by_draft(10 * BLOCK);
        let draft = folder.create(name, EntryKind::Scratch)?;
        folder.ledger.set_size(&draft, blocks * BLOCK, Some(replacement))
    };
    assert!(is_over_quota(write_draft(&mut folder, "longer", 11)));
    folder.remove("longer");
    write_draft(&mut folder, "first", 10).unwrap();
    assert!(is_over_quota(write_draft(&mut folder, "second", 2)));
    folder.remove("second");
    folder.remove("first");
    write_draft(&mut folder, "third", 10).unwrap();
    assert_eq!(folder.ledger.used(), 20 * BLOCK);
}
