//! Decides whether a statement only reads.
//!
//! A query runs in a READ ONLY transaction, but that stops only writes to tables and sequences. A superuser can still
//! run `COPY ... TO PROGRAM` in one, or call `lo_export`, and `set_config` can undo a change of role. So two more rules
//! hold. The statement must be a query, and it may name no function that can act. PostgreSQL calls those volatile, and
//! only the server knows which they are, so [`CALL_CHECK`] runs there just before the statement.

use crate::tokens::{Token, Tokens};
use crate::{Error, Result};
use std::collections::BTreeSet;

const QUERY_WORDS: [&str; 4] = ["select", "with", "values", "table"];
const CHANGE_WORDS: [&str; 4] = ["insert", "update", "delete", "merge"];
/// The words with which PostgreSQL's statements begin, apart from those of a query and SHOW.
const OTHER_COMMANDS: &str = "\
    abort alter analyse analyze begin call checkpoint close cluster comment commit copy create deallocate declare \
    delete discard do drop end execute explain fetch grant import insert listen load lock merge move notify prepare \
    reassign refresh reindex release reset revoke rollback savepoint security set start truncate unlisten update vacuum";

/// The volatile functions of PostgreSQL and its extensions that only look or compute.
const HARMLESS: &str = "\
    clock_timestamp timeofday random random_normal array_sample array_shuffle normal_rand gen_random_uuid \
    gen_random_bytes uuidv4 uuidv7 uuid_generate_v1 uuid_generate_v1mc uuid_generate_v4 current_query lo_get \
    pg_sleep pg_sleep_for pg_database_size pg_indexes_size pg_relation_size pg_table_size pg_tablespace_size \
    pg_total_relation_size pg_partition_ancestors pg_partition_tree pg_sequence_last_value pg_blocking_pids \
    pg_safe_snapshot_blocking_pids pg_lock_status pg_is_in_recovery pg_is_wal_replay_paused \
    pg_get_wal_replay_pause_state pg_current_wal_lsn pg_current_wal_flush_lsn pg_current_wal_insert_lsn \
    pg_last_wal_receive_lsn pg_last_wal_replay_lsn pg_last_xact_replay_timestamp pg_last_committed_xact \
    pg_xact_commit_timestamp pg_xact_status txid_status pg_control_checkpoint pg_control_init pg_control_recovery \
    pg_control_system pg_collation_actual_version pg_database_collation_actual_version pg_jit_available \
    pg_notification_queue_usage pg_ls_waldir pg_stat_statements pg_stat_statements_info pg_relpages pgstatindex \
    pgstattuple pgstattuple_approx pgstatginindex pgstathashindex gen_salt pg_sleep_until pg_current_logfile \
    pg_ls_logdir pg_ls_tmpdir pg_ls_archive_statusdir";

const REFUSAL: &str = "toolbay refuses to call ";

/// Fails, so that the server skips the statement after it, if one of the names is that of a function which can act.
/// Plain SQL has no way to raise an error but a cast that fails. The parameters are those of [`Calls::parameters`].
///
/// The functions that are named here are marked stable, and yet run any SQL that they are given as text. The schema 11
/// is `pg_catalog`, and the language 13 is C. The types 2279 and 2281 are `trigger` and `internal`, whose functions no
/// query can call. The subquery hides the names from the planner, so that it makes one plan for all calls.
pub(crate) const CALL_CHECK: &str = "\
    SELECT ('toolbay refuses to call ' || proname)::pg_catalog.int4 FROM pg_catalog.pg_proc \
    WHERE proname = ANY ((SELECT $1::pg_catalog.name[])::pg_catalog.name[]) \
    AND (provolatile = 'v' OR proname = ANY ('{crosstab,crosstab2,crosstab3,crosstab4,connectby,xpath_table}')) \
    AND (proname = ANY ($2::pg_catalog.name[]) OR pronargs > 0 AND pronargs - pronargdefaults < 2) \
    AND NOT (proname = ANY ($3::pg_catalog.name[]) AND (pronamespace = 11 OR prolang = 13)) \
    AND prorettype <> 2279 AND 2281 <> ALL (proargtypes)";

/// The names in a query that may stand for functions.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Calls {
    /// These also hold each name that follows a dot, since `x.f` is another way to write `f(x)`.
    names: BTreeSet<String>,
    before_parenthesis: BTreeSet<String>,
}

impl Calls {
    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    pub fn parameters(&self) -> [String; 3] {
        let harmless = self.names.iter().filter(|name| HARMLESS.split(' ').any(|harmless| harmless == *name));
        [array_of(&self.names), array_of(&self.before_parenthesis), array_of(harmless)]
    }

    /// Words the error of [`CALL_CHECK`] for the caller, if it is a refusal.
    pub fn explain(&self, error: Error) -> Error {
        let Error::Server(refusal) = &error else { return error };
        let Some((_, named)) = refusal.message.split_once(REFUSAL) else { return error };
        // The server puts the quotes of its own language around the text.
        let name = self.names.iter().rfind(|name| named.starts_with(*name)).map_or(named, String::as_str);
        let mut reason = format!(
            "The function {name} could change something even in a read-only transaction, so a query may not call it. \
             If it is the database's own and only reads, its owner can mark it STABLE."
        );
        if !self.before_parenthesis.contains(name) {
            reason += &format!(
                " PostgreSQL can take x.{name} for such a call. If you mean a column or a table, write {name} with no \
                 dot before it, in a subquery that renames it if need be."
            );
        }
        Error::NotReadOnly(reason)
    }

    fn add(&mut self, token: &Token, is_before_parenthesis: bool) {
        let spellings = match token {
            // A database with a one-byte encoding also folds the letters that are not ASCII.
            Token::Word(word) if !word.is_ascii() => vec![word.to_string(), word.to_lowercase()],
            Token::Word(word) => vec![word.to_string()],
            Token::QuotedName(name) => vec![name.clone()],
            _ => return,
        };
        if is_before_parenthesis {
            self.before_parenthesis.extend(spellings.clone());
        }
        self.names.extend(spellings);
    }
}

fn array_of<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let quoted = |name: &String| format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\""));
    format!("{{{}}}", names.into_iter().map(quoted).collect::<Vec<_>>().join(","))
}

/// Refuses all but one query, and gives the names for the server to check.
pub(crate) fn check(sql: &str) -> Result<Calls> {
    check_kind(sql)?;
    let mut calls = Calls::default();
    let mut previous = Token::Constant;
    let mut has_ended = false;
    for token in Tokens::of(sql) {
        match (&previous, &token) {
            (_, Token::Symbol(b';')) => has_ended = true,
            _ if has_ended => return Err(Error::explained("Send one statement at a time.")),
            (_, Token::EscapedName) => {
                return Err(Error::explained("Write names with their own characters, and not as U&\"...\"."));
            }
            // The server runs `TREAT(x AS f)` as `f(x)`, whatever function that is.
            (_, Token::Symbol(b'(')) if previous.is_one_of(&["treat"]) => {
                return Err(Error::NotReadOnly(
                    "TREAT can call any function, and a query may only read. Use CAST, or quote the name \"treat\"."
                        .into(),
                ));
            }
            (_, Token::Symbol(b'(')) => calls.add(&previous, true),
            (Token::Symbol(b'.'), _) => calls.add(&token, false),
            _ => {}
        }
        previous = token;
    }
    Ok(calls)
}

fn check_kind(sql: &str) -> Result {
    let mut words = Tokens::of(sql).filter(|token| *token != Token::Symbol(b'('));
    let Some(first) = words.next() else { return Err(Error::explained("There is no statement. Send a query.")) };
    let is_query = if first.is_one_of(&["explain"]) {
        // Under EXPLAIN ANALYZE, the server does not notice that SELECT INTO writes.
        if has_into_within_select(sql) {
            return Err(Error::NotReadOnly("SELECT INTO makes a table, and a query may only read.".into()));
        }
        // No option of EXPLAIN is one of these words. The transaction stops a change that ANALYZE would carry out.
        let is_plain = |word: &Token| word.is_one_of(&QUERY_WORDS) || word.is_one_of(&CHANGE_WORDS);
        let is_other = |word: &Token| word.is_one_of(&["create", "declare", "execute", "refresh"]);
        words.find(|word| is_plain(word) || is_other(word)).is_none_or(|word| is_plain(&word))
    } else {
        first.is_one_of(&QUERY_WORDS) || first.is_one_of(&["show"])
    };
    if is_query {
        return Ok(());
    }
    // To allow writing would not help a slip of the pen, or another program's command.
    if !OTHER_COMMANDS.split(' ').any(|command| first.is_one_of(&[command])) {
        return Err(Error::explained(
            "No statement of PostgreSQL begins so. A query is SELECT, WITH, VALUES, TABLE, SHOW or EXPLAIN, and the \
             tools list_tables and describe_table show what there is.",
        ));
    }
    Err(Error::NotReadOnly("A query may only read, so it must be SELECT, WITH, VALUES, TABLE, SHOW or EXPLAIN.".into()))
}

/// The word before INTO tells nothing, since `insert` can be a column's label.
fn has_into_within_select(sql: &str) -> bool {
    let mut depth = 0;
    let mut depth_of_select = None;
    for token in Tokens::of(sql) {
        if token == Token::Symbol(b'(') {
            depth += 1;
        } else if token == Token::Symbol(b')') {
            depth_of_select.take_if(|opened_at| *opened_at == depth);
            depth -= 1;
        } else if token.is_one_of(&["select"]) {
            depth_of_select.get_or_insert(depth);
        } else if token.is_one_of(&["into"]) && depth_of_select.is_some() {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_query_passes() {
        for sql in [
            "((select 1));;",
            "/* a */ TABLE t",
            "explain (analyze) delete from t",
            "explain with a as (select (1)) insert into t select * from a",
            "select ';', 1 as into",
        ] {
            assert!(check(sql).is_ok(), "{sql}");
        }
        for sql in [
            "",
            "commit",
            "select 1; commit",
            "\"select\" 1",
            "copy (select 1) to program 'x'",
            "explain analyze create table t as select 1",
            "explain analyze select 1 into t",
            "explain analyze select (select 1)into t",
            "explain analyze select 1into t",
            "explain execute p",
            r#"select U&"\006co_export"(1, 'x')"#,
        ] {
            assert!(check(sql).is_err(), "{sql}");
        }
    }

    #[test]
    fn each_way_to_call_a_function_is_found() {
        let calls = check(r#"select A /**/ (1), s."B\"(), (1) . c, 'd()', e, random() from t"#).unwrap();
        assert_eq!(calls.parameters(), [r#"{"B\\","a","c","random"}"#, r#"{"B\\","a","random"}"#, r#"{"random"}"#]);
    }
}
