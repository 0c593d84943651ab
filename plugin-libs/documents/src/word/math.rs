//! Writes an equation on one line, so that a half is `(1)/(2)` and not `12`.

use crate::xml::Element;

pub fn linear(element: &Element) -> String {
    let part = |name| element.child(name).map(linear).unwrap_or_default();
    let parts = |name, between: &str| element.children_named(name).map(linear).collect::<Vec<_>>().join(between);
    // The properties of `nary` are in `naryPr`, and so on.
    let setting = |name, default: &str| {
        let properties = element.child(&format!("{}Pr", element.name()));
        properties.and_then(|properties| properties.property(name)).as_deref().unwrap_or(default).to_owned()
    };
    let scripts = || wrapped("_", &part("sub")) + &wrapped("^", &part("sup"));
    match element.name() {
        "t" => element.text.clone(),
        "del" => format!("[Deleted: {}]", all_of(element)),
        "f" if setting("type", "bar") == "noBar" => format!("{} over {}", part("num"), part("den")),
        "f" => format!("({})/({})", part("num"), part("den")),
        "sSub" | "sSup" | "sSubSup" => part("e") + &scripts(),
        "sPre" => scripts() + &part("e"),
        "rad" => format!("{}√({})", wrapped("^", &part("deg")), part("e")),
        "nary" => format!("{}{} {}", setting("chr", "∫"), scripts(), part("e")),
        "d" => setting("begChr", "(") + &parts("e", &setting("sepChr", "|")) + &setting("endChr", ")"),
        "func" => format!("{} {}", part("fName"), part("e")),
        "limLow" => part("e") + &wrapped("_", &part("lim")),
        "limUpp" => part("e") + &wrapped("^", &part("lim")),
        "acc" => part("e") + &setting("chr", "\u{302}"),
        "bar" => format!("bar({})", part("e")),
        "m" => format!("[{}]", parts("mr", "; ")),
        "mr" => parts("e", ", "),
        "eqArr" => parts("e", "; "),
        "oMathPara" => parts("oMath", "\n"),
        _ => all_of(element),
    }
}

fn all_of(element: &Element) -> String {
    element.children.iter().map(linear).collect()
}

fn wrapped(sign: &str, script: &str) -> String {
    if script.is_empty() { String::new() } else { format!("{sign}{{{script}}}") }
}
