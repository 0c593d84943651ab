//! Lets equal keys and short values of a large input share their memory.

const SLOTS: usize = 1024;
const MAX_TEXT_BYTES: usize = 40;
/// Small input would gain less than the table costs.
const UNSHARED_AT_FIRST: usize = 500;

/// The values that were last made from short texts. Each text has one slot, which a newer text may take.
pub struct Recent<T> {
    slots: Vec<Slot<T>>,
    unshared: usize,
}

#[derive(Clone)]
struct Slot<T> {
    text: Vec<u8>,
    value: Option<T>,
}

impl<T: Clone> Recent<T> {
    pub const fn new() -> Self {
        Self { slots: Vec::new(), unshared: 0 }
    }

    pub fn get_or_make(&mut self, text: &[u8], make: impl FnOnce() -> T) -> T {
        if text.len() > MAX_TEXT_BYTES {
            return make();
        }
        if self.unshared < UNSHARED_AT_FIRST {
            self.unshared += 1;
            return make();
        }
        if self.slots.is_empty() {
            self.slots = vec![Slot { text: Vec::new(), value: None }; SLOTS];
        }
        let hash = text.iter().fold(0_usize, |hash, byte| hash.wrapping_mul(31).wrapping_add(usize::from(*byte)));
        let slot = &mut self.slots[hash % SLOTS];
        if slot.text != text {
            text.clone_into(&mut slot.text);
            slot.value = None;
        }
        slot.value.get_or_insert_with(make).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::rc::Rc;

    #[test]
    fn equal_texts_share_a_value_and_others_never_do() {
        let mut recent = Recent::new();
        let mut value_of = |text: &str| recent.get_or_make(text.as_bytes(), || Rc::<str>::from(text));
        for number in 0..5 * SLOTS {
            assert_eq!(*value_of(&number.to_string()), number.to_string());
        }
        assert!(Rc::ptr_eq(&value_of("name"), &value_of("name")));
    }
}
