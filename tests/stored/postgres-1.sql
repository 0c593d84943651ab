-- A database of schema version 1, with the memory plugin's graph, a session and a task. Every later release must open it.
CREATE SCHEMA IF NOT EXISTS toolbay;
CREATE TABLE toolbay.version (version integer NOT NULL);
INSERT INTO toolbay.version VALUES (1);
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
INSERT INTO toolbay.spaces (tenant, plugin, subject, used) VALUES ('default', 'memory', '', 229);
INSERT INTO toolbay.entries VALUES (1, 'default', 'graph.v1', '\x7B22656E746974696573223A5B7B226E616D65223A22416461222C22656E7469747954797065223A22706572736F6E222C226F62736572766174696F6E73223A5B226EC3A965204279726F6E225D7D5D2C2272656C6174696F6E73223A5B7B2266726F6D223A22416461222C22746F223A22456E67696E65222C2272656C6174696F6E54797065223A2270726F6772616D73227D5D7D');
INSERT INTO toolbay.state_key VALUES ('\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f');
INSERT INTO toolbay.sessions VALUES ('2e6b400dbd6bd1e53899102921232cf1', 'a', 'ann', '{"version":1,"client":{"revision":"V2025_11_25","capabilities":{"elicitation":{"form":{}}},"log_level":"info","declared":true},"interests":{"toolsListChanged":true,"promptsListChanged":true,"resourcesListChanged":true,"resourceSubscriptions":["note://n"]}}', now() + interval '1 hour');
INSERT INTO toolbay.tasks VALUES ('f954fcc23e457335c92aafa4292b5b42', 'a', 'ann', NULL, false, 2, '{"taskId":"f954fcc23e457335c92aafa4292b5b42","status":"completed","createdAt":"2027-01-02T05:13:56.003Z","lastUpdatedAt":"2027-01-02T05:13:56.005Z","ttlMs":3600002,"pollIntervalMs":500,"result":{"content":[{"type":"text","text":"done for nobody"}],"resultType":"complete"}}', now() + interval '1 hour');
