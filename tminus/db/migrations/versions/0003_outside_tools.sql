CREATE TABLE outside_servers (
    store_id integer NOT NULL DEFAULT current_store() REFERENCES stores,
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL,
    -- Its host or program. The rest of an address or a command may be a secret.
    place text NOT NULL,
    sealed bytea NOT NULL,
    listed_at timestamptz NOT NULL,
    problem text,
    UNIQUE (store_id, name)
);

CREATE TABLE outside_tools (
    store_id integer NOT NULL DEFAULT current_store() REFERENCES stores,
    server_id bigint NOT NULL REFERENCES outside_servers ON DELETE CASCADE,
    name text NOT NULL,
    own_name text NOT NULL,
    description text NOT NULL,
    schema json NOT NULL,
    version text NOT NULL,
    mark text NOT NULL DEFAULT 'write' CHECK (mark IN ('write', 'read-only', 'tracking')),
    carrier text NOT NULL DEFAULT '',
    withdrawn boolean NOT NULL DEFAULT false,
    PRIMARY KEY (store_id, name)
);

CREATE TABLE outside_calls (
    store_id integer NOT NULL DEFAULT current_store() REFERENCES stores,
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    proposal_id text NOT NULL,
    server_id bigint NOT NULL,
    tool text NOT NULL,
    status text NOT NULL DEFAULT 'pending' CHECK (status IN ('pending', 'started', 'done', 'failed', 'unknown')),
    result text NOT NULL DEFAULT '',
    approved_at timestamptz NOT NULL,
    due_at timestamptz,
    -- Stop reads this of all work that it holds. A call is never tried again.
    failures integer NOT NULL DEFAULT 0,
    UNIQUE (store_id, proposal_id)
);
CREATE INDEX ON outside_calls (store_id, due_at) WHERE due_at IS NOT NULL;
CREATE TRIGGER approved BEFORE INSERT ON outside_calls FOR EACH ROW EXECUTE FUNCTION require_approval();

CALL keep_apart('outside_servers', 'outside_tools', 'outside_calls');
