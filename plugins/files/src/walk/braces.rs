//! Turns a glob with `{a,b}` into one glob for each choice.

pub const MAX_CHOICES: usize = 256;

/// `None` if there are more than [`MAX_CHOICES`]. Braces with no comma between them are plain characters.
pub fn expand(glob: &str) -> Option<Vec<String>> {
    let mut finished = Vec::new();
    let mut unfinished = vec![glob.to_owned()];
    while let Some(glob) = unfinished.pop() {
        match first_group(&glob) {
            None => finished.push(glob),
            Some(marks) => {
                let before = &glob[..marks[0]];
                let after = &glob[marks[marks.len() - 1] + 1..];
                for pair in marks.windows(2).rev() {
                    unfinished.push([before, &glob[pair[0] + 1..pair[1]], after].concat());
                }
            }
        }
        if finished.len() + unfinished.len() > MAX_CHOICES {
            return None;
        }
    }
    Some(finished)
}

/// The positions of the opening brace, the commas and the closing brace of the first group to close.
fn first_group(glob: &str) -> Option<Vec<usize>> {
    let mut open_groups: Vec<Vec<usize>> = Vec::new();
    let mut bytes = glob.bytes().enumerate();
    while let Some((position, byte)) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'{' => open_groups.push(vec![position]),
            b',' => {
                if let Some(marks) = open_groups.last_mut() {
                    marks.push(position);
                }
            }
            b'}' => {
                if let Some(mut marks) = open_groups.pop()
                    && marks.len() > 1
                {
                    marks.push(position);
                    return Some(marks);
                }
            }
            _ => {}
        }
    }
    None
}

#[test]
fn groups_multiply_and_other_braces_stay() {
    assert_eq!(expand("{a,b/c}.{x,}").unwrap(), ["a.x", "a.", "b/c.x", "b/c."]);
    assert_eq!(expand("{a,{b,c}}").unwrap(), ["a", "b", "a", "c"]);
    assert_eq!(expand(r"{{name}}/\{a,b\}/{").unwrap(), [r"{{name}}/\{a,b\}/{"]);
    assert_eq!(expand(&"{a,b}".repeat(40)), None);
}
