PYTHON ?= python3
CORES ?= all
export PATH := $(CURDIR)/.venv/bin:$(PATH)
INSTALL := .venv/bin/python -m pip install --quiet --constraint requirements.lock --editable

.PHONY: run transformer test lint lock

run: .venv/installed
	.venv/bin/snakemake --cores $(CORES)

transformer: .venv/installed
	@echo "Installing PyTorch: on Linux a download of about 3 GB, most of it for GPUs."
	$(INSTALL) '.[transformer]'

test: .venv/installed-for-tests
	.venv/bin/pytest --numprocesses 2 --dist loadgroup $(PYTEST)

lint: .venv/installed-for-tests
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports
	.venv/bin/snakefmt --check Snakefile rules
	.venv/bin/snakemake --lint

# Record the versions in .venv. To move to newer ones, upgrade them there first.
lock: .venv/installed-for-tests
	.venv/bin/python -m pip list --format=freeze --exclude tagscan --exclude pip --exclude setuptools \
		| sed 's/+cpu$$//' > requirements.lock

.venv/bin/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements.lock | .venv/bin/python
	$(INSTALL) .
	touch $@

.venv/installed-for-tests: pyproject.toml requirements.lock | .venv/bin/python
	@echo "Installing the test tools and PyTorch: on Linux a download of about 3 GB."
	$(INSTALL) '.[test,transformer]'
	touch $@ .venv/installed
