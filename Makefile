# Every target builds .venv first if it is missing or stale.
BIN := .venv/bin
READY := .venv/.installed
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool) 2>/dev/null)))

.PHONY: demo test install notebooks check-install

demo: $(READY)
	$(BIN)/twin demo -o twin-demo

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses 2 --dist loadfile

install: $(READY)

notebooks: $(READY)
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/jupyter-lab notebooks

check-install: $(READY)
	$(BIN)/python .ci/check_install.py

$(READY): pyproject.toml environment.yml
	rm -rf .venv
ifneq ($(CONDA),)
	CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$(CONDA)" env create --quiet --prefix "$(CURDIR)/.venv" --file environment.yml
else
	@python3.12 -c "" 2>/dev/null || { echo "twin needs Miniforge (https://conda-forge.org/download) or Python 3.12; install one, and run make again." >&2; exit 1; }
	python3.12 -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
endif
	touch $@
