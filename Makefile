PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
FLOORS := agents arbitration benchmarks domain experiments formats schema simulators skills stats

.PHONY: app demo test lint wheel tree

demo: $(READY)
	$(BIN)/labtrio run coating --seed 7 --out runs/demo

app: $(READY)
	$(BIN)/labtrio serve runs

test: $(READY)
	$(BIN)/pytest -n auto

lint: $(READY) tree
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	MYPYPATH=build/tree $(BIN)/mypy -p labtrio
	PYTHONPATH=build/tree $(BIN)/lint-imports

wheel: $(READY)
	rm -rf build/lib dist
	$(BIN)/python -m build --wheel

# mypy, import-linter and editors need the folders where they are installed: under one package.
tree:
	mkdir -p build/tree/labtrio
	find build/tree/labtrio -maxdepth 1 -type l ! -exec test -e {} \; -delete
	ln -sf $(addprefix ../../../,$(filter-out %/__pycache__,$(wildcard app/*)) $(FLOORS)) build/tree/labtrio/

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
