use crate::{error::Error, output::Output, package::Package};

pub fn write(package: &mut Package<'_>, part: &str, output: &mut Output) -> Result<(), Error> {
    for paragraph in package.read_whole(part)?.descendants("p") {
        output.line(&paragraph.descendants("t").iter().map(|text| text.text.as_str()).collect::<String>())?;
    }
    Ok(())
}
