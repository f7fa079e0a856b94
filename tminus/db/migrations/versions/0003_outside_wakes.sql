-- The conversation that asked for a call goes on when its outcome is known.
CREATE FUNCTION tell_conversations_of_call() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM continue_conversations(NEW.store_id, NEW.proposal_id, NEW.approved_at);
    RETURN NULL;
END $$;
CREATE TRIGGER continued AFTER UPDATE OF status ON outside_calls FOR EACH ROW
WHEN (NEW.status IN ('done', 'failed', 'unknown')) EXECUTE FUNCTION tell_conversations_of_call();
