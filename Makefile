PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint browser

demo: .venv/installed
	$(BIN)/eyetoeye demo $(ARGS)

# One thread each, because torch crawls when its threads have to share a core.
test: lint browser
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal -m "not slow" $(ARGS)

lint: .venv/installed-for-tests
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests use the system's Chromium, or else Playwright's own.
browser: .venv/installed-for-tests
	@command -v chromium >/dev/null \
	|| { [ "$$(id -u)" = 0 ] && grep -qs '^ID=debian' /etc/os-release && apt-get update -qq && apt-get install -y -qq chromium; } \
	|| $(BIN)/playwright install --with-deps chromium

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 15) or sys.exit("eyetoeye needs Python 3.15 or later: make PYTHON=python3.15")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable .
	@touch $@

.venv/installed-for-tests: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable '.[test]'
	@touch $@ .venv/installed
