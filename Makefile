PYTHON ?= python3
WORKERS ?= 3
UV := $(or $(shell command -v uv),.tools/bin/uv)
RUN := $(UV) run --frozen

.PHONY: demo test lint install

demo: install
	$(RUN) tapdeck demo $(ARGS)

test: install
	$(RUN) pytest -n $(WORKERS) --dist loadgroup $(ARGS)

lint: install
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) lint-imports

install: $(UV)
	$(UV) sync --frozen --compile-bytecode

# Some systems ship Python without venv, and others without pip.
.tools/bin/uv:
	$(PYTHON) -m pip install --quiet --target .tools uv \
		|| ($(PYTHON) -m venv .tools && .tools/bin/pip install --quiet uv)
