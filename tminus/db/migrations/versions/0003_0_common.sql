-- Gives a table's rows to their store, and to no other.
CREATE PROCEDURE keep_apart(VARIADIC names text[]) LANGUAGE plpgsql AS $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY names LOOP
        EXECUTE format('ALTER TABLE %I ENABLE ROW LEVEL SECURITY', name);
        EXECUTE format('CREATE POLICY own_store ON %I USING (store_id = (SELECT current_store()))', name);
        EXECUTE format('GRANT SELECT, INSERT, UPDATE, DELETE ON %I TO tminus_store', name);
    END LOOP;
END $$;

ALTER TABLE services DROP CONSTRAINT services_kind_check;
DROP INDEX one_service_of_a_kind;
CREATE UNIQUE INDEX one_service_of_a_kind ON services (store_id, kind)
WHERE kind IN ('platform', 'uploads', 'mail', 'model');
