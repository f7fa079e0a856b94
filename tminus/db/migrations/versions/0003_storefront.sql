-- The storefront. Times called `at` are on the wall clock, in a rehearsal too: shoppers live by it.

-- Rules are kept as the merchant typed them.
CREATE TABLE storefronts (
    store_id integer PRIMARY KEY DEFAULT current_store() REFERENCES stores,
    open boolean NOT NULL DEFAULT false,
    rules jsonb NOT NULL DEFAULT '{}',
    deliveries jsonb NOT NULL DEFAULT '[]',
    policies jsonb NOT NULL DEFAULT '[]',
    display_key uuid NOT NULL DEFAULT gen_random_uuid()
);

CREATE TABLE listings (
    store_id integer NOT NULL DEFAULT current_store(),
    product_id bigint PRIMARY KEY REFERENCES products,
    typed jsonb NOT NULL DEFAULT '{}',
    -- What its platform shows, for whatever the merchant has not typed.
    shown jsonb NOT NULL DEFAULT '{}'
);
CREATE INDEX ON listings (store_id);

-- Web processes keep what is for sale in memory for as long as these rows stay the same. Each change adds a row and
-- clears those that it can, where a counter would make one writer wait for another.
CREATE TABLE shelf_changes (
    store_id integer NOT NULL DEFAULT current_store(),
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    PRIMARY KEY (store_id, id)
);

CREATE FUNCTION change_shelf() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    -- A platform's counts are today's, so its sales change nothing here.
    IF TG_TABLE_NAME = 'order_lines' THEN
        IF EXISTS (SELECT FROM services WHERE store_id = current_store() AND kind = 'platform') THEN
            RETURN NULL;
        END IF;
    END IF;
    IF current_store() IS NOT NULL AND current_setting('tminus.shelf_changed', true) IS DISTINCT FROM 'yes' THEN
        PERFORM set_config('tminus.shelf_changed', 'yes', true);
        DELETE FROM shelf_changes WHERE store_id = current_store() AND id IN (
            SELECT id FROM shelf_changes WHERE store_id = current_store() FOR UPDATE SKIP LOCKED);
        INSERT INTO shelf_changes DEFAULT VALUES;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER shelf_added AFTER INSERT ON products FOR EACH ROW EXECUTE FUNCTION change_shelf();
CREATE TRIGGER shelf AFTER UPDATE ON products FOR EACH ROW
WHEN ((OLD.sku, OLD.title, OLD.status, OLD.type, OLD.price, OLD.compare_at_price, OLD.tags) IS DISTINCT FROM
      (NEW.sku, NEW.title, NEW.status, NEW.type, NEW.price, NEW.compare_at_price, NEW.tags)
      OR NEW.counted_on < OLD.counted_on)
EXECUTE FUNCTION change_shelf();
CREATE TRIGGER shelf AFTER INSERT OR UPDATE OR DELETE ON order_lines EXECUTE FUNCTION change_shelf();
CREATE TRIGGER shelf AFTER INSERT OR UPDATE ON listings FOR EACH ROW EXECUTE FUNCTION change_shelf();
CREATE TRIGGER shelf AFTER INSERT OR UPDATE ON storefronts FOR EACH ROW EXECUTE FUNCTION change_shelf();
CREATE TRIGGER shelf AFTER INSERT OR DELETE ON bundle_parts FOR EACH ROW EXECUTE FUNCTION change_shelf();
CREATE TRIGGER shelf AFTER INSERT ON suppliers FOR EACH ROW EXECUTE FUNCTION change_shelf();
CREATE TRIGGER shelf AFTER INSERT OR UPDATE OF tag ON events FOR EACH ROW EXECUTE FUNCTION change_shelf();
CREATE TRIGGER shelf_connected AFTER INSERT ON services FOR EACH ROW WHEN (NEW.kind = 'platform')
EXECUTE FUNCTION change_shelf();
CREATE TRIGGER shelf AFTER DELETE ON services FOR EACH ROW WHEN (OLD.kind = 'platform')
EXECUTE FUNCTION change_shelf();

-- Whoever has a cart's id has the cart. A shopper who only looks has an id and no row.
CREATE TABLE carts (
    store_id integer NOT NULL DEFAULT current_store() REFERENCES stores,
    id text NOT NULL,
    state jsonb NOT NULL,
    at timestamptz NOT NULL,
    -- A request to create a cart, sent twice, must not make two.
    made_for text,
    visitor text NOT NULL DEFAULT '',
    -- Those that have used it, so that erasing a shopper finds all of their carts.
    browsers text[] NOT NULL DEFAULT '{}',
    PRIMARY KEY (store_id, id),
    UNIQUE (store_id, made_for)
);
CREATE INDEX ON carts (store_id, visitor);

CREATE TABLE shopper_details (
    store_id integer NOT NULL DEFAULT current_store() REFERENCES stores,
    browser_hash text NOT NULL,
    cart_id text NOT NULL,
    details jsonb NOT NULL,
    at timestamptz NOT NULL,
    PRIMARY KEY (store_id, browser_hash)
);

-- A checkout and, once the shopper has approved it, the order that it became.
CREATE TABLE shop_orders (
    store_id integer NOT NULL DEFAULT current_store() REFERENCES stores,
    id text NOT NULL,
    cart_id text NOT NULL,
    status text NOT NULL DEFAULT 'pending'
        CHECK (status IN ('pending', 'withdrawn', 'sent_to_checkout', 'placed', 'handed_over', 'cancelled')),
    at timestamptz NOT NULL,
    number integer,
    visitor text,
    bought jsonb,
    details jsonb,
    link text,
    PRIMARY KEY (store_id, id),
    UNIQUE (store_id, number)
);
-- Two calls to check out must not leave the shopper two cards to approve.
CREATE UNIQUE INDEX one_checkout_per_cart ON shop_orders (store_id, cart_id) WHERE status = 'pending';
CREATE INDEX ON shop_orders (store_id, cart_id, at);
CREATE INDEX ON shop_orders (store_id, at) WHERE number IS NOT NULL;

-- A row for each product whose stock is kept back: a bundle has one per part. Nothing has to run for a hold to end.
CREATE TABLE holds (
    store_id integer NOT NULL DEFAULT current_store(),
    cart_id text NOT NULL,
    order_id text,
    visitor text NOT NULL,
    item_id bigint NOT NULL,
    quantity integer NOT NULL CHECK (quantity > 0),
    product_id bigint NOT NULL REFERENCES products,
    units integer NOT NULL,
    -- It ends when either clock gets there: the store's, or the wall's.
    until timestamptz NOT NULL,
    wall_until timestamptz NOT NULL
);
CREATE INDEX ON holds (product_id, wall_until);
CREATE INDEX ON holds (store_id, cart_id);
CREATE INDEX ON holds (store_id, visitor);

CREATE TABLE hand_overs (
    store_id integer NOT NULL DEFAULT current_store(),
    product_id bigint NOT NULL REFERENCES products,
    day date NOT NULL,
    units integer NOT NULL,
    PRIMARY KEY (product_id, day)
);

CREATE TABLE quotes (
    store_id integer NOT NULL DEFAULT current_store() REFERENCES stores,
    number integer NOT NULL,
    cart_id text NOT NULL,
    visitor text NOT NULL,
    at timestamptz NOT NULL,
    plan jsonb NOT NULL,
    run_id text,
    -- The merchant's answer, and the approval that gave it.
    answer jsonb,
    proposal_id text,
    valid_until timestamptz,
    shopper_said text CHECK (shopper_said IN ('accepted', 'refused')),
    PRIMARY KEY (store_id, number)
);
CREATE INDEX ON quotes (store_id, cart_id);
CREATE INDEX ON quotes (store_id, at);
CREATE TRIGGER approved BEFORE UPDATE OF answer ON quotes FOR EACH ROW WHEN (NEW.answer IS NOT NULL)
EXECUTE FUNCTION require_approval();

-- Every tool call and every step of the shopper's own. The timeline, the display and the merchant's figures read these.
CREATE TABLE shop_events (
    store_id integer NOT NULL DEFAULT current_store(),
    id bigint GENERATED ALWAYS AS IDENTITY,
    at timestamptz NOT NULL,
    cart_id text NOT NULL,
    visitor text NOT NULL,
    via text NOT NULL CHECK (via IN ('native', 'remote', 'assistant', 'manual')),
    tool text NOT NULL,
    text text NOT NULL,
    reason text,
    query text,
    product_ids bigint[] NOT NULL,
    PRIMARY KEY (store_id, id)
);
CREATE INDEX ON shop_events (store_id, cart_id, id);
CREATE INDEX ON shop_events (store_id, visitor, at) WHERE tool IN ('ask', 'enter_code', 'get_order_status');

-- One row per visitor and product, so that asking again and again cannot swell an order.
CREATE TABLE refused_demand (
    store_id integer NOT NULL DEFAULT current_store(),
    product_id bigint NOT NULL REFERENCES products,
    visitor text NOT NULL,
    units integer NOT NULL,
    refused_at timestamptz NOT NULL,
    PRIMARY KEY (store_id, product_id, visitor)
);

CALL keep_apart(
    'storefronts', 'listings', 'shelf_changes', 'carts', 'shopper_details', 'shop_orders', 'holds', 'quotes',
    'hand_overs', 'shop_events', 'refused_demand'
);
