//! Takes one call's secrets out of whatever passes through the host.

use super::cache::AutomatonCache;
use super::known::{KnownValues, Patterns};
use crate::secrets::{Loaded, Token};
use bytes::Bytes;
use std::sync::Arc;
use tokio::sync::Semaphore;

const WHOLE_CHARACTERS: &str = "whole characters replace whole characters";

pub(crate) struct Redactor(Values);

enum Values {
    None,
    Fixed(Patterns),
    /// One of the secrets is a token, which may be refreshed.
    Growing(Arc<KnownValues>),
}

/// Whether more bytes may follow those at hand.
#[derive(Clone, Copy)]
enum Ending {
    Open,
    Final,
}

impl Redactor {
    /// `of_instance` is what the earlier calls of a kept instance knew.
    pub async fn new(
        secrets: &[Loaded],
        of_instance: Option<&Arc<KnownValues>>,
        cache: &AutomatonCache,
        turns: &Semaphore,
    ) -> Self {
        let values = values_of(secrets);
        if secrets.iter().any(|secret| secret.grant.oauth().is_some()) {
            let known = of_instance.cloned().unwrap_or_default();
            Box::pin(known.learn(values, cache, turns)).await;
            return Self(Values::Growing(known));
        }
        if values.is_empty() {
            return Self(Values::None);
        }
        Self(Values::Fixed(Patterns::of(values, cache, turns).await))
    }

    /// Adds the token that one of `secrets` is about to get.
    pub async fn learn(
        &self,
        secrets: &[Loaded],
        renewed: &Loaded,
        token: &Token,
        cache: &AutomatonCache,
        turns: &Semaphore,
    ) {
        let Values::Growing(known) = &self.0 else { return };
        let mut values = values_of(secrets);
        for value in token.values() {
            if values.iter().all(|(_, other)| *other != value) {
                values.push((renewed.grant.placeholder(), value));
            }
        }
        known.learn(values, cache, turns).await;
    }

    pub fn has_secrets(&self) -> bool {
        !matches!(self.0, Values::None)
    }

    pub fn bytes(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        self.replace(&mut bytes, Ending::Final)
    }

    pub fn text(&self, text: String) -> String {
        if !self.has_secrets() {
            return text;
        }
        String::from_utf8(self.bytes(text.into_bytes())).expect(WHOLE_CHARACTERS)
    }

    /// At most `max_length` bytes from the start of `text`. The rest is not even searched.
    pub fn excerpt(&self, text: String, max_length: usize) -> String {
        let mut excerpt = if text.len() <= max_length {
            self.text(text)
        } else {
            let mut start = text.as_bytes()[..text.floor_char_boundary(max_length)].to_vec();
            String::from_utf8(self.replace(&mut start, Ending::Open)).expect(WHOLE_CHARACTERS)
        };
        // A placeholder can be longer than its secret.
        excerpt.truncate(excerpt.floor_char_boundary(max_length));
        excerpt
    }

    /// Passes on the next chunk of a stream, less an end that may be the start of a secret. That
    /// waits in `held` for the next chunk, or for `finish`.
    pub fn stream(&self, held: &mut Vec<u8>, chunk: Bytes) -> Bytes {
        if !self.has_secrets() {
            return chunk;
        }
        held.extend_from_slice(&chunk);
        self.replace(held, Ending::Open).into()
    }

    pub fn finish(&self, held: &mut Vec<u8>) -> Vec<u8> {
        self.replace(held, Ending::Final)
    }

    /// Takes from `input` all that can be decided.
    fn replace(&self, input: &mut Vec<u8>, ending: Ending) -> Vec<u8> {
        let growing;
        let patterns = match &self.0 {
            Values::None => None,
            Values::Fixed(patterns) => Some(patterns),
            Values::Growing(known) => {
                growing = known.patterns();
                growing.as_deref()
            }
        };
        let Some(Patterns { automaton, placeholders }) = patterns else { return std::mem::take(input) };
        let first_undecided = |position: usize| match ending {
            Ending::Open => automaton.first_undecided(input, position),
            Ending::Final => input.len(),
        };
        let mut output = Vec::new();
        let mut position = 0;
        let mut undecided = first_undecided(position);
        while let Some(found) = automaton.find(input, position)
            && found.start < undecided
        {
            output.extend_from_slice(&input[position..found.start]);
            output.extend_from_slice(placeholders[found.secret].as_bytes());
            position = found.end;
            if position > undecided {
                undecided = first_undecided(position);
            }
        }
        if position == 0 && undecided == input.len() {
            return std::mem::take(input);
        }
        output.extend_from_slice(&input[position..undecided]);
        input.drain(..undecided);
        output
    }
}

/// Each value that the secrets have now, after its placeholder.
fn values_of(secrets: &[Loaded]) -> Vec<(String, &str)> {
    let mut values = Vec::new();
    for secret in secrets {
        values.extend(secret.latest().values().map(|value| (secret.grant.placeholder(), value)));
    }
    values
}

#[cfg(test)]
mod tests {
    use super::super::automaton::Automaton;
    use super::*;
    use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn starring(secret: &str) -> Redactor {
        let automaton = Arc::new(Automaton::new(&[secret]));
        Redactor(Values::Fixed(Patterns { automaton, placeholders: vec!["*".into()] }))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_stream_is_redacted_however_it_is_cut(secret in "[ab]{2,9}", pieces in prop::collection::vec("[abc]{0,6}", 1..6), cut in 1..12usize) {
            let text = pieces.join(&secret);
            let redactor = starring(&secret);
            let (mut held, mut output) = (Vec::new(), Vec::new());
            for chunk in text.as_bytes().chunks(cut) {
                output.extend(redactor.stream(&mut held, Bytes::copy_from_slice(chunk)));
            }
            output.extend(redactor.finish(&mut held));
            prop_assert_eq!(String::from_utf8(output).unwrap(), text.replace(&secret, "*"));
        }

        #[test]
        fn base64_is_redacted_at_any_offset(secret in "[!-~]{12,40}", user in "[a-z]{0,7}") {
            let redactor = starring(&secret);
            let left = redactor.text(BASE64_STANDARD_NO_PAD.encode(format!("{user}:{secret}")));
            prop_assert!(left.contains('*') && left.len() <= (user.len() + 1) * 4 / 3 + 3, "{}", left);
        }
    }

    #[test]
    fn each_encoders_choice_of_escapes_is_recognized() {
        let redactor = starring("Zk/a+é'&% =");
        for echo in [r"Zk\/a+\u00E9\u0027\u0026% \u003d", "Zk/a%2B%C3%A9%27%26%25+%3d", "Zk&#x2F;a+é&#x27;&amp;% &#61;"]
        {
            assert_eq!(redactor.text(format!("({echo})")), "(*)");
        }
        assert_eq!(redactor.text("zk/a+é'&% =".into()), "zk/a+é'&% =");
    }

    #[test]
    fn of_two_secrets_that_begin_alike_the_longer_is_replaced_whole() {
        let placeholders = vec!["<short>".into(), "<long>".into()];
        let automaton = Arc::new(Automaton::new(&["token", "token-and-more"]));
        let redactor = Redactor(Values::Fixed(Patterns { automaton, placeholders }));
        assert_eq!(redactor.text("token-and-more, token-and".into()), "<long>, <short>-and");
    }

    #[test]
    fn an_escape_that_begins_with_its_own_character_is_replaced_whole() {
        assert_eq!(starring("pass%").text("pass%25 pass%".into()), "* *");
    }

    #[test]
    fn an_excerpt_never_ends_in_the_beginning_of_a_secret() {
        assert_eq!(starring("hunter2").excerpt("say hunter2 or hunter2".into(), 19), "say * or ");
        assert_eq!(starring("hunter2").excerpt("say hunt".into(), 19), "say hunt");
    }

    #[test]
    fn a_secret_of_the_largest_size_is_found() {
        let secret: String = (0..8192).map(|number| format!("{number:07}-")).collect();
        assert_eq!(starring(&secret).text(format!("({secret})")), "(*)");
    }
}
