//! Opens a call's granted folders.

use super::entries::BLOCKS_IN_PLACE;
use crate::call_context::CallContext;
use crate::counted_handles::Preopen;
use crate::folders::{Folder, is_same_file};
use wasmtime_wasi::filesystem::Dir;
use wasmtime_wasi::{FsPerms, OpenMode};

/// Unless `may_write`, a folder that is granted for writing is opened for reading only.
pub(super) fn open_granted(call: &CallContext, may_write: bool) -> Vec<Preopen> {
    let terms = &call.terms;
    let mut preopens: Vec<Preopen> = Vec::new();
    for folder in &terms.grants.folders {
        if folder.path.is_per_subject() {
            call.use_subject();
        }
        let alias = match call.path_owner.alias_in(&folder.path) {
            Ok(alias) => alias,
            // The database words its refusals for a tenant's user, so only the path is kept from them.
            Err(cause) => {
                let summary = format!("{} cannot use one of its folders: {cause}", terms.plugin);
                call.refuse_in_private(describe_refusal(call, folder, &cause), &summary);
                continue;
            }
        };
        let (file, paths) = match terms.guard.open(folder, &terms.share.tenant, alias) {
            Ok(opened) => opened,
            Err(error) => {
                let summary = format!("{} cannot use one of its folders", terms.plugin);
                call.refuse_in_private(describe_refusal(call, folder, &format!("{error:#}")), &summary);
                continue;
            }
        };
        let dir = if folder.write && may_write {
            Dir::new(file, FsPerms::ReadWrite, OpenMode::all(), BLOCKS_IN_PLACE)
        } else {
            Dir::new(file, FsPerms::ReadOnly, OpenMode::READ, BLOCKS_IN_PLACE)
        };
        // People name a symlinked folder by either path.
        let own_paths = || paths.iter().map(|path| path.to_string_lossy().into_owned()).collect();
        for at in folder.at.clone().map_or_else(own_paths, |at| vec![at]) {
            let preopen = Preopen { dir: dir.clone(), at, quota: terms.share.disk_quota(&folder.path) };
            match preopens.iter_mut().find(|other| other.at == preopen.at) {
                Some(same) if folder.write => *same = preopen,
                Some(_) => {}
                None => preopens.push(preopen),
            }
        }
    }
    preopens
}

/// Whether a new instance would get these same folders. One may since have been made, replaced or protected.
pub(crate) fn are_still_granted(opened: &[Preopen], call: &CallContext) -> bool {
    let granted = open_granted(call, true);
    let is_same = |(old, new): (&Preopen, &Preopen)| {
        old.at == new.at && old.dir.perms == new.dir.perms && is_same_file(&old.dir.dir, &new.dir.dir)
    };
    opened.len() == granted.len() && opened.iter().zip(&granted).all(is_same)
}

fn describe_refusal(call: &CallContext, folder: &Folder, cause: &str) -> String {
    format!("{} cannot use its folder {:?}: {cause}", call.terms.plugin, folder.path.as_path())
}
