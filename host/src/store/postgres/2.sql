-- Each requestState that has yet to be used.
CREATE TABLE toolbay.tickets (id bytea PRIMARY KEY, expires timestamptz NOT NULL);
CREATE INDEX ON toolbay.tickets (expires);
