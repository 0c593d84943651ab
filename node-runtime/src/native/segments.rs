//! Where Unicode's rules divide a text, for `Intl.Segmenter`.

use rquickjs::{Ctx, Function, Object, Result};
use unicode_segmentation::UnicodeSegmentation;

pub fn define<'js>(context: &Ctx<'js>, exports: &Object<'js>) -> Result<()> {
    exports.set("ends", Function::new(context.clone(), ends)?)
}

/// Where each segment ends, counted in UTF-16 as JavaScript does.
fn ends(text: String, granularity: String) -> Vec<usize> {
    let segments: Box<dyn Iterator<Item = &str>> = match granularity.as_str() {
        "word" => Box::new(text.split_word_bounds()),
        "sentence" => Box::new(text.split_sentence_bounds()),
        _ => Box::new(text.graphemes(true)),
    };
    let mut ends = Vec::new();
    let mut end = 0;
    for segment in segments {
        end += segment.encode_utf16().count();
        ends.push(end);
    }
    ends
}
