//! Opens a call's granted folders.

use crate::call_context::CallContext;
use wasmtime_wasi::filesystem::Dir;
use wasmtime_wasi::{FsPerms, OpenMode};

/// The granted folders and the paths at which the guest sees them, once it has asked.
pub(crate) type Preopens = Option<Vec<(Dir, String)>>;

pub(super) fn open_granted(call: &CallContext) -> Vec<(Dir, String)> {
    let terms = &call.terms;
    let mut preopens: Vec<(Dir, String)> = Vec::new();
    for folder in &terms.grants.folders {
        let (file, paths) = match terms.guard.open(folder, &terms.share.tenant, call.caller.subject()) {
            Ok(opened) => opened,
            Err(error) => {
                call.refuse(format!("{} cannot use its folder {:?}: {error:#}", terms.plugin, folder.path.as_path()));
                continue;
            }
        };
        let (perms, mode) =
            if folder.write { (FsPerms::ReadWrite, OpenMode::all()) } else { (FsPerms::ReadOnly, OpenMode::READ) };
        let dir = Dir::new(file, perms, mode, false);
        // People name a symlinked folder by either path.
        let own_paths = || paths.iter().map(|path| path.to_string_lossy().into_owned()).collect();
        for at in folder.at.clone().map_or_else(own_paths, |at| vec![at]) {
            match preopens.iter_mut().find(|(_, other)| *other == at) {
                Some((same, _)) if folder.write => *same = dir.clone(),
                Some(_) => {}
                None => preopens.push((dir.clone(), at)),
            }
        }
    }
    preopens
}
