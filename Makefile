# Every target sets up what it needs in .venv. Rust 1.95 and Python 3.11, or later, must be there.
PYTHON ?= python3
BIN := .venv/bin
SOURCES := Cargo.toml Cargo.lock pyproject.toml $(shell find src -name '*.rs')

.PHONY: demo quick test lint docs bench clean

demo: .venv/.package
	$(BIN)/gabriq audit --example digits

quick: .venv/.package .venv/.test
	$(BIN)/pytest -m "not slow"

test: .venv/.package .venv/.test
	cargo test --locked
	$(BIN)/pytest

lint: .venv/.package .venv/.test .venv/.lint
	cargo fmt --check
	rustfmt --check --edition 2024 fuzz/fuzz_targets/*.rs
	PYO3_PYTHON=$(abspath $(BIN)/python) cargo clippy --locked --all-targets --features python -- -D warnings
	RUSTDOCFLAGS="-D warnings" cargo doc --locked --no-deps
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy --strict
	$(BIN)/python -m mypy.stubtest gabriq._core

docs: .venv/.package .venv/.docs
	$(BIN)/mkdocs build --strict

bench: .venv/.package .venv/.bench
	$(BIN)/python benches/compare.py
	$(BIN)/python benches/everything.py

clean:
	rm -rf .venv target site python/gabriq/_core.*.so

.venv/.pip:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	touch $@

.venv/.package: .venv/.pip $(SOURCES)
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.test .venv/.lint .venv/.docs .venv/.bench: .venv/.%: .venv/.pip pyproject.toml
	$(BIN)/pip install --quiet --group $*
	touch $@
