//! A plugin's command line, in which `${NAME}` stands for one of its variables or secrets.

/// A part of an argument.
#[derive(Debug, PartialEq)]
enum Piece<'a> {
    Text(&'a str),
    Variable(&'a str),
}

/// `$${NAME}` is the text `${NAME}`. Any other `$` is itself.
fn pieces(argument: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut rest = argument;
    while let Some((before, after)) = rest.split_once("${") {
        let name_length = after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(after.len());
        let (name, after_name) = after.split_at(name_length);
        if name.is_empty() || !after_name.starts_with('}') {
            pieces.extend([Piece::Text(before), Piece::Text("${")]);
            rest = after;
        } else if before.ends_with('$') {
            pieces.extend([Piece::Text(before), Piece::Text("{")]);
            rest = after;
        } else {
            pieces.extend([Piece::Text(before), Piece::Variable(name)]);
            rest = &after_name[1..];
        }
    }
    pieces.push(Piece::Text(rest));
    pieces
}

/// The names that an argument refers to.
pub fn variables_in_argument(argument: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for piece in pieces(argument) {
        if let Piece::Variable(name) = piece {
            names.push(name);
        }
    }
    names
}

/// `variables` are what the plugin sees in its environment, so an argument tells it nothing more than that does.
/// A name that is not among them stays as it was written.
pub fn expand(argument: &str, variables: &[(String, String)]) -> String {
    let mut expanded = String::new();
    for piece in pieces(argument) {
        match piece {
            Piece::Text(text) => expanded += text,
            Piece::Variable(name) => match variables.iter().find(|(known, _)| known == name) {
                Some((_, value)) => expanded += value,
                None => expanded += &format!("${{{name}}}"),
            },
        }
    }
    expanded
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_known_name_in_braces_is_replaced_and_only_once() {
        let variables = [("A".to_owned(), "${B}".to_owned()), ("B".to_owned(), "b".to_owned())];
        assert_eq!(expand("--x=${A}:${B}${B}", &variables), "--x=${B}:bb");
        assert_eq!(expand("$B ${C} ${} ${B ${é} $$ ${", &variables), "$B ${C} ${} ${B ${é} $$ ${");
        assert_eq!(expand("$${B}", &variables), "${B}");
        assert_eq!(variables_in_argument("${A}$${B}${C}"), ["A", "C"]);
    }
}
