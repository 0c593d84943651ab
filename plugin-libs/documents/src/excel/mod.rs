mod workbook;

pub use workbook::write;
