# Every target does its own set-up, in .venv. All you need is Python 3.11 or later.
# A system tool that a target needs and lacks is installed with apt or Homebrew, which it says first.

PYTHON ?= $(firstword $(foreach name,python3 python3.13 python3.12 python3.11 python3.14,$(shell \
	$(name) -c 'import sys; sys.version_info >= (3, 11) and print("$(name)")' 2>/dev/null)))
BIN := .venv/bin
INSTALL := $(if $(shell command -v uv),uv pip install --compile-bytecode --python $(BIN)/python,$(BIN)/python -m pip install) --quiet
JOBS ?= 2
MINUTES ?= 10
SEED ?= 1

.PHONY: demo test lint soak bench servers

# A simulated class, through the real agents. It needs no servers.
demo: .venv/product
	@$(BIN)/masterystream demo $(ARGS)

# Every test, on real Kafka and Redis. Some of them: make test JOBS=0 ARGS="tests/core -x"
test: .venv/tools servers
	@deploy/local/install chromium git openssl
	@deploy/local/install valkey
	$(BIN)/python -m pytest --numprocesses $(JOBS) --dist loadfile $(ARGS)

lint: .venv/tools
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Random faults under load: make soak MINUTES=60 SEED=7
soak: .venv/tools servers
	$(BIN)/python -m tests.faults.soak --minutes $(MINUTES) --seed $(SEED) $(ARGS)

# Speed beside the peers. Rows and sizes: make bench ARGS=--help
bench: .venv/tools servers
	$(BIN)/python -m benchmarks.speed $(ARGS)

# Fault and security tests kill and configure servers of their own, so these are needed even with Docker.
servers: .venv/tools
	@deploy/local/install java maven redis
	@$(BIN)/python -m deploy.local

.venv/created:
	@test -n "$(PYTHON)" || { echo "Install Python 3.11 or later." >&2; exit 1; }
	@PYTHON=$(PYTHON) deploy/local/install venv
	@test -x $(BIN)/python || $(if $(shell command -v uv),uv venv --quiet --python $(PYTHON),$(PYTHON) -m venv) .venv \
		|| { rm -rf .venv; echo "Install Python's venv module: apt install python3-venv" >&2; exit 1; }
	@touch $@

.venv/product: .venv/created pyproject.toml requirements.txt
	@echo "Installing masterystream into .venv"
	@$(INSTALL) --constraint requirements.txt --editable .
	@touch $@

.venv/tools: .venv/product
	@echo "Installing the development tools into .venv"
	@$(INSTALL) --requirement requirements.txt
	@touch $@
