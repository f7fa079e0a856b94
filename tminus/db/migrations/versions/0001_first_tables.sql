-- Times are on the store's clock. A row with a `due_at` is work for the scheduler from that time on.

CREATE FUNCTION current_store() RETURNS integer LANGUAGE sql STABLE PARALLEL SAFE
RETURN nullif(current_setting('tminus.store', true), '')::integer;

CREATE TABLE stores (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL,
    name_key text NOT NULL UNIQUE,
    currency text NOT NULL,
    timezone text NOT NULL,
    rehearsal_now timestamptz,
    -- The newest proposal that the rehearsal clock has stopped for.
    clock_stopped_for bigint NOT NULL DEFAULT 0,
    demo boolean NOT NULL DEFAULT false,
    -- A store has one copy at most, on which its events are rehearsed.
    copy_of integer UNIQUE REFERENCES stores,
    settings jsonb NOT NULL DEFAULT '{}'
);

CREATE TABLE credentials (
    store_id integer NOT NULL DEFAULT current_store() REFERENCES stores,
    secret_hash bytea PRIMARY KEY,
    kind text NOT NULL CHECK (kind IN ('link', 'session', 'token')),
    person text NOT NULL,
    -- On the wall clock, in a rehearsal too.
    expires_at timestamptz NOT NULL
);

-- What a store is connected to. `sealed` holds the addresses and secrets together, encrypted, so that
-- neither can be changed without the other.
CREATE TABLE services (
    store_id integer NOT NULL DEFAULT current_store() REFERENCES stores,
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind text NOT NULL CHECK (kind IN ('platform', 'uploads', 'mail', 'model', 'calendar')),
    name text NOT NULL,
    sealed bytea NOT NULL,
    state jsonb NOT NULL DEFAULT '{}',
    -- Rises whenever there is new work, so that work which arrives in mid-job is not lost.
    pokes bigint NOT NULL DEFAULT 0,
    due_at timestamptz,
    failures integer NOT NULL DEFAULT 0,
    last_error text
);
CREATE UNIQUE INDEX one_service_of_a_kind ON services (store_id, kind) WHERE kind <> 'calendar';
CREATE INDEX ON services (store_id, due_at);

-- Catalogue, history and customers

CREATE TABLE suppliers (
    store_id integer NOT NULL DEFAULT current_store() REFERENCES stores,
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL,
    name_key text NOT NULL,
    email text,
    lead_time_days integer CHECK (lead_time_days >= 0),
    min_order_value numeric,
    currency text,
    exchange_rate numeric CHECK (exchange_rate > 0),
    freight numeric,
    free_freight_over numeric,
    UNIQUE (store_id, name_key)
);

CREATE TABLE products (
    store_id integer NOT NULL DEFAULT current_store() REFERENCES stores,
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- The merchant's or the platform's own id, which tells apart variants that share a SKU.
    external_id text,
    sku text NOT NULL,
    sku_key text NOT NULL,
    title text NOT NULL,
    status text NOT NULL DEFAULT 'active' CHECK (status IN ('active', 'discontinued', 'draft', 'archived')),
    type text CHECK (type IN ('product', 'gift card', 'fee')),
    added_on date NOT NULL,
    price numeric CHECK (price >= 0),
    compare_at_price numeric CHECK (compare_at_price >= 0),
    cost numeric CHECK (cost > 0),
    on_hand integer,
    counted_on date,
    supplier_id bigint REFERENCES suppliers,
    supplier_sku text,
    supplier_cost numeric CHECK (supplier_cost > 0),
    pack_size integer NOT NULL DEFAULT 1 CHECK (pack_size > 0),
    min_order_qty integer NOT NULL DEFAULT 1 CHECK (min_order_qty > 0),
    tags text[] NOT NULL DEFAULT '{}',
    UNIQUE (store_id, external_id)
);
CREATE INDEX ON products (store_id, sku_key);
CREATE INDEX ON products (supplier_id);

-- What the store's platform was last known to show. Where `products` differs, a write or an upload is owed.
CREATE TABLE mirrors (
    store_id integer NOT NULL DEFAULT current_store(),
    product_id bigint PRIMARY KEY REFERENCES products,
    variant_id text,
    price numeric,
    compare_at numeric,
    on_hand integer,
    -- Values of ours that may have reached it since. Seeing one there is never the merchant's own change.
    sent_prices numeric[] NOT NULL DEFAULT '{}',
    sent_compare_ats numeric[] NOT NULL DEFAULT '{}',
    stock_sent boolean NOT NULL DEFAULT false,
    -- The platform no longer lists it. The row stays, since a product out of the bin may still have a sale price.
    gone boolean NOT NULL DEFAULT false,
    UNIQUE (store_id, variant_id)
);

CREATE TABLE bundle_parts (
    store_id integer NOT NULL DEFAULT current_store(),
    bundle_id bigint NOT NULL REFERENCES products,
    product_id bigint NOT NULL REFERENCES products,
    quantity integer NOT NULL CHECK (quantity > 0),
    PRIMARY KEY (bundle_id, product_id)
);

-- Stock at the locations that do not sell. `products.on_hand` is that of the one that does.
CREATE TABLE other_stock (
    store_id integer NOT NULL DEFAULT current_store(),
    product_id bigint NOT NULL REFERENCES products,
    location text NOT NULL,
    on_hand integer NOT NULL,
    keep integer NOT NULL DEFAULT 0,
    PRIMARY KEY (product_id, location)
);

-- Deliveries and transfers. Sales estimated for the days before one cannot have come out of it.
CREATE TABLE stock_movements (
    store_id integer NOT NULL DEFAULT current_store(),
    product_id bigint NOT NULL REFERENCES products,
    day date NOT NULL,
    quantity integer NOT NULL,
    PRIMARY KEY (product_id, day)
);

-- What a product costs in the store's currency.
CREATE VIEW product_costs WITH (security_invoker) AS
SELECT p.id, CASE WHEN s.currency <> (SELECT currency FROM stores) AND p.supplier_cost IS NOT NULL
                  THEN greatest(round(p.supplier_cost * s.exchange_rate, 4), 0.0001)
                  ELSE coalesce(p.cost, p.supplier_cost) END AS cost
FROM products p LEFT JOIN suppliers s ON s.id = p.supplier_id;

-- The old supplier's price, in the old supplier's currency, must not pass for the new one's.
CREATE FUNCTION leave_supplier() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.supplier_cost = OLD.supplier_cost THEN
        NEW.supplier_cost := NULL;
        IF NEW.cost IS NOT DISTINCT FROM OLD.cost THEN
            NEW.cost := (SELECT cost FROM product_costs WHERE id = OLD.id);
        END IF;
    END IF;
    NEW.supplier_sku := nullif(NEW.supplier_sku, OLD.supplier_sku);
    RETURN NEW;
END $$;
CREATE TRIGGER left_supplier BEFORE UPDATE OF supplier_id ON products FOR EACH ROW
WHEN (OLD.supplier_id IS NOT NULL AND NEW.supplier_id IS DISTINCT FROM OLD.supplier_id) EXECUTE FUNCTION leave_supplier();

-- A row whenever a price changes, or a product sells out or comes back.
CREATE TABLE product_history (
    store_id integer NOT NULL DEFAULT current_store(),
    product_id bigint NOT NULL,
    at timestamptz NOT NULL,
    price numeric,
    in_stock boolean,
    PRIMARY KEY (store_id, product_id, at)
);

-- The variant that a SKU's sales belong to.
CREATE VIEW sku_owners WITH (security_invoker) AS
SELECT DISTINCT ON (sku_key) sku_key, sku, id AS product_id FROM products
ORDER BY sku_key, status IN ('draft', 'archived'), id;

-- Joined to products by SKU when read, so that files can come in any order.
-- No foreign key: checking one per row would triple an import's time, and the policy checks the store.
CREATE TABLE order_lines (
    store_id integer NOT NULL DEFAULT current_store(),
    day date NOT NULL,
    quantity integer NOT NULL,
    in_stock boolean,
    promoted boolean,
    featured boolean,
    sku_key text NOT NULL,
    unit_price numeric,
    order_id text,
    customer text
);
CREATE INDEX ON order_lines (store_id, day) WHERE promoted IS NOT NULL OR featured IS NOT NULL;
CREATE INDEX ON order_lines (store_id, day);

-- The days that each imported file covered. On any other day, sales are unknown rather than zero.
CREATE TABLE sales_spans (
    store_id integer NOT NULL DEFAULT current_store(),
    first_day date NOT NULL,
    last_day date NOT NULL,
    PRIMARY KEY (store_id, first_day, last_day)
);

CREATE TABLE customers (
    store_id integer NOT NULL DEFAULT current_store() REFERENCES stores,
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    email text NOT NULL,
    name text,
    external_id text,
    consent text NOT NULL CHECK (consent IN ('given', 'unknown', 'refused')),
    -- Why no mail goes to this address, whatever its consent.
    suppressed text,
    -- It has unsubscribed here, and the platform has yet to hear.
    tell_platform boolean NOT NULL DEFAULT false,
    unsubscribe_token uuid NOT NULL DEFAULT gen_random_uuid(),
    UNIQUE (store_id, email)
);

CREATE INDEX ON customers (store_id) WHERE tell_platform;

-- Events, runs and proposals

CREATE TABLE events (
    store_id integer NOT NULL DEFAULT current_store() REFERENCES stores,
    id text NOT NULL,
    name text NOT NULL,
    first_day date NOT NULL,
    last_day date NOT NULL CHECK (last_day >= first_day),
    discount numeric NOT NULL,
    tag text,
    status text NOT NULL CHECK (status IN ('suggested', 'planned', 'cancelled')),
    reminder boolean NOT NULL DEFAULT false,
    revision integer NOT NULL DEFAULT 0,
    calendar_uid text,
    -- Set until the calendar scan has started the chain.
    due_at timestamptz,
    PRIMARY KEY (store_id, id),
    -- A calendar file imported twice must not add its entries twice.
    UNIQUE (store_id, calendar_uid)
);
CREATE INDEX ON events (store_id, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ON events (store_id, last_day);

-- A run waits for one thing at a time, so its wait is part of its row. One that has not begun has a step
-- but no interrupt, and one that has finished has neither.
CREATE TABLE runs (
    store_id integer NOT NULL DEFAULT current_store() REFERENCES stores,
    id text NOT NULL,
    graph text NOT NULL,
    event_id text,
    interrupt_id text,
    step text,
    due_at timestamptz,
    failures integer NOT NULL DEFAULT 0,
    last_error text,
    -- A chain's id is its event's, so two workers scanning the calendar cannot start two.
    PRIMARY KEY (store_id, id),
    FOREIGN KEY (store_id, event_id) REFERENCES events
);
CREATE INDEX ON runs (store_id, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ON runs (store_id, event_id);
CREATE INDEX ON runs (store_id) WHERE failures > 0;

CREATE TABLE proposals (
    store_id integer NOT NULL DEFAULT current_store(),
    id text NOT NULL,
    number bigint GENERATED ALWAYS AS IDENTITY,
    run_id text NOT NULL,
    event_id text,
    event_revision integer,
    kind text NOT NULL,
    terms jsonb NOT NULL,
    preview jsonb NOT NULL,
    evidence jsonb NOT NULL,
    line_count integer NOT NULL,
    flagged_count integer NOT NULL,
    left_out_count integer NOT NULL,
    created_at timestamptz NOT NULL,
    decide_by timestamptz NOT NULL CHECK (decide_by > created_at),
    replaces text,
    undoes text,
    status text NOT NULL DEFAULT 'open'
        CHECK (status IN ('open', 'approved', 'rejected', 'expired', 'replaced', 'withdrawn')),
    decided_by text,
    decided_at timestamptz,
    reason text,
    wishes jsonb,
    -- The reminder.
    due_at timestamptz,
    PRIMARY KEY (store_id, id),
    FOREIGN KEY (store_id, run_id) REFERENCES runs,
    -- "Draft again", pressed twice, must not make two.
    UNIQUE (store_id, replaces)
);
CREATE INDEX ON proposals (store_id, decide_by, number) WHERE status = 'open';
CREATE INDEX ON proposals (store_id, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ON proposals (store_id, event_id);
CREATE INDEX ON proposals (store_id, number) WHERE status = 'expired';

-- Undoing twice must not take the stock down twice.
CREATE UNIQUE INDEX undone_once ON proposals (store_id, undoes) WHERE status IN ('open', 'approved');

CREATE FUNCTION refuse_a_second_decision() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE 'proposal % is already %', OLD.id, OLD.status;
END $$;
CREATE TRIGGER decided_once BEFORE UPDATE ON proposals
FOR EACH ROW WHEN (OLD.status <> 'open') EXECUTE FUNCTION refuse_a_second_decision();

-- In reading order: the exceptions, the ordinary lines, then the products left out.
CREATE TABLE proposal_lines (
    store_id integer NOT NULL DEFAULT current_store(),
    proposal_id text NOT NULL,
    position integer NOT NULL,
    line jsonb NOT NULL,
    PRIMARY KEY (store_id, proposal_id, position)
);

-- Asked outside any transaction. The answer, or the lack of one, wakes the run.
CREATE TABLE model_calls (
    store_id integer NOT NULL DEFAULT current_store(),
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    run_id text NOT NULL,
    question jsonb NOT NULL,
    answer jsonb,
    error text,
    due_at timestamptz
);
CREATE INDEX ON model_calls (store_id, due_at) WHERE due_at IS NOT NULL;

-- What approvals write. Each row names its proposal: one row at most, and only once that is approved.

CREATE FUNCTION require_approval() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (
        SELECT FROM proposals WHERE (store_id, id, status) = (NEW.store_id, NEW.proposal_id, 'approved')
    ) THEN
        RAISE 'a row in % needs an approved proposal', TG_TABLE_NAME;
    END IF;
    RETURN NEW;
END $$;

CREATE TABLE purchase_orders (
    store_id integer NOT NULL DEFAULT current_store() REFERENCES stores,
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    number integer NOT NULL,
    proposal_id text NOT NULL,
    event_id text,
    supplier_id bigint NOT NULL REFERENCES suppliers,
    total numeric NOT NULL,
    approved_at timestamptz NOT NULL,
    promised_on date NOT NULL,
    expected_on date NOT NULL,
    status text NOT NULL DEFAULT 'approved'
        CHECK (status IN ('approved', 'sent', 'part_received', 'received', 'closed', 'cancelled')),
    -- When it counts as late or, in a rehearsal, arrives.
    due_at timestamptz,
    UNIQUE (store_id, number),
    UNIQUE (store_id, proposal_id)
);
CREATE INDEX ON purchase_orders (store_id, due_at) WHERE due_at IS NOT NULL;

CREATE TABLE purchase_order_lines (
    store_id integer NOT NULL DEFAULT current_store(),
    order_id bigint NOT NULL REFERENCES purchase_orders,
    product_id bigint NOT NULL REFERENCES products,
    quantity integer NOT NULL CHECK (quantity > 0),
    received integer NOT NULL DEFAULT 0 CHECK (received BETWEEN 0 AND quantity),
    -- It was not booked in, but the platform's count has risen by it.
    in_count boolean NOT NULL DEFAULT false,
    unit_cost numeric NOT NULL,
    PRIMARY KEY (order_id, product_id)
);

CREATE TABLE sales (
    store_id integer NOT NULL DEFAULT current_store() REFERENCES stores,
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    proposal_id text NOT NULL,
    event_id text,
    discount numeric NOT NULL,
    starts_at timestamptz NOT NULL,
    ends_at timestamptz NOT NULL,
    status text NOT NULL DEFAULT 'scheduled'
        CHECK (status IN ('scheduled', 'running', 'ended', 'missed', 'cancelled')),
    due_at timestamptz,
    failures integer NOT NULL DEFAULT 0,
    last_error text,
    UNIQUE (store_id, proposal_id),
    -- A sale that the scheduler would never come back to could never end.
    CHECK (due_at IS NOT NULL OR status NOT IN ('scheduled', 'running'))
);
CREATE INDEX ON sales (store_id, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ON sales (store_id, event_id);

CREATE TABLE sale_prices (
    store_id integer NOT NULL DEFAULT current_store(),
    sale_id bigint NOT NULL REFERENCES sales,
    product_id bigint NOT NULL REFERENCES products,
    before numeric NOT NULL,
    after numeric NOT NULL CHECK (after < before),
    was numeric,
    -- What the approval expected it to sell.
    expected integer NOT NULL,
    -- `own_price`: the merchant has set one, so the sale no longer applies.
    state text NOT NULL DEFAULT 'on' CHECK (state IN ('on', 'own_price', 'taken_off')),
    PRIMARY KEY (sale_id, product_id)
);

-- A row for each product that shows a price of ours: what to restore, and what we last wrote.
CREATE TABLE markdowns (
    store_id integer NOT NULL DEFAULT current_store(),
    product_id bigint PRIMARY KEY REFERENCES products,
    regular_price numeric NOT NULL,
    regular_compare_at numeric,
    written_price numeric NOT NULL,
    written_compare_at numeric
);

CREATE TABLE discount_codes (
    store_id integer NOT NULL DEFAULT current_store(),
    event_id text NOT NULL,
    proposal_id text NOT NULL,
    code text NOT NULL,
    percent numeric NOT NULL,
    PRIMARY KEY (store_id, event_id)
);

CREATE TABLE audiences (
    store_id integer NOT NULL DEFAULT current_store() REFERENCES stores,
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    customer_ids bigint[] NOT NULL
);

-- What is said. A campaign is one message and many mails.
CREATE TABLE messages (
    store_id integer NOT NULL DEFAULT current_store() REFERENCES stores,
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind text NOT NULL,
    event_id text,
    proposal_id text,
    subject text NOT NULL,
    text text NOT NULL,
    html text,
    attachments jsonb NOT NULL DEFAULT '{}',
    created_at timestamptz NOT NULL,
    useless_after timestamptz,
    -- When its mails were queued or, later, when the last went.
    active_at timestamptz,
    due_at timestamptz,
    failures integer NOT NULL DEFAULT 0,
    last_error text,
    -- Mails by status, as of the last delivery.
    tally jsonb NOT NULL DEFAULT '{}'
);
CREATE INDEX ON messages (store_id, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ON messages (store_id, id);
CREATE INDEX ON messages (store_id, event_id);
CREATE INDEX ON messages (store_id, proposal_id);
CREATE INDEX ON messages (store_id) WHERE failures > 0;

CREATE TABLE mails (
    store_id integer NOT NULL DEFAULT current_store(),
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    message_id bigint NOT NULL,
    address text NOT NULL,
    customer_id bigint,
    status text NOT NULL DEFAULT 'queued'
        CHECK (status IN ('queued', 'sending', 'sent', 'refused', 'skipped', 'unknown')),
    detail text,
    -- Nobody gets a message twice.
    UNIQUE (message_id, address)
);

CREATE TABLE campaigns (
    store_id integer NOT NULL DEFAULT current_store() REFERENCES stores,
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    proposal_id text NOT NULL,
    event_id text NOT NULL,
    purpose text NOT NULL CHECK (purpose IN ('launch', 'reminder')),
    message_id bigint NOT NULL REFERENCES messages,
    send_at timestamptz NOT NULL,
    status text NOT NULL DEFAULT 'scheduled' CHECK (status IN ('scheduled', 'released', 'held', 'cancelled')),
    due_at timestamptz,
    failures integer NOT NULL DEFAULT 0,
    last_error text,
    UNIQUE (store_id, proposal_id)
);
-- Two approved drafts for one event must not mail its audience twice.
CREATE UNIQUE INDEX one_campaign_per_event ON campaigns (store_id, event_id, purpose)
WHERE status IN ('scheduled', 'released');
CREATE INDEX ON campaigns (store_id, due_at) WHERE due_at IS NOT NULL;

-- The owner is exempt only here, to copy open orders into a rehearsal.
CREATE TRIGGER approved BEFORE INSERT ON purchase_orders
FOR EACH ROW WHEN (current_user = 'tminus_store') EXECUTE FUNCTION require_approval();
CREATE TRIGGER approved BEFORE INSERT ON sales FOR EACH ROW EXECUTE FUNCTION require_approval();
CREATE TRIGGER approved BEFORE INSERT ON campaigns FOR EACH ROW EXECUTE FUNCTION require_approval();
CREATE TRIGGER approved BEFORE INSERT ON discount_codes FOR EACH ROW EXECUTE FUNCTION require_approval();

-- The record

CREATE TABLE audit (
    store_id integer NOT NULL DEFAULT current_store() REFERENCES stores,
    id bigint GENERATED ALWAYS AS IDENTITY,
    at timestamptz NOT NULL,
    actor text NOT NULL,
    action text NOT NULL,
    text text NOT NULL,
    event_id text,
    step text,
    proposal_id text,
    PRIMARY KEY (store_id, id)
);
CREATE INDEX ON audit (store_id, event_id, id);
CREATE INDEX ON audit (store_id, proposal_id, id);

-- Audit entries that stay in the inbox until the merchant dismisses them.
CREATE TABLE notices (
    store_id integer NOT NULL DEFAULT current_store(),
    audit_id bigint NOT NULL,
    PRIMARY KEY (store_id, audit_id),
    FOREIGN KEY (store_id, audit_id) REFERENCES audit
);

-- The content commits with the step that made it, and moves to object storage afterwards.
CREATE TABLE artifacts (
    store_id integer NOT NULL DEFAULT current_store() REFERENCES stores,
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    event_id text,
    proposal_id text,
    step text NOT NULL,
    name text NOT NULL,
    key text NOT NULL UNIQUE,
    content bytea,
    due_at timestamptz,
    failures integer NOT NULL DEFAULT 0,
    last_error text
);
CREATE INDEX ON artifacts (store_id, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ON artifacts (store_id, event_id);
CREATE INDEX ON artifacts (store_id, proposal_id);
CREATE INDEX ON artifacts (store_id) WHERE failures > 0;

-- Who may see and do what

DO $$
DECLARE
    name text;
BEGIN
    EXECUTE format('GRANT USAGE ON SCHEMA %I TO tminus_store', current_schema());
    FOREACH name IN ARRAY ARRAY[
        'credentials', 'suppliers', 'products', 'order_lines', 'customers', 'events', 'runs', 'proposals',
        'proposal_lines', 'purchase_orders', 'purchase_order_lines', 'sales', 'sale_prices', 'markdowns',
        'audiences', 'messages', 'mails', 'campaigns', 'audit', 'notices', 'artifacts', 'bundle_parts',
        'other_stock', 'product_history', 'sales_spans', 'model_calls', 'discount_codes', 'services', 'mirrors',
        'stock_movements'
    ] LOOP
        EXECUTE format('ALTER TABLE %I ENABLE ROW LEVEL SECURITY', name);
        EXECUTE format('CREATE POLICY own_store ON %I USING (store_id = (SELECT current_store()))', name);
        EXECUTE format('GRANT SELECT, INSERT, UPDATE, DELETE ON %I TO tminus_store', name);
    END LOOP;
    FOREACH name IN ARRAY ARRAY['checkpoints', 'checkpoint_blobs', 'checkpoint_writes'] LOOP
        EXECUTE format('ALTER TABLE %I ENABLE ROW LEVEL SECURITY', name);
        EXECUTE format(
            'CREATE POLICY own_store ON %I USING (split_part(thread_id, '':'', 1) = (SELECT current_store()::text))',
            name
        );
        EXECUTE format('GRANT SELECT, INSERT, UPDATE, DELETE ON %I TO tminus_store', name);
    END LOOP;
END $$;

ALTER TABLE stores ENABLE ROW LEVEL SECURITY;
CREATE POLICY own_store ON stores USING (id = current_store());
GRANT SELECT, UPDATE (rehearsal_now, clock_stopped_for, settings) ON stores TO tminus_store;
GRANT SELECT ON sku_owners, product_costs TO tminus_store;

-- What was proposed, and what was recorded, never changes.
REVOKE UPDATE, DELETE ON proposals, proposal_lines, audiences, audit FROM tminus_store;
GRANT UPDATE (status, decided_by, decided_at, reason, wishes, due_at) ON proposals TO tminus_store;
