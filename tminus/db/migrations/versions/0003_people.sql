-- A person has one password for all of their stores.
CREATE TABLE accounts (
    email text PRIMARY KEY,
    password_hash text NOT NULL
);

CREATE TABLE members (
    store_id integer NOT NULL DEFAULT current_store() REFERENCES stores,
    id bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    email text NOT NULL,
    name text NOT NULL,
    role text NOT NULL CHECK (role IN ('owner', 'approver', 'viewer')),
    spending_limit numeric CHECK (spending_limit IS NULL OR (spending_limit >= 0 AND role = 'approver')),
    -- Until the invitation is accepted, the row gives no right.
    joined boolean NOT NULL DEFAULT false,
    PRIMARY KEY (store_id, email)
);
CREATE INDEX ON members (email);

-- A credential without an email came from the operator's terminal, and is limited by its scope alone.
ALTER TABLE credentials
    DROP CONSTRAINT credentials_kind_check,
    ADD CHECK (kind IN ('link', 'session', 'token', 'invitation', 'recovery')),
    ADD id bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    ADD email text,
    -- It ends with this membership. For a session on a rehearsal's copy, that is one of the store itself.
    ADD member_id bigint REFERENCES members (id) ON DELETE CASCADE,
    ADD CHECK ((email IS NULL) = (member_id IS NULL)),
    ADD scope text NOT NULL DEFAULT 'own' CHECK (scope IN ('read', 'propose', 'decide', 'own')),
    ADD label text NOT NULL DEFAULT '',
    ADD used_at timestamptz;
CREATE INDEX ON credentials (store_id, kind);
CREATE INDEX ON credentials (email);
CREATE INDEX ON credentials (member_id);

-- The first of two approvals. An edit makes a new proposal, which has none.
CREATE TABLE first_approvals (
    store_id integer NOT NULL DEFAULT current_store(),
    proposal_id text NOT NULL,
    email text NOT NULL,
    actor text NOT NULL,
    PRIMARY KEY (store_id, proposal_id, email),
    FOREIGN KEY (store_id, proposal_id) REFERENCES proposals,
    FOREIGN KEY (store_id, email) REFERENCES members ON DELETE CASCADE
);

CALL keep_apart('members', 'first_approvals');

-- Tries at a password, counted here so that all web processes share one count. The key is a hash.
CREATE TABLE sign_in_tries (
    key bytea PRIMARY KEY,
    tries integer NOT NULL,
    until timestamptz NOT NULL
);
CREATE INDEX ON sign_in_tries (until);

-- These two belong to no store. With no policy, a store's transaction sees none of their rows.
ALTER TABLE accounts ENABLE ROW LEVEL SECURITY;
ALTER TABLE sign_in_tries ENABLE ROW LEVEL SECURITY;
GRANT SELECT (email) ON accounts TO tminus_store;
GRANT SELECT (until) ON sign_in_tries TO tminus_store;
