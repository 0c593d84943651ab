//! Which quota each of a tenant's `write` folders counts against.
//!
//! The tenant's own folders have one together. Each shared folder has another, so that whoever fills it stops no
//! write to any other folder.

use super::guard::real_parts;
use super::ledger::DiskTerms;
use super::open_files::OpenFiles;
use super::quota::DiskQuota;
use super::template::{Part, Template};
use std::sync::Arc;

/// Only a tenant that has a `write` folder has these.
pub(crate) struct DiskQuotas {
    own: Arc<DiskQuota>,
    shared: Vec<Arc<DiskQuota>>,
    open_files: Arc<OpenFiles>,
}

impl DiskQuotas {
    pub fn new(tenant: &str, terms: &DiskTerms) -> Self {
        let open_files = Arc::new(OpenFiles::default());
        let no_folders = DiskTerms { limit: terms.limit, folders: Vec::new(), shared: Vec::new() };
        let own = Arc::new(DiskQuota::new(tenant, no_folders, open_files.clone()));
        let mut quotas = Self { own, shared: Vec::new(), open_files };
        quotas.set_terms(tenant, terms);
        quotas
    }

    pub fn set_terms(&mut self, tenant: &str, terms: &DiskTerms) {
        let mut own_folders = terms.folders.clone();
        let mut earlier_quotas = std::mem::take(&mut self.shared);
        for shared in &terms.shared {
            if !own_folders.contains(shared) {
                continue;
            }
            let folders = take_group(shared, &mut own_folders, tenant);
            let group = DiskTerms { limit: terms.limit, folders, shared: vec![shared.clone()] };
            if let Some(position) = earlier_quotas.iter().position(|quota| quota.covers(shared)) {
                let quota = earlier_quotas.swap_remove(position);
                quota.set_terms(group);
                self.shared.push(quota);
            } else {
                self.shared.push(Arc::new(DiskQuota::new(tenant, group, self.open_files.clone())));
            }
        }
        // A call that is still running may have a folder that the tenant has lost, so the old terms stay.
        if !own_folders.is_empty() {
            self.own.set_terms(DiskTerms { limit: terms.limit, folders: own_folders, shared: Vec::new() });
        }
    }

    pub fn of(&self, folder: &Template) -> Arc<DiskQuota> {
        self.shared.iter().find(|quota| quota.covers(folder)).unwrap_or(&self.own).clone()
    }
}

/// Takes `first` out of `folders`, with all that is inside or around it. A file must count against the same quota,
/// whichever grant it is reached through.
fn take_group(first: &Template, folders: &mut Vec<Template>, tenant: &str) -> Vec<Template> {
    let mut group = Vec::new();
    let mut places = vec![place_of(first, tenant)];
    while let Some(place) = places.pop() {
        for folder in folders.extract_if(.., |folder| can_meet(&place, &place_of(folder, tenant))) {
            places.push(place_of(&folder, tenant));
            group.push(folder);
        }
    }
    group
}

fn place_of(folder: &Template, tenant: &str) -> Vec<Part> {
    real_parts(&folder.for_tenant(tenant))
}

fn can_meet(one: &[Part], other: &[Part]) -> bool {
    one.iter().zip(other).all(|(one, other)| one == other || *one == Part::Subject || *other == Part::Subject)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shared_folder_has_one_quota_with_what_is_inside_it_and_with_nothing_else() {
        let paths = ["/own/{tenant}", "/more", "/x/{subject}", "/x/ann/notes", "/y"];
        let folders = paths.map(|path| Template::new(path.into()).unwrap());
        let terms = DiskTerms { limit: 1, folders: folders.to_vec(), shared: folders[3..].to_vec() };
        let quotas = DiskQuotas::new("a", &terms);
        let first_with_same_quota =
            |folder| folders.iter().position(|other| Arc::ptr_eq(&quotas.of(other), &quotas.of(folder))).unwrap();
        assert_eq!(folders.each_ref().map(first_with_same_quota), [0, 0, 2, 2, 4]);
    }
}
