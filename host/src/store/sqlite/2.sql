-- Each config, and each plugin file that is run by its path, owns its own rows in the other tables.
CREATE TABLE owners (
    name TEXT PRIMARY KEY,
    -- The file that last used the data. It is empty where none does.
    used_by TEXT NOT NULL,
    -- The owner whose data this was, until it was moved to PostgreSQL or to another owner.
    copy_of TEXT NOT NULL DEFAULT '',
    -- Milliseconds since 1970.
    since INTEGER NOT NULL DEFAULT (CAST(unixepoch('subsec') * 1000 AS INTEGER))
) STRICT;
-- All configs shared version 1's data, and nothing says which of them used what.
INSERT INTO owners (name, used_by) VALUES ('0.1.0', '');
-- What is known of that data: the parts that each owner has copied, and the names that were its keys'.
CREATE TABLE taken (
    owner TEXT NOT NULL, tenant TEXT NOT NULL, item TEXT NOT NULL,
    PRIMARY KEY (owner, tenant, item)
) STRICT;

-- AUTOINCREMENT never gives an id twice, so no space can find another's entries.
CREATE TABLE new_spaces (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    owner TEXT NOT NULL, tenant TEXT NOT NULL, plugin TEXT NOT NULL, subject TEXT NOT NULL,
    used INTEGER NOT NULL DEFAULT 0,
    UNIQUE (owner, tenant, plugin, subject)
) STRICT;
-- Only a config can tell whether a name was a key's or a token's.
INSERT INTO new_spaces
    SELECT id, '0.1.0', tenant, plugin, iif(subject = '', '', 'unknown:' || subject), used FROM spaces;
DROP TABLE spaces;
ALTER TABLE new_spaces RENAME TO spaces;
-- The sqlite3 program leaves foreign keys off, so a space that was deleted there left its entries.
DELETE FROM entries WHERE space NOT IN (SELECT id FROM spaces);
CREATE TRIGGER entries_go_with_their_space AFTER DELETE ON spaces BEGIN
    DELETE FROM entries WHERE space = old.id;
END;

CREATE TABLE secrets (
    owner TEXT NOT NULL, tenant TEXT NOT NULL, name TEXT NOT NULL, subject TEXT NOT NULL,
    key_id TEXT NOT NULL,
    sealed BLOB NOT NULL,
    PRIMARY KEY (owner, tenant, name, subject, key_id)
) STRICT;
CREATE TABLE tenants (
    owner TEXT NOT NULL, tenant TEXT NOT NULL,
    -- A JSON object, with its keys, its paths and whether it has left.
    identity TEXT NOT NULL,
    PRIMARY KEY (owner, tenant)
) STRICT;
CREATE TABLE aliases (
    owner TEXT NOT NULL, tenant TEXT NOT NULL, subject TEXT NOT NULL, alias TEXT NOT NULL,
    PRIMARY KEY (owner, tenant, subject),
    UNIQUE (owner, tenant, alias)
) STRICT;
