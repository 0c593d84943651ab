-- CREATE SCHEMA IF NOT EXISTS needs the right to create one, even when the schema is there.
DO $$ BEGIN
    IF to_regnamespace('toolbay') IS NULL THEN
        CREATE SCHEMA toolbay;
    END IF;
EXCEPTION WHEN insufficient_privilege THEN
    RAISE 'this role may not create a schema; have the database''s owner run: CREATE SCHEMA toolbay AUTHORIZATION %',
        quote_ident(current_user);
END $$;
CREATE TABLE toolbay.version (version integer NOT NULL);
INSERT INTO toolbay.version VALUES (0);
CREATE TABLE toolbay.state_key (key bytea NOT NULL);

CREATE TABLE toolbay.spaces (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant text NOT NULL, plugin text NOT NULL, subject text NOT NULL,
    used bigint NOT NULL DEFAULT 0,
    UNIQUE (tenant, plugin, subject)
);
-- Names are bytes, since they sort as bytes and may hold NUL.
CREATE TABLE toolbay.entries (
    space bigint NOT NULL REFERENCES toolbay.spaces ON DELETE CASCADE,
    bucket bytea NOT NULL, key bytea NOT NULL, value bytea NOT NULL,
    PRIMARY KEY (space, bucket, key)
);

CREATE TABLE toolbay.replicas (id text PRIMARY KEY, seen timestamptz NOT NULL);
CREATE TABLE toolbay.sessions (
    id text PRIMARY KEY,
    tenant text NOT NULL, subject text NOT NULL,
    memory text NOT NULL,
    expires timestamptz NOT NULL
);
CREATE INDEX ON toolbay.sessions (expires);
CREATE TABLE toolbay.tasks (
    id text PRIMARY KEY,
    tenant text NOT NULL, subject text NOT NULL,
    -- The replica that runs it, until it ends.
    replica text,
    lost boolean NOT NULL DEFAULT false,
    version bigint NOT NULL,
    description text NOT NULL,
    expires timestamptz
);
CREATE INDEX ON toolbay.tasks (expires);
CREATE INDEX ON toolbay.tasks (replica) WHERE replica IS NOT NULL;
-- Messages of the relay that are too long for NOTIFY.
CREATE TABLE toolbay.letters (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    body text NOT NULL,
    sent timestamptz NOT NULL DEFAULT now()
);
