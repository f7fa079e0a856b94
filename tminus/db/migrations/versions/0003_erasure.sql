-- All that is kept of an erased customer: enough to know their address or id if a file or a platform offers it again.
CREATE TABLE erased (
    store_id integer NOT NULL DEFAULT current_store() REFERENCES stores,
    fingerprint bytea NOT NULL,
    -- So that the unsubscribe link in an old mail still answers.
    customer_id bigint,
    PRIMARY KEY (store_id, fingerprint)
);
CALL keep_apart('erased');

-- Erasing takes words out of a closed proposal, as the tables' owner. Its decision stays what it was, for anyone.
CREATE OR REPLACE TRIGGER decided_once BEFORE UPDATE ON proposals FOR EACH ROW
WHEN (OLD.status <> 'open' AND (current_user = 'tminus_store' OR (NEW.status, NEW.decided_by, NEW.decided_at)
                                IS DISTINCT FROM (OLD.status, OLD.decided_by, OLD.decided_at)))
EXECUTE FUNCTION refuse_a_second_decision();
