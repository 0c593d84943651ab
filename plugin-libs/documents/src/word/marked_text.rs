//! Joins the runs of a paragraph. Word splits text into runs at will, so a mark that two runs share is written once.

use crate::notation::Script;

/// What is written around some text, such as a link's brackets and address.
#[derive(Clone, PartialEq)]
pub struct Mark {
    opening: String,
    closing: String,
}

impl Mark {
    pub fn link(address: &str) -> Self {
        Self { opening: "[".to_owned(), closing: format!("]({address})") }
    }

    pub fn labelled(label: &str) -> Self {
        Self { opening: format!("[{label}: "), closing: "]".to_owned() }
    }

    pub fn struck_out() -> Self {
        Self { opening: "~~".to_owned(), closing: "~~".to_owned() }
    }

    pub fn script(script: Script) -> Self {
        Self { opening: script.opening().to_owned(), closing: script.closing().to_owned() }
    }
}

#[derive(Default)]
pub struct MarkedText {
    text: String,
    open: Vec<Mark>,
}

impl MarkedText {
    /// Adds text under these marks, of which the first is the outermost.
    pub fn push(&mut self, text: &str, marks: &[Mark]) {
        if text.is_empty() {
            return;
        }
        let shared = self.open.iter().zip(marks).take_while(|(open, wanted)| open == wanted).count();
        self.close_from(shared);
        // A space that is raised or struck out says nothing more than a space.
        if !text.trim().is_empty() {
            for mark in &marks[shared..] {
                self.text += &mark.opening;
                self.open.push(mark.clone());
            }
        }
        self.text += text;
    }

    pub fn length(&self) -> usize {
        self.text.len()
    }

    pub fn finish(mut self) -> String {
        self.close_from(0);
        self.text
    }

    fn close_from(&mut self, first: usize) {
        for mark in self.open.drain(first..).rev() {
            self.text += &mark.closing;
        }
    }
}
