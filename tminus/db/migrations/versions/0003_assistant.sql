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

CALL keep_apart('model_usage');
