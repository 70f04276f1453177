# Needs only Python 3.11 or newer. Each target first brings .venv up to date.

PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
	&& echo $$python && break; done)
PORT ?= 8000

BIN := .venv/bin
INSTALLED := .venv/installed
PACKAGES := --editable '.[dev]' --editable ./client
PYTEST := $(BIN)/pytest --numprocesses=logical --maxprocesses=8
NEW_VENV = $(or $(PYTHON),$(error Waypost needs Python 3.11 or newer; name one with PYTHON=)) -m venv

.PHONY: demo bench faults screenshots test check lint install constraints

demo: install
	@exec $(BIN)/waypost up --demo --port $(PORT)

# Remakes docs/images from a fresh demo. Needs Chromium, and the font Inter to look the same.
screenshots: install
	$(BIN)/python -m docs.screenshots

# See docs/performance.md.
bench: install
	$(BIN)/python -m benchmarks.speed $(ARGS)

# See docs/faults.md.
faults: install
	$(BIN)/python -m benchmarks.faults $(ARGS)

test: install
	$(PYTEST) $(ARGS)

check: lint
	$(PYTEST) --quiet -m quick $(ARGS)

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/waypost check
	$(BIN)/waypost makemigrations --check --dry-run

install: $(INSTALLED)

$(INSTALLED): pyproject.toml client/pyproject.toml constraints.txt
	@echo "Installing into .venv. The first time takes a minute or two."
	@test -x $(BIN)/pip || $(NEW_VENV) .venv
	@$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt $(PACKAGES)
	@touch $@

# Pins the newest versions that fit together. Run it with the oldest supported Python.
constraints:
	scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT \
	&& $(NEW_VENV) "$$scratch" \
	&& "$$scratch/bin/pip" install --quiet $(PACKAGES) \
	&& echo '# Written by `make constraints`.' > "$$scratch/pins" \
	&& "$$scratch/bin/pip" list --format=freeze --exclude-editable \
		--exclude pip --exclude setuptools >> "$$scratch/pins" \
	&& mv "$$scratch/pins" constraints.txt
