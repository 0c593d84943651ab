//! The versions of a plugin's file, and which of the earlier ones may be served while the newest is broken.

use super::scan::Version;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use toolbay_sandbox::Code;

/// So many of the newest versions are kept, whether or not they are known to work.
const NEWEST_KEPT: usize = 3;

type Compiled = Result<Arc<Code>, String>;

/// One version's code. It is compiled at most once, when it is first needed.
pub(super) struct CodeVersion {
    pub version: Version,
    code: Shared<BoxFuture<'static, Compiled>>,
    has_worked: AtomicBool,
}

impl CodeVersion {
    pub fn new(version: Version, code: BoxFuture<'static, Compiled>) -> Arc<Self> {
        Arc::new(Self { version, code: code.shared(), has_worked: AtomicBool::new(false) })
    }

    pub async fn code(&self) -> Compiled {
        self.code.clone().await
    }

    /// `None` until the compiler has finished.
    pub fn code_if_ready(&self) -> Option<&Compiled> {
        self.code.peek()
    }

    pub fn is(&self, code: &Arc<Code>) -> bool {
        matches!(self.code_if_ready(), Some(Ok(own)) if Arc::ptr_eq(own, code))
    }

    /// Notes that it has listed its tools for some tenant.
    pub fn mark_working(&self) {
        self.has_worked.store(true, Relaxed);
    }
}

/// The earlier versions that are worth keeping, newest first.
///
/// A tenant's plugin lists only when it is used, so a version may be good without having worked yet. And one that
/// works for one tenant may fail for another, whose settings differ. So the newest few are all kept, and besides them
/// the newest that has worked, however many bad ones have come since.
pub(super) fn worth_keeping(newest_first: Vec<Arc<CodeVersion>>) -> Vec<Arc<CodeVersion>> {
    let mut kept = Vec::new();
    let mut has_working = false;
    for earlier in newest_first {
        if let Some(Err(_)) = earlier.code_if_ready() {
            continue;
        }
        let has_worked = earlier.has_worked.load(Relaxed);
        if kept.len() < NEWEST_KEPT || (has_worked && !has_working) {
            has_working |= has_worked;
            kept.push(earlier);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::super::scan::Stamp;
    use super::*;

    /// Each letter is one save, oldest first: `w` has worked, `u` is untried, and `b` does not compile.
    /// It gives the places of the saves that are kept after the last.
    fn kept_after(saves: &str) -> Vec<usize> {
        let version = Version::Local(Stamp::of(".".as_ref()).unwrap());
        let mut all = Vec::new();
        let mut kept = Vec::new();
        for save in saves.chars() {
            let compiling =
                if save == 'b' { async { Err(String::new()) }.boxed() } else { std::future::pending().boxed() };
            let saved = CodeVersion::new(version.clone(), compiling);
            saved.code().now_or_never();
            if save == 'w' {
                saved.mark_working();
            }
            all.push(saved.clone());
            kept.insert(0, saved);
            kept = worth_keeping(kept);
        }
        kept.iter().map(|kept| all.iter().position(|saved| Arc::ptr_eq(saved, kept)).unwrap()).collect()
    }

    #[test]
    fn versions_that_do_not_compile_push_out_nothing() {
        assert_eq!(kept_after("ubbbbbb"), [0]);
    }

    #[test]
    fn the_newest_that_worked_outlasts_any_number_of_untried_ones() {
        assert_eq!(kept_after("wwuuuuuu"), [7, 6, 5, 1]);
    }

    #[test]
    fn a_version_that_works_for_someone_leaves_the_one_before_it_for_the_others() {
        assert_eq!(kept_after("wwww"), [3, 2, 1]);
    }
}
