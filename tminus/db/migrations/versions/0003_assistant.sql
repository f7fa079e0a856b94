ALTER TABLE events ADD clearance boolean NOT NULL DEFAULT false, ADD skus text[] NOT NULL DEFAULT '{}';

-- Days are on the wall clock, in a rehearsal too.
CREATE TABLE model_usage (
    store_id integer NOT NULL DEFAULT current_store() REFERENCES stores,
    day date NOT NULL,
    purpose text NOT NULL,
    tokens bigint NOT NULL,
    cost numeric NOT NULL,
    PRIMARY KEY (store_id, day, purpose)
);

-- What the model remembers of one is in its thread's checkpoint. What people read of it is in its entries.
CREATE TABLE conversations (
    store_id integer NOT NULL DEFAULT current_store() REFERENCES stores,
    id text NOT NULL,
    -- The key of the lock that a turn holds.
    number integer GENERATED ALWAYS AS IDENTITY,
    title text NOT NULL,
    -- It is theirs and the owners' to read, since other services' answers in it may hold secrets.
    begun_by text NOT NULL,
    -- Who asked last, and so for whom it proposes.
    person text NOT NULL,
    -- The answer so far, while the model writes it.
    draft text NOT NULL DEFAULT '',
    last_entry bigint NOT NULL DEFAULT 0,
    -- Set from a question or a decision until the turn that answers it has ended.
    due_at timestamptz,
    PRIMARY KEY (store_id, id)
);
CREATE INDEX ON conversations (store_id, last_entry);
CREATE INDEX ON conversations (store_id, due_at) WHERE due_at IS NOT NULL;

CREATE TABLE conversation_entries (
    store_id integer NOT NULL DEFAULT current_store(),
    conversation_id text NOT NULL,
    id bigint GENERATED ALWAYS AS IDENTITY,
    at timestamptz NOT NULL,
    kind text NOT NULL CHECK (kind IN ('question', 'answer', 'tool', 'proposal', 'news', 'problem')),
    text text NOT NULL DEFAULT '',
    details json NOT NULL DEFAULT '{}',
    proposal_id text,
    -- The event that this proposal is to set, whose prices and campaign the conversation then shows.
    follows text,
    -- The model has yet to hear this question or news, or what became of this proposal.
    untold boolean NOT NULL DEFAULT false,
    PRIMARY KEY (store_id, conversation_id, id),
    FOREIGN KEY (store_id, conversation_id) REFERENCES conversations ON DELETE CASCADE
);
CREATE UNIQUE INDEX shown_once ON conversation_entries (store_id, proposal_id, conversation_id)
WHERE proposal_id IS NOT NULL;
CREATE INDEX ON conversation_entries (store_id, follows) WHERE follows IS NOT NULL;

-- What agents have asked for, so that a call made twice proposes once.
CREATE TABLE agent_requests (
    store_id integer NOT NULL DEFAULT current_store() REFERENCES stores,
    proposal_id text NOT NULL,
    call_key text,
    digest text NOT NULL,
    UNIQUE (store_id, call_key)
);
CREATE INDEX ON agent_requests (store_id, digest);

-- These two are triggers so that no way of proposing or deciding can leave a conversation behind.
CREATE FUNCTION show_in_conversations() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO conversation_entries (store_id, conversation_id, at, kind, proposal_id, untold)
    SELECT DISTINCT store_id, conversation_id, NEW.created_at, 'proposal', NEW.id, true FROM conversation_entries
    WHERE store_id = NEW.store_id
      AND (proposal_id = NEW.replaces OR (follows = NEW.event_id AND NEW.kind IN ('price_change', 'campaign')));
    RETURN NULL;
END $$;
CREATE TRIGGER shown AFTER INSERT ON proposals FOR EACH ROW
WHEN (NEW.replaces IS NOT NULL OR NEW.kind IN ('price_change', 'campaign')) EXECUTE FUNCTION show_in_conversations();

CREATE FUNCTION continue_conversations(store integer, proposal text, since timestamptz) RETURNS void LANGUAGE sql AS $$
    UPDATE conversations SET due_at = since WHERE store_id = store AND id = ANY(ARRAY(
        SELECT conversation_id FROM conversation_entries WHERE store_id = store AND proposal_id = proposal))
$$;

-- Only a person's yes or no spends a turn. An edit or an expiry is told with the next.
CREATE FUNCTION tell_conversations_of_decision() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM continue_conversations(NEW.store_id, NEW.id, NEW.decided_at);
    RETURN NULL;
END $$;
CREATE TRIGGER continued AFTER UPDATE OF status ON proposals FOR EACH ROW
WHEN (NEW.status = 'rejected' OR (NEW.status = 'approved' AND NEW.kind <> 'outside_call'))
EXECUTE FUNCTION tell_conversations_of_decision();

CALL keep_apart('model_usage', 'conversations', 'conversation_entries', 'agent_requests');
