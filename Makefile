PYTHON ?= python3
VENV ?= .venv

.PHONY: demo test lint

demo: $(VENV)/base.installed
	$(VENV)/bin/tastebridge run
	$(VENV)/bin/tastebridge fit demo --dataset shop
	$(VENV)/bin/tastebridge recommend demo --user "Ada Abe" -n 5 --explain

test: $(VENV)/test.installed
	$(VENV)/bin/python -m pytest -n auto --maxprocesses 4

# mypy and import-linter must see the checkout under its installed name.
lint: $(VENV)/lint.installed
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	link=$$(mktemp -d) && ln -s "$(CURDIR)" "$$link/tastebridge" && cd "$$link" && trap 'rm -r "$$link"' EXIT && \
		"$(abspath $(VENV))/bin/mypy" --config-file tastebridge/pyproject.toml --cache-dir "$(CURDIR)/.mypy_cache" \
		-p tastebridge.core -p tastebridge.plugins -m tastebridge.cli && \
		"$(abspath $(VENV))/bin/lint-imports" --config tastebridge/pyproject.toml --no-cache --no-logo

$(VENV)/%.installed: pyproject.toml
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --no-compile -e ".$(if $(filter base,$*),,[$*])"
	touch $@
