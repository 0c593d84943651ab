-- The links that users have been given to sign in with. A link is no credential, so its id need not be hidden.
CREATE TABLE toolbay.sign_in_links (
    id text PRIMARY KEY,
    -- A JSON object that says who is to sign in to what.
    purpose text NOT NULL UNIQUE,
    expires timestamptz NOT NULL
);
CREATE INDEX ON toolbay.sign_in_links (expires);
