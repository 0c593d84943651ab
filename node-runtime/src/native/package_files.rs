//! The package's own files, as `node:fs` reads them. Every path is absolute and normalized.

use crate::package::{self, Kind};
use rquickjs::{Ctx, Function, Object, Result, TypedArray};

/// What `size` gives for a folder.
const FOLDER: f64 = -1.0;

pub fn define<'js>(context: &Ctx<'js>, exports: &Object<'js>) -> Result<()> {
    exports.set("size", Function::new(context.clone(), size)?)?;
    exports.set("read", Function::new(context.clone(), read)?)?;
    exports.set("children", Function::new(context.clone(), |path: String| package::children(&path))?)
}

fn size(path: String) -> Option<f64> {
    match package::kind(&path)? {
        Kind::File { size } => Some(size as f64),
        Kind::Folder => Some(FOLDER),
    }
}

fn read(context: Ctx<'_>, path: String) -> Result<Option<TypedArray<'_, u8>>> {
    package::read(&path).map(|contents| TypedArray::new_copy(context, contents)).transpose()
}
