//! Gives `strftime` the conversions that glibc has and WASI lacks: `%k`, `%l`, `%P` and the flag `^` for capitals.

/// `convert` writes one conversion that WASI may know, such as `%-d`. The result is `None` if it does not know one.
pub fn format_date(format: &str, convert: impl Fn(&str) -> Option<String>) -> Option<String> {
    let mut text = String::new();
    let mut rest = format;
    while let Some((literal, after_sign)) = rest.split_once('%') {
        text += literal;
        let after_flags = after_sign.trim_start_matches(is_flag);
        let flags = &after_sign[..after_sign.len() - after_flags.len()];
        let Some(letter) = after_flags.chars().next() else {
            // A percent sign at the end stands for itself.
            return Some(format!("{text}%{flags}"));
        };
        text += &format_conversion(flags, letter, &convert)?;
        rest = &after_flags[letter.len_utf8()..];
    }
    Some(text + rest)
}

/// Flags, a width and modifiers stand between the percent sign and the conversion's letter.
fn is_flag(character: char) -> bool {
    character.is_ascii_digit() || "-_^+EO".contains(character)
}

fn format_conversion(flags: &str, letter: char, convert: impl Fn(&str) -> Option<String>) -> Option<String> {
    let known_flags = flags.replace('^', "");
    let padding_of_hour = if known_flags.is_empty() { "_" } else { &known_flags };
    let text = match letter {
        'k' => convert(&format!("%{padding_of_hour}H"))?,
        'l' => convert(&format!("%{padding_of_hour}I"))?,
        'P' => convert("%p")?.to_ascii_lowercase(),
        _ => convert(&format!("%{known_flags}{letter}"))?,
    };
    Some(if flags.contains('^') { text.to_ascii_uppercase() } else { text })
}
