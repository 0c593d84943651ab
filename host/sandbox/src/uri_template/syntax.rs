//! Reads a template into its fixed text and its expressions.

/// With the next limit, this bounds the work for each byte of a URI.
const MAX_BYTES: usize = 2 << 10;
const MAX_EXPRESSIONS: usize = 32;

pub(super) enum Part {
    Text(String),
    Expression(Expression),
}

/// What is between a pair of braces.
pub(super) struct Expression {
    pub operator: Operator,
    /// There is at least one, and exactly one after `Segment` and `Label`.
    pub variables: Vec<Variable>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operator {
    /// `{name}`
    Simple,
    /// `{+name}`
    Reserved,
    /// `{#name}`
    Fragment,
    /// `{.name}`
    Label,
    /// `{/name}`
    Segment,
    /// `{;name}`
    Parameters,
    /// `{?name}`
    Query,
    /// `{&name}`
    MoreQuery,
}

pub(super) struct Variable {
    pub name: String,
    /// Whether it has a `*`.
    pub is_exploded: bool,
    /// The 3 of `{name:3}`.
    pub max_characters: Option<usize>,
}

impl Part {
    pub fn expression(&self) -> Option<&Expression> {
        match self {
            Self::Text(_) => None,
            Self::Expression(expression) => Some(expression),
        }
    }
}

impl Expression {
    pub fn is_exploded(&self) -> bool {
        self.variables.iter().any(|variable| variable.is_exploded)
    }

    /// Whether a URI may leave it out altogether.
    pub fn is_optional(&self) -> bool {
        !matches!(self.operator, Operator::Simple | Operator::Reserved)
    }

    /// Whether it can stand for several segments of a path.
    pub fn spans_segments(&self) -> bool {
        match self.operator {
            Operator::Reserved => true,
            Operator::Simple | Operator::Segment => self.is_exploded(),
            _ => false,
        }
    }
}

pub(super) fn parse(template: &str) -> Result<Vec<Part>, String> {
    if template.len() > MAX_BYTES {
        return Err(format!("it is longer than {MAX_BYTES} bytes"));
    }
    let mut parts = Vec::new();
    let mut rest = template;
    while let Some((text, after_brace)) = rest.split_once('{') {
        add_text(&mut parts, text)?;
        match after_brace.split_once('}') {
            Some((inside, after)) if !inside.contains('{') => {
                add_expression(&mut parts, parse_expression(inside)?);
                rest = after;
            }
            _ => return Err("it has a `{` that is not closed".into()),
        }
    }
    add_text(&mut parts, rest)?;
    if parts.iter().filter_map(Part::expression).count() > MAX_EXPRESSIONS {
        return Err(format!("it has more than {MAX_EXPRESSIONS} expressions in braces"));
    }
    Ok(parts)
}

fn add_text(parts: &mut Vec<Part>, text: &str) -> Result<(), String> {
    if text.contains('}') {
        return Err("it has a `}` that closes nothing; write `%7D` for the character".into());
    }
    if !text.is_empty() {
        parts.push(Part::Text(text.to_owned()));
    }
    Ok(())
}

fn add_expression(parts: &mut Vec<Part>, expression: Expression) {
    let operator = expression.operator;
    if matches!(operator, Operator::Segment | Operator::Label) {
        // `{/a,b}` expands as `{/a}{/b}` does.
        for variable in expression.variables {
            parts.push(Part::Expression(Expression { operator, variables: vec![variable] }));
        }
        return;
    }
    // Named values come in any order, so `{?a}{&b}` is read as `{?a,b}`.
    if let Some(Part::Expression(previous)) = parts.last_mut()
        && matches!(
            (previous.operator, operator),
            (Operator::Query | Operator::MoreQuery, Operator::MoreQuery)
                | (Operator::Query, Operator::Query)
                | (Operator::Parameters, Operator::Parameters)
        )
    {
        previous.variables.extend(expression.variables);
        return;
    }
    parts.push(Part::Expression(expression));
}

fn parse_expression(inside: &str) -> Result<Expression, String> {
    let operator = match inside.chars().next() {
        Some('+') => Operator::Reserved,
        Some('#') => Operator::Fragment,
        Some('.') => Operator::Label,
        Some('/') => Operator::Segment,
        Some(';') => Operator::Parameters,
        Some('?') => Operator::Query,
        Some('&') => Operator::MoreQuery,
        Some(unknown @ ('=' | '!' | '|')) => {
            return Err(format!("it starts an expression with `{unknown}`, to which RFC 6570 gives no meaning"));
        }
        _ => Operator::Simple,
    };
    let list = if operator == Operator::Simple { inside } else { &inside[1..] };
    let variables = list.split(',').map(parse_variable).collect::<Result<_, _>>()?;
    Ok(Expression { operator, variables })
}

/// A name can have any characters, since servers write `{file-name}`, which the RFC does not allow.
fn parse_variable(text: &str) -> Result<Variable, String> {
    let mut name = text.trim();
    let mut is_exploded = false;
    let mut max_characters = None;
    if let Some(before) = name.strip_suffix('*') {
        name = before;
        is_exploded = true;
    } else if let Some((before, digits)) = name.rsplit_once(':')
        && let Ok(number) = digits.parse()
    {
        name = before;
        max_characters = Some(number);
    }
    if name.is_empty() {
        return Err("it has a variable with no name".into());
    }
    Ok(Variable { name: name.to_owned(), is_exploded, max_characters })
}
