-- What is still to be said in a chat. The chat's row in `services` is the work, so a dead one fails once, not per message.
CREATE TABLE chat_messages (
    store_id integer NOT NULL DEFAULT current_store(),
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    service_id bigint NOT NULL REFERENCES services ON DELETE CASCADE,
    title text NOT NULL,
    text text NOT NULL,
    created_at timestamptz NOT NULL
);
CREATE INDEX ON chat_messages (service_id, id);

CREATE TABLE digests (
    store_id integer PRIMARY KEY DEFAULT current_store() REFERENCES stores,
    -- The last audit entry that a digest has covered.
    told_up_to bigint NOT NULL,
    due_at timestamptz
);
INSERT INTO digests (store_id, told_up_to, due_at)
SELECT id, (SELECT coalesce(max(id), 0) FROM audit WHERE store_id = s.id),
       ((now() AT TIME ZONE 'UTC')::date + 1 + time '08:00') AT TIME ZONE coalesce(z.name, 'UTC')
FROM stores s LEFT JOIN pg_timezone_names z ON z.name = s.timezone WHERE rehearsal_now IS NULL;

-- The secret in the address of a store's calendar of deadlines.
CREATE TABLE feeds (
    store_id integer PRIMARY KEY DEFAULT current_store() REFERENCES stores,
    secret_hash bytea NOT NULL UNIQUE,
    sealed bytea NOT NULL
);

CALL keep_apart('chat_messages', 'digests', 'feeds');

-- How long since any worker gave a sign of life. A store may know that much of the queue, and no more.
CREATE FUNCTION worker_silence() RETURNS interval LANGUAGE sql STABLE SECURITY DEFINER
RETURN now() - (SELECT max(last_heartbeat) FROM procrastinate_workers);
