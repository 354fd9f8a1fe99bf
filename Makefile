PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP_INSTALL := pip install

.PHONY: bench demo test lint

demo: $(VENV)/.has-local
	$(BIN)/earmark run starter --model hf:openai/whisper-base+hf:google/flan-t5-base
	@echo "To put earmark on your PATH first: source $(BIN)/activate"

# A file stays with one worker, so that its browser, cluster or model starts once.
test: $(VENV)/.has-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --dist loadfile --no-loadscope-reorder

lint: $(VENV)/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Such as: make bench ARGS="instant latency". See docs/speed.md.
bench: $(VENV)/.has-dev
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# One stamp for each extra, so that it is installed again only when the requirements change.
$(VENV)/.has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m $(PIP_INSTALL) --constraint constraints.txt --editable ".[$*]"
	@touch $@
