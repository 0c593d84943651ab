//! The listing that a plugin goes on with when it fails to list again.

use super::listing::Listing;
use super::loaded::{LoadErrorKind, LoadedPlugin};
use crate::config::Settings;
use crate::source::Pin;
use std::sync::Arc;
use toolbay_sandbox::{Binding, Code};

/// A [`LoadedPlugin`] without its binding, so that it can outlast a reload and keep none of the old grants.
#[derive(Clone)]
pub(super) struct LastGood {
    pub code: Arc<Code>,
    pub listing: Arc<Listing>,
    pin: Option<Arc<Pin>>,
    pub is_personal: bool,
    listed_with: Arc<Settings>,
}

impl LastGood {
    pub fn of(loaded: &LoadedPlugin, settings: &Arc<Settings>) -> Self {
        Self {
            code: loaded.binding.code.clone(),
            listing: loaded.listing.clone(),
            pin: loaded.pin.clone(),
            is_personal: loaded.is_personal,
            listed_with: settings.clone(),
        }
    }

    pub fn holds_under(&self, settings: &Settings, failure: LoadErrorKind) -> bool {
        listing_still_holds(&self.listed_with, settings, failure)
    }

    pub fn with_binding(self, binding: Arc<Binding>) -> Arc<LoadedPlugin> {
        Arc::new(LoadedPlugin { binding, listing: self.listing, pin: self.pin, is_personal: self.is_personal })
    }
}

fn listing_still_holds(then: &Settings, now: &Settings, failure: LoadErrorKind) -> bool {
    let serves_the_same = then.filter == now.filter && then.prefix == now.prefix && then.dynamic == now.dynamic;
    // A plugin that fails to list after losing a grant most likely needs it, and its lists may show what it had read.
    let grants_may_be_the_cause = !now.grants.includes(&then.grants) && failure != LoadErrorKind::NoMemory;
    serves_the_same && !grants_may_be_the_cause
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Filter;
    use LoadErrorKind::{CannotList, NoMemory};
    use std::time::Duration;
    use toolbay_sandbox::{Grants, Limits};

    fn settings() -> Settings {
        Settings {
            prefix: true,
            dynamic: false,
            filter: Filter::default(),
            timeout: Duration::from_secs(1),
            task_timeout: Duration::from_secs(1),
            answer_timeout: Duration::from_secs(1),
            idle: None,
            calls: 1,
            queue: None,
            limits: Limits { memory: 1, output: 1, handles: 1, temporary: 1 },
            grants: Arc::default(),
        }
    }

    #[test]
    fn a_listing_outlasts_a_change_of_limits() {
        assert!(listing_still_holds(&settings(), &Settings { calls: 2, ..settings() }, CannotList));
    }

    #[test]
    fn a_listing_outlasts_a_new_grant_and_a_lost_one_only_if_memory_was_lacking() {
        let grants = Arc::new(Grants { env: vec![("A".into(), "1".into())], ..Grants::default() });
        let granted = Settings { grants, ..settings() };
        assert!(listing_still_holds(&settings(), &granted, CannotList));
        assert!(!listing_still_holds(&granted, &settings(), CannotList));
        assert!(listing_still_holds(&granted, &settings(), NoMemory));
    }

    #[test]
    fn a_listing_never_outlasts_a_change_of_which_tools_are_served() {
        let filter = Filter::new(Some(Vec::new()), None, None).unwrap();
        assert!(!listing_still_holds(&settings(), &Settings { filter, ..settings() }, NoMemory));
        assert!(!listing_still_holds(&Settings { dynamic: true, ..settings() }, &settings(), NoMemory));
    }
}
