//! MathML as TeX, which keeps a formula's structure on one line.

use super::element::{
    Node, attribute, child_elements, classes, filled_attribute, is_blank_text, name, own_text, plain_text,
};

/// Below this depth a formula is only its symbols, which bounds the recursion.
const MAX_DEPTH: usize = 40;

/// The author's own TeX where the page has it, or else TeX made from the markup.
pub fn tex(math: Node) -> String {
    let is_source =
        |node: &Node| name(*node) == "annotation" && attribute(*node, "encoding") == Some("application/x-tex");
    let whole_formula = child_elements(math).find(|child| name(*child) == "semantics");
    if child_elements(math).count() == 1
        && let Some(source) = whole_formula.and_then(|formula| formula.children().find(is_source))
    {
        return plain_text(source);
    }
    let made = convert(math, 0);
    if made.is_empty() { filled_attribute(math, "alttext").unwrap_or_default().into() } else { made }
}

/// Whether it only draws the formula that stands before it. Its text would be the same symbols without their structure.
pub fn is_drawing_of_formula(node: Node) -> bool {
    // These are KaTeX's and MediaWiki's.
    if !classes(node).any(|class| class == "katex-html" || class.starts_with("mwe-math-fallback-image")) {
        return false;
    }
    let before = node.prev_siblings().find(|sibling| !is_blank_text(*sibling));
    before.is_some_and(|before| before.children().any(|child| name(child) == "math"))
}

fn convert(node: Node, depth: usize) -> String {
    if let Some(text) = own_text(node) {
        return text.trim().into();
    }
    if depth > MAX_DEPTH {
        return node.descendants().filter_map(own_text).collect::<Vec<_>>().join(" ");
    }
    let is_part = |child: &Node| !child.value().is_comment() && !is_blank_text(*child);
    let parts: Vec<_> = node.children().filter(is_part).map(|child| convert(child, depth + 1)).collect();
    match (name(node), parts.as_slice()) {
        ("annotation" | "annotation-xml" | "mphantom", _) => String::new(),
        ("msup", [base, above]) => format!("{}^{{{above}}}", grouped(base)),
        ("msub" | "munder", [base, below]) => format!("{}_{{{below}}}", grouped(base)),
        ("mover", [base, above]) => format!("\\overset{{{above}}}{{{base}}}"),
        ("msubsup" | "munderover", [base, below, above]) => format!("{}_{{{below}}}^{{{above}}}", grouped(base)),
        ("mfrac", [above, below]) if matches!(attribute(node, "linethickness"), Some("0" | "0px" | "0pt" | "0em")) => {
            format!("{{{above} \\atop {below}}}")
        }
        ("mfrac", [above, below]) => format!("\\frac{{{above}}}{{{below}}}"),
        ("mroot", [base, index]) => format!("\\sqrt[{index}]{{{base}}}"),
        ("msqrt", _) => format!("\\sqrt{{{}}}", parts.join(" ")),
        ("mmultiscripts", [base, scripts @ ..]) => with_scripts(node, base, scripts),
        ("mtable", _) => format!("\\begin{{matrix}} {} \\end{{matrix}}", parts.join(" \\\\ ")),
        ("mtr" | "mlabeledtr", _) => parts.join(" & "),
        ("mfenced", _) => {
            let open = attribute(node, "open").unwrap_or("(");
            let close = attribute(node, "close").unwrap_or(")");
            format!("{open}{}{close}", parts.join(", "))
        }
        _ => parts.join(" ").trim().into(),
    }
}

fn grouped(base: &str) -> String {
    if base.contains([' ', '^', '_']) { format!("{{{base}}}") } else { base.into() }
}

/// Scripts come in pairs of a lower and an upper one. Those after `mprescripts` stand before the base.
fn with_scripts(node: Node, base: &str, scripts: &[String]) -> String {
    let pairs = |scripts: &[String]| -> String {
        let signs = ['_', '^'].into_iter().cycle();
        let filled = signs.zip(scripts).filter(|(_, script)| !script.is_empty());
        filled.map(|(sign, script)| format!("{sign}{{{script}}}")).collect()
    };
    let divider = child_elements(node).skip(1).position(|child| name(child) == "mprescripts");
    match divider {
        Some(index) => format!("{{}}{}{}{}", pairs(&scripts[index + 1..]), grouped(base), pairs(&scripts[..index])),
        None => format!("{}{}", grouped(base), pairs(scripts)),
    }
}
