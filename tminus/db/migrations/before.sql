-- Every store's transaction begins by reading `stores`. So this waits for those of a release that is still running,
-- and holds back new ones, which could otherwise deadlock with the migration.
DO $$
BEGIN
    IF to_regclass('stores') IS NOT NULL THEN
        LOCK TABLE stores IN ACCESS EXCLUSIVE MODE;
    END IF;
END $$;
