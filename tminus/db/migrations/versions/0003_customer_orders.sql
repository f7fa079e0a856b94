-- Buyers type "#W-1001" as "w1001".
CREATE FUNCTION order_key(number text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN upper(translate(number, '#- ', ''));

-- An order's lines are those of order_lines with its day and sold_as, so that a long import writes them once.
CREATE TABLE customer_orders (
    store_id integer NOT NULL DEFAULT current_store(),
    placed_on date NOT NULL,
    shipped_on date,
    -- Empty for an order that the platform keeps up to date.
    imported_on date,
    number_key text COLLATE "C" NOT NULL,
    number text NOT NULL,
    sold_as text COLLATE "C" NOT NULL,
    customer text,
    email text,
    state text NOT NULL,
    parcels jsonb,
    -- A shop that has moved platforms has used some numbers twice.
    PRIMARY KEY (store_id, number_key, placed_on, sold_as)
);
CREATE INDEX ON customer_orders (store_id, placed_on);
CREATE INDEX ON customers (store_id, external_id) WHERE external_id IS NOT NULL;
CALL keep_apart('customer_orders');

INSERT INTO customer_orders (store_id, placed_on, imported_on, number_key, number, sold_as, customer, email, state)
SELECT store_id, day, day, order_key(order_id), order_id, order_id, min(customer),
       CASE WHEN min(customer) LIKE '%@%' THEN lower(min(customer)) END, 'unknown'
FROM order_lines WHERE order_id IS NOT NULL AND quantity > 0 AND length(order_id) <= 100
GROUP BY store_id, day, order_id HAVING min(customer) = max(customer);

-- Fulfilment was not kept before, so the platform's recent orders are read once more.
UPDATE services SET state = state || jsonb_build_object('pulled_at', (state ->> 'pulled_at')::timestamptz - interval '30 days')
WHERE kind = 'platform' AND state ? 'pulled_at';
