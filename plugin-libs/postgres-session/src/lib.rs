//! A connection to PostgreSQL from inside the sandbox, with TLS, SCRAM and a read-only mode.
