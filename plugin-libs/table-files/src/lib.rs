//! Reads CSV, TSV, JSON Lines and Excel files as typed tables.
