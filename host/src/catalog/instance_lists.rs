//! The lists of one user's instance of a stateful plugin, from when it says that they have changed until it ends.

use super::lister::Lister;
use super::load_log;
use super::loaded::LoadedPlugin;
use super::raw_listing::RawListing;
use crate::tenant::{Changes, Tenant};
use parking_lot::Mutex;
use std::sync::{Arc, Weak};
use toolbay_sandbox::{Returned, Subject};

/// The instance's slot holds it, and drops it when the instance ends.
pub(super) struct InstanceLists {
    /// The digest of the code that listed.
    digest: String,
    raw: RawListing,
    /// What `checked` gave last, with the plugin that it was made from. A reload replaces that.
    last_checked: Mutex<Option<(Weak<LoadedPlugin>, Arc<LoadedPlugin>)>>,
    end_notice: Arc<EndNotice>,
}

/// Dropping it tells the user that the common lists apply again. Each listing of an instance hands it on to the next.
struct EndNotice {
    tenant: Weak<Tenant>,
    subject: Option<Subject>,
    /// Every list that the instance has changed.
    lists: Mutex<Changes>,
}

impl InstanceLists {
    pub fn of(lister: &Lister, subject: Option<&Subject>) -> Option<Arc<Self>> {
        lister.tenant.instances.slot(&lister.name, subject)?.companion()
    }

    /// Takes what the user's instance has just listed, and tells that user. The error is the plugin's own.
    pub fn replace(
        lister: &Lister,
        subject: Option<&Subject>,
        digest: &str,
        listed: Returned,
        changed_lists: Changes,
    ) -> Result<(), String> {
        if let Some(lists) = Self::replace_quietly(lister, subject, digest, listed)? {
            lists.announce(lister, changed_lists);
        }
        Ok(())
    }

    /// Like `replace`, but nobody is told yet.
    pub fn replace_quietly(
        lister: &Lister,
        subject: Option<&Subject>,
        digest: &str,
        listed: Returned,
    ) -> Result<Option<Arc<Self>>, String> {
        let tenant = &lister.tenant;
        let Some(slot) = tenant.instances.slot(&lister.name, subject) else { return Ok(None) };
        let mut raw = RawListing::default();
        raw.add(listed.output)?;
        let end_notice = match slot.companion::<Self>() {
            Some(earlier) => earlier.end_notice.clone(),
            None => Arc::new(EndNotice {
                tenant: Arc::downgrade(tenant),
                subject: subject.cloned(),
                lists: Mutex::default(),
            }),
        };
        let last_checked = Mutex::default();
        let lists = Arc::new(Self { digest: digest.to_owned(), raw, last_checked, end_notice });
        slot.set_companion(lists.clone());
        Ok(Some(lists))
    }

    /// Tells the user now, and again when the instance ends.
    pub fn announce(&self, lister: &Lister, changed_lists: Changes) {
        self.end_notice.lists.lock().merge(changed_lists.clone());
        announce(&lister.tenant, changed_lists, self.end_notice.subject.as_ref());
    }

    /// `common` with these lists in place of its own, as far as its pin and the settings let them through.
    pub async fn checked(&self, lister: &Lister, common: Arc<LoadedPlugin>) -> Arc<LoadedPlugin> {
        let code = &common.binding.code;
        if code.digest != self.digest {
            return common;
        }
        if let Some((made_from, checked)) = &*self.last_checked.lock()
            && made_from.as_ptr() == Arc::as_ptr(&common)
        {
            return checked.clone();
        }
        let listing = lister.check(self.raw.clone(), common.pin.clone(), &code.summary(), Some(code)).await;
        let binding = common.binding.clone();
        let checked = Arc::new(LoadedPlugin { binding, listing, pin: common.pin.clone(), is_personal: true });
        load_log::left_out(lister, &checked.listing, checked.listing.problems.iter());
        *self.last_checked.lock() = Some((Arc::downgrade(&common), checked.clone()));
        checked
    }
}

fn announce(tenant: &Tenant, lists: Changes, subject: Option<&Subject>) {
    tenant.note_lists_changed();
    tenant.notices.announce(lists, subject);
}

impl Drop for EndNotice {
    fn drop(&mut self) {
        if let Some(tenant) = self.tenant.upgrade() {
            announce(&tenant, std::mem::take(self.lists.get_mut()), self.subject.as_ref());
        }
    }
}
