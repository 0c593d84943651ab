//! Queries SQLite, PostgreSQL, and CSV, JSON Lines and Excel files with SQL.
