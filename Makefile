PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs benchmark install environment java

demo: java .venv/installed-for-demo
	@$(BIN)/python scripts/demo.py

test: java install
	$(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/sqlfluff lint dbt_project/models
	$(BIN)/lint-imports

docs: install
	$(BIN)/python scripts/reference.py
	$(BIN)/mkdocs build --quiet --strict

benchmark: java install
	$(BIN)/python -m benchmarks $(ARGS)

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(MAKE) --no-print-directory environment EXTRAS=database,delta,demo,fad,iceberg,lstm,mlflow,onnx,redis,dev
	@touch $@ .venv/installed-for-demo

.venv/installed-for-demo: pyproject.toml constraints.txt
	@$(MAKE) --no-print-directory environment EXTRAS=demo
	@touch $@

environment:
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 14) or sys.exit("Lookback needs Python 3.11, 3.12 or 3.13. Name one with: make PYTHON=python3.11")'
	@echo "Installing into .venv, which takes a few minutes the first time."
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$(EXTRAS)]'

# Before the install, so that nobody waits for it only to learn this.
java:
	@$(PYTHON) -c 'import runpy, sys; sys.path.insert(0, "src"); runpy.run_path("src/lookback/engine/java.py", run_name="__main__")'
