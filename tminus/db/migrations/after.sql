-- Run after every upgrade, in its transaction.

-- A process of an earlier release may still be running. It knows none of the newer rules, such as who may approve,
-- so it must not read or write a store's rows. Every policy calls current_store().
CREATE OR REPLACE FUNCTION refuse_other_format() RETURNS integer LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    RAISE 'This database was upgraded to format {format}. Restart this process with the newer T-Minus.'
    USING ERRCODE = 'cannot_connect_now';
END $$;

CREATE OR REPLACE FUNCTION current_store() RETURNS integer LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE WHEN current_setting('tminus.format', true) = '{format}'
            THEN nullif(current_setting('tminus.store', true), '')::integer
            WHEN current_setting('tminus.store', true) <> '' THEN refuse_other_format() END;

-- The scan for due work reads these. They are on an expression, so that no query about one store can use them.
DO $$
DECLARE
    name text;
BEGIN
    FOR name IN SELECT relname FROM pg_class t JOIN pg_attribute ON attrelid = t.oid AND attname = 'due_at'
                WHERE relkind = 'r' AND relrowsecurity AND relnamespace = current_schema()::regnamespace LOOP
        EXECUTE format(
            'CREATE INDEX IF NOT EXISTS %I ON %I (timezone(''UTC'', due_at)) WHERE due_at IS NOT NULL',
            name || '_due_anywhere', name
        );
    END LOOP;
END $$;
CREATE INDEX IF NOT EXISTS stores_on_a_rehearsal_clock ON stores (id, rehearsal_now) WHERE rehearsal_now IS NOT NULL;
