use crate::{error::Error, output::Output, package::Package, xml::Element};

pub fn write(package: &mut Package<'_>, part: &str, output: &mut Output) -> Result<(), Error> {
    let text_of = |item: &Element| item.descendants("t").iter().map(|text| text.text.as_str()).collect::<String>();
    let relationships = package.relationships(part)?;
    let mut strings = Vec::new();
    for part in relationships.targets("sharedStrings") {
        strings.extend(package.read_whole(part)?.children.iter().map(text_of));
    }
    for sheet in relationships.targets("worksheet") {
        for row in package.read_whole(sheet)?.descendants("row") {
            let cells = row.children.iter().map(|cell| match (cell.attribute("t").as_deref(), cell.child("v")) {
                (Some("s"), Some(value)) => strings.get(value.text.parse().unwrap_or(0)).cloned().unwrap_or_default(),
                (_, Some(value)) => value.text.clone(),
                (_, None) => text_of(cell),
            });
            output.line(&cells.collect::<Vec<_>>().join(" | "))?;
        }
    }
    Ok(())
}
