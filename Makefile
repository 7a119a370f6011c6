# Each target sets up what it needs. Python 3.11 or later is the only requirement.
PYTHON ?= python3
UV := .tools/bin/uv
SYNC := $(UV) sync --locked --inexact --all-extras --python $(PYTHON)

.PHONY: demo app test lint docs setup

demo: $(UV)
	$(SYNC) --no-dev --quiet
	.venv/bin/fairflag demo

app: $(UV)
	$(SYNC) --no-dev --quiet
	.venv/bin/fairflag app

test: setup
	.venv/bin/pytest -n 2 --dist loadgroup $(PYTEST_ARGS)

lint: setup
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-logo

docs: setup
	.venv/bin/sphinx-build --quiet --fresh-env --fail-on-warning --nitpicky --conf-dir docs . build/site
	@echo "The manual is in build/site/index.html"

setup: $(UV)
	$(SYNC) --quiet

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv
