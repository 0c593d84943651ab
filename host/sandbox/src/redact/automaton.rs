//! Finds secrets in bytes, in time that grows only with the number of bytes.

use super::spellings;
use parking_lot::Mutex;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::{Anchored, Input, MatchKind, meta};

const NEVER_GIVES_UP: &str = "the automaton has no limit at which it would give up";

/// The compiled spellings of some secrets.
pub(super) struct Automaton {
    /// It finds where the first secret begins.
    finder: meta::Regex,
    /// It reads on from a given byte, to find the longest secret there or the beginning of one.
    reader: DFA,
    reader_cache: Mutex<Cache>,
    /// The bytes of the longest spelling.
    max_length: usize,
}

pub(super) struct Occurrence {
    pub start: usize,
    pub end: usize,
    /// The secret's place among those that the automaton was built from.
    pub secret: usize,
}

impl Automaton {
    /// No value may be empty.
    pub fn new(values: &[&str]) -> Self {
        let patterns: Vec<_> = values.iter().map(|value| spellings::pattern(value)).collect();
        let lengths = patterns.iter().filter_map(|pattern| pattern.properties().maximum_len());

        let finder_config = meta::Config::new().nfa_size_limit(None).which_captures(WhichCaptures::Implicit);
        let finder = meta::Builder::new().configure(finder_config).build_many_from_hir(&patterns);

        let states_config = thompson::Config::new().which_captures(WhichCaptures::None);
        let states = thompson::Compiler::new().configure(states_config).build_many_from_hir(&patterns);
        let reader_config = DFA::config().match_kind(MatchKind::All).skip_cache_capacity_check(true);
        let reader = DFA::builder().configure(reader_config).build_from_nfa(states.expect(NEVER_GIVES_UP));
        let reader = reader.expect(NEVER_GIVES_UP);
        Self {
            finder: finder.expect(NEVER_GIVES_UP),
            reader_cache: Mutex::new(reader.create_cache()),
            reader,
            max_length: lengths.max().unwrap_or(0),
        }
    }

    /// The first secret from `position` on. Of several that begin at one byte, it is the longest.
    pub fn find(&self, bytes: &[u8], position: usize) -> Option<Occurrence> {
        let start = self.finder.find(Input::new(bytes).range(position..))?.start();
        let from_start = Input::new(bytes).range(start..).anchored(Anchored::Yes);
        let longest = self.reader.try_search_fwd(&mut self.reader_cache.lock(), &from_start).expect(NEVER_GIVES_UP)?;
        Some(Occurrence { start, end: longest.offset(), secret: longest.pattern().as_usize() })
    }

    /// The first byte from `position` on at which a secret may begin that more bytes would complete or lengthen.
    /// It is the length of `bytes` if there is none.
    pub fn first_undecided(&self, bytes: &[u8], position: usize) -> usize {
        let earliest = position.max(bytes.len().saturating_sub(self.max_length));
        let mut cache = self.reader_cache.lock();
        for start in earliest..bytes.len() {
            if self.may_go_on(&mut cache, &bytes[start..]) {
                return start;
            }
        }
        bytes.len()
    }

    fn may_go_on(&self, cache: &mut Cache, bytes: &[u8]) -> bool {
        let input = Input::new(bytes).anchored(Anchored::Yes);
        let mut state = self.reader.start_state_forward(cache, &input).expect(NEVER_GIVES_UP);
        for byte in bytes {
            state = self.reader.next_state(cache, state, *byte).expect(NEVER_GIVES_UP);
            if state.is_dead() {
                return false;
            }
        }
        true
    }
}
