PYTHON ?= python3
BIN := .venv/bin
LOCK_FILE := constraints.txt
PIP_INSTALL := $(BIN)/pip install --no-compile --constraint $(LOCK_FILE) --editable
DEMO_OPTIONS := --cores 8 --config captures=simulator

LOWEST_VENV := .venv/lowest
LOWEST_INSTALL := $(BIN)/uv pip install --python $(LOWEST_VENV)
LOWEST_TESTS ?= tests

.PHONY: demo test install lock test-lowest

demo: .venv/installed-base
	$(BIN)/snakemake $(DEMO_OPTIONS) results=results/demo -- preview
	@echo
	@echo "Before and after, image: results/demo/preview/before_after.jpg"
	@echo "Before and after, video: results/demo/preview/before_after.mp4"

test: install
	$(BIN)/pytest -n 2 --dist loadfile

install: .venv/installed

# Keeps every pin that pyproject.toml still allows. LOCK_OPTIONS=--upgrade takes the newest releases.
lock: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --quiet \
		--no-annotate --custom-compile-command 'make lock' --output-file $(LOCK_FILE) $(LOCK_OPTIONS)

# Tests the lower bounds of pyproject.toml. The demo runs first, as the extras raise some versions.
test-lowest: $(BIN)/uv
	rm -rf $(LOWEST_VENV)
	$(BIN)/uv venv --python $(BIN)/python $(LOWEST_VENV)
	$(LOWEST_INSTALL) --resolution lowest-direct --editable .
	$(LOWEST_VENV)/bin/snakemake $(DEMO_OPTIONS) results=$(LOWEST_VENV)/results \
		'simulator={dogs: 1, frames: 4, width: 320}' 'weights={folder: $(LOWEST_VENV)/weights}' -- preview
	$(LOWEST_INSTALL) --resolution lowest-direct --editable '.[full,opensim,slurm,cluster]'
	$(LOWEST_INSTALL) --editable '.[dev]'
	$(LOWEST_VENV)/bin/pytest $(LOWEST_TESTS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

$(BIN)/uv: | $(BIN)/pip
	$(BIN)/pip install uv

.venv/installed-base: pyproject.toml $(LOCK_FILE) | $(BIN)/pip
	$(PIP_INSTALL) .
	touch $@

.venv/installed: pyproject.toml $(LOCK_FILE) | $(BIN)/pip
	$(PIP_INSTALL) '.[dev]'
	touch $@ .venv/installed-base
