-- The platform whose product export was imported last, and so the one that price and stock files are written for.
ALTER TABLE stores ADD file_platform text CHECK (file_platform IN ('shopify', 'woocommerce', 'square'));
GRANT UPDATE (file_platform) ON stores TO tminus_store;

-- What that platform needs to find the variant again: an object of texts.
ALTER TABLE products ADD platform_keys jsonb;

-- Lines sold without a SKU, which are joined to their variant once it is known.
CREATE INDEX ON order_lines (store_id, sku_key) WHERE left(sku_key, 1) IN ('#', '?');

-- An order placed elsewhere has the number that it had there. Nobody approved it here, so it takes none of the cash cap.
ALTER TABLE purchase_orders
    ADD imported_as text,
    ALTER proposal_id DROP NOT NULL,
    ALTER approved_at DROP NOT NULL,
    ADD CONSTRAINT approved_or_imported
        CHECK (num_nulls(proposal_id, approved_at) = CASE WHEN imported_as IS NULL THEN 0 ELSE 2 END),
    -- A file of open orders imported twice must not double what is on order.
    ADD CONSTRAINT imported_once UNIQUE (store_id, supplier_id, imported_as);

CREATE OR REPLACE TRIGGER approved BEFORE INSERT ON purchase_orders
FOR EACH ROW WHEN (current_user = 'tminus_store' AND NEW.imported_as IS NULL) EXECUTE FUNCTION require_approval();

-- How the merchant said to read files with this header.
CREATE TABLE column_mappings (
    store_id integer NOT NULL DEFAULT current_store() REFERENCES stores,
    header_hash text NOT NULL,
    kind text NOT NULL,
    columns jsonb NOT NULL,
    PRIMARY KEY (store_id, header_hash)
);
ALTER TABLE column_mappings ENABLE ROW LEVEL SECURITY;
CREATE POLICY own_store ON column_mappings USING (store_id = (SELECT current_store()));
GRANT SELECT, INSERT, UPDATE, DELETE ON column_mappings TO tminus_store;
