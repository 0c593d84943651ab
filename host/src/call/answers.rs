//! Takes a client's answers: checks them, keeps them as text, and counts them against the tenant's budget.

use super::history::History;
use crate::tenant::{ByteBudget, BytesPermit};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use toolbay_protocol::question::Topic;
use toolbay_protocol::{Error, Object, json};

/// The limit on all the answers of one call, which travel in its `requestState`.
const MAX_ANSWERS: usize = 2 << 20;

type AnswerTexts = BTreeMap<String, String>;

pub fn check_size_of_answers(bytes: usize) -> Result<(), Error> {
    if bytes > MAX_ANSWERS {
        return Err(Error::invalid_params("the answers of one call are larger than 2 MiB together"));
    }
    Ok(())
}

/// The answers to the questions in `asked`, as text. Other keys are ignored.
fn check_answers(asked: &BTreeMap<String, Topic>, answers: Object) -> Result<AnswerTexts, Error> {
    let mut texts = BTreeMap::new();
    for (key, mut answer) in answers {
        if let Some(topic) = asked.get(&key) {
            topic.check_answer(&key, &mut answer)?;
            texts.insert(key, json::write(&answer));
        }
    }
    Ok(texts)
}

/// Adds the answers that came with a repeated request.
pub(super) fn add_answers(history: &mut History, answers: Object) -> Result<(), Error> {
    history.answers.extend(check_answers(&history.asked, answers)?);
    check_size_of_answers(history.size_of_answers())
}

/// Adds the well-formed answers that came without the state that says what was asked.
pub(super) fn add_early_answers(
    history: &mut History,
    answers: Object,
    may_ask: impl Fn(Topic) -> bool,
) -> Result<(), Error> {
    for (key, mut answer) in answers {
        if Topic::ALL.into_iter().any(|topic| may_ask(topic) && topic.check_answer(&key, &mut answer).is_ok()) {
            history.answers.insert(key, json::write(&answer));
        }
    }
    check_size_of_answers(history.size_of_answers())
}

/// Collects the answers to one round's questions, which may arrive one at a time.
pub struct AnswerSheet {
    budget: ByteBudget,
    /// The bytes of the questions and of the plugin's state, which wait along with the answers.
    other_bytes: usize,
    /// It is `None` once the call has taken the answers.
    filling: Mutex<Option<Filling>>,
}

struct Filling {
    open: BTreeMap<String, Topic>,
    given: AnswerTexts,
    /// The bytes of all the call's answers, with those of earlier rounds.
    answer_bytes: usize,
    permit: BytesPermit,
}

impl AnswerSheet {
    pub(super) fn new(budget: &ByteBudget, history: &History, question_bytes: usize) -> Result<Self, Error> {
        let other_bytes = question_bytes + history.size_of_state();
        let answer_bytes = history.size_of_answers();
        let permit = budget.take(other_bytes + answer_bytes)?;
        let filling = Filling { open: history.asked.clone(), given: BTreeMap::new(), answer_bytes, permit };
        Ok(Self { budget: budget.clone(), other_bytes, filling: Mutex::new(Some(filling)) })
    }

    /// Takes answers to any of the open questions, and ignores other keys. After an error it has taken none.
    pub fn accept(&self, answers: Object) -> Result<(), Error> {
        let Some(open) = self.filling.lock().as_ref().map(|filling| filling.open.clone()) else { return Ok(()) };
        // Large answers are slow to check, so the lock is not held for that.
        let mut texts = check_answers(&open, answers)?;
        let mut filling = self.filling.lock();
        let Some(filling) = &mut *filling else { return Ok(()) };
        texts.retain(|key, _| filling.open.contains_key(key));
        let answer_bytes = filling.answer_bytes + texts.iter().map(|(key, text)| key.len() + text.len()).sum::<usize>();
        check_size_of_answers(answer_bytes)?;
        self.budget.resize(&mut filling.permit, self.other_bytes + answer_bytes)?;
        filling.answer_bytes = answer_bytes;
        filling.open.retain(|key, _| !texts.contains_key(key));
        filling.given.extend(texts);
        Ok(())
    }

    /// Moves the answers into the history. The permit goes on covering them there.
    pub(super) fn hand_in(&self, history: &mut History) -> Option<BytesPermit> {
        let filling = self.filling.lock().take()?;
        history.answers.extend(filling.given);
        Some(filling.permit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tenant::ByteBudgets;
    use serde_json::json;

    const MIB: usize = 1 << 20;

    fn asking_a_and_b() -> History {
        let asked = [("a".into(), Topic::Elicitation), ("b".into(), Topic::Elicitation)].into();
        History { asked, ..History::default() }
    }

    fn answer(key: &str, bytes: usize) -> Object {
        Object::from_iter([(key.into(), json!({"action": "accept", "content": {"text": "x".repeat(bytes)}}))])
    }

    #[test]
    fn an_answer_past_the_limit_is_refused_and_leaves_its_question_open() {
        let mut history = asking_a_and_b();
        let sheet = AnswerSheet::new(&ByteBudgets::of_host(0).questions, &history, 0).unwrap();
        sheet.accept(answer("a", MIB)).unwrap();
        assert_eq!(sheet.accept(answer("b", MIB)).unwrap_err().code, Error::INVALID_PARAMS);
        sheet.accept(answer("b", 1)).unwrap();
        sheet.accept(answer("b", 2)).unwrap();
        sheet.accept(answer("unasked", 1)).unwrap();
        sheet.hand_in(&mut history);
        assert_eq!(history.answers.keys().collect::<Vec<_>>(), ["a", "b"]);
        assert_eq!(history.answers["b"], r#"{"action":"accept","content":{"text":"x"}}"#);
    }

    #[test]
    fn waiting_answers_fill_the_tenants_budget_until_their_call_lets_go() {
        let budget = ByteBudgets::of_host(0).for_one_tenant().questions;
        let mut history = asking_a_and_b();
        let full = AnswerSheet::new(&budget, &history, 14 * MIB).unwrap();
        full.accept(answer("a", MIB)).unwrap();
        let other = AnswerSheet::new(&budget, &history, 0).unwrap();
        let permit = full.hand_in(&mut history);
        assert_eq!(other.accept(answer("a", MIB)).unwrap_err().code, Error::OVER_QUOTA);
        drop(permit);
        assert_eq!(other.accept(answer("a", MIB)), Ok(()));
    }
}
