//! The headers of a request.

use super::escape::Escape;
use super::style;
use super::target::Filled;
use crate::operation::Location;

/// No two of them have one name.
#[derive(Default)]
pub struct Headers(Vec<(String, String)>);

impl Headers {
    /// Replaces any header of this name, except that cookies add up.
    pub fn set(&mut self, name: &str, value: String) {
        let name = name.to_ascii_lowercase();
        match self.0.iter_mut().find(|(other, _)| *other == name) {
            Some((_, cookies)) if name == "cookie" => *cookies += &format!("; {value}"),
            Some((_, earlier)) => *earlier = value,
            None => self.0.push((name, value)),
        }
    }

    pub fn set_parameters(&mut self, parameters: &[Filled]) -> Result<(), String> {
        for (parameter, value) in parameters {
            let name = &parameter.name;
            match parameter.location {
                Location::Header => {
                    let text = style::inline(name, value, &parameter.encoding, Escape::Nothing);
                    if text.contains(is_forbidden) {
                        let argument = &parameter.argument;
                        return Err(format!(
                            "`{argument}` is a header, so it cannot hold a line break or a control character"
                        ));
                    }
                    self.set(name, text);
                }
                Location::Cookie => {
                    for (name, text) in style::pairs(name, value, &parameter.encoding, Escape::Reserved) {
                        self.set("cookie", format!("{name}={text}"));
                    }
                }
                Location::Path | Location::Query => {}
            }
        }
        Ok(())
    }

    pub fn into_list(self) -> Vec<(String, String)> {
        self.0
    }
}

fn is_forbidden(character: char) -> bool {
    (character.is_control() && character != '\t') || matches!(character, '\u{2028}' | '\u{2029}')
}
