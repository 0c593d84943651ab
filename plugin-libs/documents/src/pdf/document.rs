use crate::{error::Error, output::Output};
use hayro_syntax::content::ops::TypedInstruction;

pub fn write(file: Vec<u8>, output: &mut Output) -> Result<(), Error> {
    let pdf = hayro_syntax::Pdf::new(file).map_err(Error::damaged)?;
    for (index, page) in pdf.pages().iter().enumerate() {
        output.line(&format!("[Page {} of {}]", index + 1, pdf.pages().len()))?;
        let mut operations = page.typed_operations();
        while let Some(operation) = operations.next() {
            if let TypedInstruction::ShowText(text) = operation {
                output.line(&String::from_utf8_lossy(text.0.as_bytes()))?;
            }
        }
    }
    Ok(())
}
