//! Turns jq's values into text of a bounded size.

use crate::libjq::Value;
use crate::window::Window;

/// As much of a message as is shown. A message can hold the whole input, as that of `error(.)` does.
const MAX_MESSAGE_BYTES: usize = 1000;

/// Prints the value as JSON or, if it is a string and `raw` is set, as it is.
pub fn print(value: Value, raw: bool, window: &mut Window) {
    match value.as_string() {
        Some(text) if raw => window.write(text),
        _ => value.print_json(window),
    }
}

/// The start of a message that jq or the filter gave.
pub fn message(value: Value) -> String {
    let mut window = Window::new(0, MAX_MESSAGE_BYTES);
    print(value, true, &mut window);
    let ending = if window.is_full() { "…" } else { "" };
    format!("{}{ending}", window.text())
}
