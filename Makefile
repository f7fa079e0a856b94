PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo faults fuzz release-database test evals lint bench lock

demo: .venv/ready
	$(BIN)/tminus demo $(ARGS)

test: .venv/ready
	@command -v chromium chromium-browser google-chrome >/dev/null || $(BIN)/playwright install chromium \
		|| echo "No Chromium could be installed, so the browser tests will be skipped."
	$(BIN)/pytest -n 3 --dist worksteal $(ARGS)

evals: .venv/ready
	TMINUS_HOME=.venv/evals $(BIN)/tminus eval run $(ARGS)

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

bench: .venv/ready
	$(BIN)/uv pip install --quiet --python $(BIN)/python --group bench
	PYTHONPATH=tests $(BIN)/python -m benchmarks $(ARGS)

faults: .venv/ready
	PYTHONPATH=tests $(BIN)/python -m faults $(ARGS)

fuzz: .venv/ready
	FUZZ_EXAMPLES=200 $(BIN)/pytest -s tests/test_api_fuzz.py

release-database: .venv/ready
	PYTHONPATH=tests $(BIN)/python -m releases

lock:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header --no-annotate \
		--group dev pyproject.toml --output-file requirements.lock

.venv/ready: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit("T-Minus needs Python 3.11 or later: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --requirements requirements.lock
	$(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps --editable .
	touch $@
