PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: bench demo test lint

demo: $(VENV)/.has-local
	$(BIN)/earmark run starter --model hf:openai/whisper-base+hf:google/flan-t5-base
	@echo "To put earmark on your PATH first: source $(BIN)/activate"

test: $(VENV)/.has-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --dist loadgroup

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
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".[$*]"
	@touch $@
