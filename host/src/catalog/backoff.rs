//! How long to wait before trying again what has failed.

use std::time::Duration;

const LONGEST: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Backoff {
    pub delay: Duration,
}

/// Why something was tried.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Occasion {
    /// A request needed it.
    Request,
    /// The last delay had passed.
    Retry,
}

impl Backoff {
    /// The wait after a failure. `previous` is `None` if the attempt before it succeeded, or if there was none.
    ///
    /// Only retries lengthen it. Otherwise a burst of requests during one bad moment would make it minutes long.
    pub fn after_failure(previous: Option<Self>, first_delay: Duration, occasion: Occasion) -> Self {
        match (previous, occasion) {
            (None, _) => Self { delay: first_delay },
            (Some(previous), Occasion::Request) => previous,
            (Some(previous), Occasion::Retry) => Self { delay: LONGEST.min(2 * previous.delay) },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds_after(occasions: &[Occasion]) -> Vec<u64> {
        let mut backoff = None;
        let mut fail = |occasion| {
            let next = Backoff::after_failure(backoff, Duration::from_secs(1), occasion);
            backoff.insert(next).delay.as_secs()
        };
        occasions.iter().map(|occasion| fail(*occasion)).collect()
    }

    #[test]
    fn retries_double_the_delay_up_to_five_minutes() {
        assert_eq!(seconds_after(&[Occasion::Retry; 11]), [1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300]);
    }

    #[test]
    fn requests_that_fail_do_not_lengthen_the_delay() {
        use Occasion::{Request, Retry};
        assert_eq!(seconds_after(&[Request, Request, Retry, Request, Request, Retry]), [1, 1, 2, 2, 2, 4]);
    }
}
