PYTHON ?= python3
TORCH  ?= torch==2.13.0
BIN    := .venv/bin
READY  := .venv/.installed
COLIN  := tests/data/colin27.nii.gz

.PHONY: install demo test lint benchmark weights clean
.DELETE_ON_ERROR:

install: $(READY)

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet $(TORCH)
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

demo: $(READY)
	bin/demo $(COLIN) out/demo

test: $(READY)
	$(BIN)/pytest

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

SCAN ?= $(COLIN)
benchmark: $(READY)
	$(BIN)/python benchmarks/speed.py $(SCAN)

# Retrains every shipped file from DATA, a manifest or a folder. Run it again to resume.
RUNS       := out/weights
TRAIN_lean := --steps 46000
TRAIN_unet := --steps 2200 --patch 20 --batch 4 --rate 0.006 --validation-patches 48

weights: $(RUNS)/estimator.done $(RUNS)/lean.done $(RUNS)/unet.done
	cp $(^:.done=.safetensors) mrsr/weights/

$(RUNS)/estimator.done: | $(READY) $(RUNS)
	$(BIN)/python -m mrsr.neural.estimator "$(SCANS)" $(@:.done=.safetensors)
	touch $@

$(RUNS)/%.done: | $(READY) $(RUNS)
	bin/mrsr train --model $* $(TRAIN_$*) --resume --out $(@:.done=.safetensors) "$(SCANS)"
	touch $@

SCANS = $(or $(DATA),$(error name the scans: make weights DATA=manifest.csv))

$(RUNS):
	mkdir -p $@

clean:
	rm -rf build dist out/demo *.egg-info
