CREATE TABLE spaces (
    id INTEGER PRIMARY KEY,
    tenant TEXT NOT NULL, plugin TEXT NOT NULL, subject TEXT NOT NULL,
    used INTEGER NOT NULL DEFAULT 0,
    UNIQUE (tenant, plugin, subject)
) STRICT;
CREATE TABLE entries (
    space INTEGER NOT NULL REFERENCES spaces ON DELETE CASCADE,
    bucket TEXT NOT NULL, key TEXT NOT NULL, value BLOB NOT NULL,
    PRIMARY KEY (space, bucket, key)
) STRICT;
