//! Reads Git repositories: status, diffs, history and blame.
