-- One go of a run: a chain's resume, an answer of the assistant, a shopper's tool call. Its spans are one value, since
-- they are written and read together. `at` is on the store's clock, and `began` and `ended` on the database's.
CREATE TABLE turns (
    store_id integer NOT NULL DEFAULT current_store(),
    id bigint GENERATED ALWAYS AS IDENTITY,
    uuid uuid NOT NULL DEFAULT gen_random_uuid(),
    run_id text NOT NULL,
    kind text NOT NULL,
    title text NOT NULL,
    event_id text,
    at timestamptz NOT NULL,
    began timestamptz NOT NULL,
    ended timestamptz NOT NULL DEFAULT clock_timestamp(),
    error text,
    -- The decision that it carried out, if any.
    proposal_id text,
    verdict text,
    model_calls integer NOT NULL,
    unpriced_calls integer NOT NULL,
    tokens bigint NOT NULL,
    -- In US dollars, for the calls whose price is known.
    cost numeric NOT NULL,
    -- Empty once the turn has expired, and only its cost is kept.
    spans json,
    -- What a replay needs apart from the store's rows. Empty once those can no longer be wound back to it.
    replay json,
    send_at timestamptz DEFAULT now(),
    sent_to text[] NOT NULL DEFAULT '{}',
    PRIMARY KEY (store_id, id)
);
CREATE INDEX ON turns (store_id, run_id, id);
CREATE INDEX ON turns (store_id, kind, id);
CREATE INDEX ON turns (store_id, event_id) WHERE event_id <> run_id;
CREATE INDEX ON turns (store_id, at) WHERE replay IS NOT NULL;
CREATE INDEX ON turns (store_id, at) WHERE replay IS NULL AND spans IS NOT NULL;
CREATE INDEX ON turns (store_id, at) WHERE model_calls > 0;
CREATE INDEX ON turns (store_id, id) WHERE verdict IN ('edit', 'reject');
CREATE INDEX ON turns (store_id, id) WHERE error IS NOT NULL;
CREATE INDEX ON turns (send_at) WHERE send_at IS NOT NULL;

-- A write that a conversation or a chain started is told in that one's story.
CREATE TABLE told_in (
    store_id integer NOT NULL DEFAULT current_store(),
    thread text NOT NULL,
    kind text NOT NULL,
    run_id text NOT NULL,
    event_id text,
    PRIMARY KEY (store_id, thread)
);

CREATE TABLE run_labels (
    store_id integer NOT NULL DEFAULT current_store(),
    run_id text NOT NULL,
    label text NOT NULL CHECK (label IN ('right', 'wrong')),
    note text NOT NULL,
    by text NOT NULL,
    at timestamptz NOT NULL,
    PRIMARY KEY (store_id, run_id)
);

-- How to undo each statement: the rows that it changed or deleted, or the keys of those that it added. Winding these
-- back gives the store as a turn saw it, so a turn itself copies nothing.
CREATE TABLE row_changes (
    store_id integer NOT NULL DEFAULT current_store(),
    at timestamptz NOT NULL DEFAULT clock_timestamp(),
    relation text NOT NULL,
    added boolean NOT NULL,
    rows json NOT NULL
);
CREATE INDEX ON row_changes (store_id, at);

CALL keep_apart('turns', 'told_in', 'run_labels', 'row_changes');

CREATE PROCEDURE keep_past(name text, operations text[] DEFAULT '{INSERT, UPDATE, DELETE}') LANGUAGE plpgsql AS $$
DECLARE
    operation text;
    key text := (SELECT string_agg(quote_ident(attname), ', ') FROM pg_index JOIN pg_attribute
                 ON attrelid = indrelid AND attnum = ANY(indkey) AND attname <> 'store_id'
                 WHERE indrelid = name::regclass AND indisprimary);
    -- json cannot be compared, so with such a column the rows that an update left alone are kept too.
    altered text := CASE WHEN EXISTS (SELECT FROM pg_attribute WHERE attrelid = name::regclass AND atttypid = 'json'::regtype)
                         THEN 'TABLE went' ELSE 'TABLE went EXCEPT TABLE came' END;
BEGIN
    FOREACH operation IN ARRAY operations LOOP
        -- A function for each, whose statement is then planned once. Before a store's first run there is no past to keep.
        EXECUTE format(
            $f$CREATE FUNCTION %I() RETURNS trigger LANGUAGE plpgsql AS $b$ BEGIN
                   IF EXISTS (SELECT FROM runs WHERE store_id = current_store())
                      OR EXISTS (SELECT FROM turns WHERE store_id = current_store()) THEN
                       INSERT INTO row_changes (relation, added, rows)
                       SELECT %L, %L, json_agg(changed) FROM (
                           SELECT changed, row_number() OVER () / 2000 AS part FROM (%s) changed) numbered
                       GROUP BY part;
                   END IF;
                   RETURN NULL;
               END $b$;
               CREATE TRIGGER %1$I AFTER %5$s ON %2$I REFERENCING %6$s EXECUTE FUNCTION %1$I()$f$,
            lower('past_' || name || '_' || operation), name, operation = 'INSERT',
            CASE operation WHEN 'INSERT' THEN 'SELECT ' || coalesce(key, 'store_id') || ' FROM came'
                           WHEN 'UPDATE' THEN altered ELSE 'TABLE went' END,
            operation,
            CASE operation WHEN 'INSERT' THEN 'NEW TABLE came'
                           WHEN 'UPDATE' THEN 'OLD TABLE went NEW TABLE came' ELSE 'OLD TABLE went' END);
    END LOOP;
END $$;

ALTER TABLE holds ADD number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY;

DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY ARRAY[
        'suppliers', 'products', 'bundle_parts', 'other_stock', 'stock_movements', 'product_history', 'sales_spans',
        'customers', 'customer_orders', 'events', 'runs', 'proposals', 'proposal_lines', 'model_calls',
        'purchase_orders', 'purchase_order_lines', 'sales', 'sale_prices', 'markdowns', 'discount_codes', 'audiences',
        'campaigns', 'audit', 'stops', 'outside_servers', 'outside_tools', 'outside_calls',
        'storefronts', 'listings', 'carts', 'shop_orders', 'holds', 'hand_overs', 'quotes', 'refused_demand'
    ] LOOP
        CALL keep_past(name);
    END LOOP;
END $$;
-- Only its tally changes, thousands of times.
CALL keep_past('messages', '{INSERT}');

-- Order lines have no key and come by the million, so each says itself when it was written.
ALTER TABLE order_lines ADD written_at timestamptz NOT NULL DEFAULT statement_timestamp();
CREATE FUNCTION written_again() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.written_at := statement_timestamp();
    RETURN NEW;
END $$;
CREATE TRIGGER written_again BEFORE UPDATE OF sku_key ON order_lines FOR EACH ROW EXECUTE FUNCTION written_again();
CALL keep_past('order_lines', '{UPDATE, DELETE}');
