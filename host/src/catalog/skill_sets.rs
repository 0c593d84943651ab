//! Keeps each plugin file's skills, so that they are hashed and checked once for all tenants.

use crate::skills::SkillSet;
use parking_lot::Mutex;
use std::sync::{Arc, OnceLock, Weak};
use toolbay_sandbox::Code;

#[derive(Default)]
pub(super) struct SkillSets(Mutex<Vec<KeptSet>>);

struct KeptSet {
    code: Weak<Code>,
    set: Arc<OnceLock<Arc<SkillSet>>>,
}

impl SkillSets {
    /// It blocks while the file is read.
    pub fn of(&self, code: &Arc<Code>) -> Arc<SkillSet> {
        self.cell_of(code).get_or_init(|| Arc::new(SkillSet::of_code(code))).clone()
    }

    fn cell_of(&self, code: &Arc<Code>) -> Arc<OnceLock<Arc<SkillSet>>> {
        let mut all = self.0.lock();
        all.retain(|kept| kept.code.strong_count() > 0);
        if let Some(kept) = all.iter().find(|kept| kept.code.as_ptr() == Arc::as_ptr(code)) {
            return kept.set.clone();
        }
        let set = Arc::new(OnceLock::new());
        all.push(KeptSet { code: Arc::downgrade(code), set: set.clone() });
        set
    }
}
