PYTHON ?= python3
TORCH  ?= torch==2.16.0
BIN    := .venv/bin
READY  := .venv/.installed
COLIN  := tests/data/colin27.nii.gz

STUDIES := reproduce reproduce-unsupervised evaluate weights
.PHONY: install demo test lint benchmark gpu-check clean $(STUDIES)
.DELETE_ON_ERROR:

install: $(READY)

$(READY): pyproject.toml .python-version
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet $(TORCH)
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q mrsr  # as pip does for any other install
	touch $@

demo: $(READY)
	bin/demo $(COLIN) out/demo

test: $(READY)
	$(BIN)/pytest --numprocesses auto --dist worksteal

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The peers pin older libraries, and bm4d is for non-commercial use, so they live apart.
PEERS ?= out/peers
SCAN  ?= $(COLIN)
benchmark: $(READY) $(PEERS)/.installed
	$(BIN)/python benchmarks/speed.py --peers $(PEERS)/bin/python $(BENCHMARK) "$(SCAN)"
	$(BIN)/python benchmarks/series.py "$(SCAN)"
	$(BIN)/python benchmarks/inside.py "$(SCAN)"

gpu-check: $(READY)
	$(BIN)/python benchmarks/gpu_check.py "$(SCAN)"

$(PEERS)/.installed: benchmarks/peers.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --requirement $<
	touch $@

# Each takes DATA, a folder or a manifest, and works in OUT. Run it again to resume.
# The shell reads both from the environment, so they may hold any character.
export DATA OUT
$(STUDIES): $(READY)
	+@bin/study $@

clean:
	rm -rf build dist out/demo *.egg-info
