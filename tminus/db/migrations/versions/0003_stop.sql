-- Each press of Stop. Until it is resumed, nothing that was approved leaves the store.
CREATE TABLE stops (
    store_id integer NOT NULL DEFAULT current_store() REFERENCES stores,
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at timestamptz NOT NULL,
    by text NOT NULL,
    -- Set when a restore stopped the store: what happened after this time is not known here.
    backup_at timestamptz,
    resumed_at timestamptz
);
CREATE UNIQUE INDEX stopped_once ON stops (store_id) WHERE resumed_at IS NULL;
CREATE INDEX ON stops (store_id) WHERE backup_at IS NOT NULL;

-- Work that fell due while the store was stopped. Its own row has no `due_at` meanwhile.
CREATE TABLE held_work (
    store_id integer NOT NULL DEFAULT current_store() REFERENCES stores,
    work text NOT NULL,
    row_id text NOT NULL,
    since timestamptz NOT NULL,
    -- Why resuming is not enough, and the merchant must say whether it goes.
    doubt text,
    PRIMARY KEY (store_id, work, row_id)
);

CALL keep_apart('stops', 'held_work');
