//! Runs one call of a tool, a prompt, a resource or a completion to its end.
//!
//! [`run`] is the one entry. MCP requests, tasks and `toolbay call` all use it, and it knows none of them: a
//! [`Context`] says who is calling and where events and questions go, and the outcome comes back by value.
//!
//! A call is resolved and its arguments are checked, and then it runs in rounds. Each round waits at the gate, runs with
//! the grants of that moment in a new instance or its user's kept one, and ends in a result, in questions, or in a wish
//! to be a task. Before a round, its user may have to sign in.

mod answers;
mod awaited_sign_in;
mod check;
mod consent;
mod context;
mod entry;
mod history;
mod info;
mod job;
mod kept_round;
mod last_round;
mod list_check;
mod meaning;
mod outcome;
mod output;
mod overlap;
mod plugin_link;
mod policy_name;
mod request;
mod resolve;
mod round;
mod rounds;
mod sign_in;
mod sign_in_wait;
mod skill_file;
mod verdict;

pub use answers::{AnswerSheet, check_size_of_answers};
pub use consent::SharedConsent;
pub use context::{AnswerRoute, Audience, Context, LongCalls, Unanswered};
pub use entry::{Start, abandon, run};
pub use history::SavedCall;
pub use job::Job;
pub use outcome::{Finished, Outcome, Paused};
pub use request::Request;
pub use round::Holdings;
pub use rounds::GRACE;
