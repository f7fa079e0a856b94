-- Row-level security passes over a table's owner, so each store transaction takes this role instead.
-- A role belongs to the whole server, where another database may be creating it at the same moment.
DO $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = 'tminus_store') THEN
        BEGIN
            CREATE ROLE tminus_store NOLOGIN;
        EXCEPTION WHEN duplicate_object OR unique_violation THEN NULL;
        END;
    END IF;
    BEGIN
        SET LOCAL ROLE tminus_store;
    EXCEPTION WHEN insufficient_privilege THEN
        GRANT tminus_store TO CURRENT_USER;
    END;
END $$;
