-- A database has the data of one config, so `owner` is always empty. It is there because SQLite's tables have it.
ALTER TABLE toolbay.spaces ADD COLUMN owner text NOT NULL DEFAULT '';

-- Only a config can tell whether a name was a key's or a token's, so the first one that has the tenant settles it.
-- The constraint is checked row by row, and a subject's new name could be another's old one.
ALTER TABLE toolbay.spaces DROP CONSTRAINT spaces_tenant_plugin_subject_key;
UPDATE toolbay.spaces SET subject = 'unknown:' || subject WHERE subject <> '';
ALTER TABLE toolbay.spaces ADD UNIQUE (tenant, plugin, subject);
UPDATE toolbay.sessions SET subject = 'unknown:' || subject WHERE subject <> '';
UPDATE toolbay.tasks SET subject = 'unknown:' || subject WHERE subject <> '';

CREATE TABLE toolbay.secrets (
    owner text NOT NULL, tenant text NOT NULL, name text NOT NULL, subject text NOT NULL,
    key_id text NOT NULL,
    sealed bytea NOT NULL,
    PRIMARY KEY (owner, tenant, name, subject, key_id)
);
CREATE TABLE toolbay.tenants (
    owner text NOT NULL, tenant text NOT NULL,
    -- A JSON object, with its keys, its paths and whether it has left.
    identity text NOT NULL,
    PRIMARY KEY (owner, tenant)
);
CREATE TABLE toolbay.aliases (
    owner text NOT NULL, tenant text NOT NULL, subject text NOT NULL, alias text NOT NULL,
    PRIMARY KEY (owner, tenant, subject),
    UNIQUE (owner, tenant, alias)
);
