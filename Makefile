PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
# With Debian's cyclonedds-dev, the tests also meet the Go2's own version of Cyclone DDS.
OLD_DDS := .venv/dds-0.10
OLD_DDS_IF_POSSIBLE := $(if $(wildcard /usr/include/dds/dds.h),$(OLD_DDS)/cyclonedds)

.PHONY: run test test-arm test-lowest test-old-dds lint bench

run: .venv/runtime
	$(BIN)/visloco-runtime --backend sim $(ARGS)

test: .venv/everything $(OLD_DDS_IF_POSSIBLE)
	$(BIN)/python -m pytest --numprocesses 2 --dist loadgroup $(ARGS)

test-old-dds: .venv/everything $(OLD_DDS)/cyclonedds
	PYTHONPATH=$(OLD_DDS) $(BIN)/python -m pytest tests/hw_backend/go2 tests/hw_backend/test_go2_packets.py $(ARGS)

test-arm: .venv/runtime
	.ci/arm $(ARGS)

test-lowest:
	.ci/lowest --numprocesses 2 --dist loadgroup $(ARGS)

lint: .venv/everything
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PYTHONPATH=.ci/path $(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

bench: .venv/everything
	$(BIN)/python benchmarks/everything.py $(ARGS)

# Not bin/python: a venv that failed for want of ensurepip has that too.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 10) and "visloco needs Python 3.10 to 3.12; name one, as in: make run PYTHON=python3.10")'
	$(PYTHON) -m venv .venv

$(OLD_DDS)/cyclonedds: | $(BIN)/pip
	mkdir -p $(OLD_DDS)-home/bin
	ln -sfn /usr/include $(OLD_DDS)-home/include
	ln -sfn /usr/lib/$$(gcc -dumpmachine) $(OLD_DDS)-home/lib
	CYCLONEDDS_HOME=$(CURDIR)/$(OLD_DDS)-home $(BIN)/python -m pip install --quiet --no-deps --no-cache-dir \
		--no-binary cyclonedds --target $(OLD_DDS) cyclonedds==0.10.5

.venv/runtime: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/everything: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev,export,gamepad,go2,hw,mujoco,ros,scan,train,view]'
	touch $@ .venv/runtime
