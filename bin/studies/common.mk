# What the studies share. Each runs in its output folder, where `mrsr split` has laid out scans/.
SHELL       := bash
.SHELLFLAGS := -euo pipefail -c
MAKEFLAGS   += --no-builtin-rules
HERE        := $(dir $(lastword $(MAKEFILE_LIST)))
.PRECIOUS: scores/%.csv groups/%.csv models/%.done sample/%.nii.gz
.SECONDEXPANSION:

# A file gets its name only once it is whole, so a killed run resumes.
SAVE  = > $@.part && mv $@.part $@
FOLDER = @mkdir -p $(@D)
# The Nth part of a target's stem.
part  = $(word $1,$(subst /, ,$*))
# Tables with one header, joined.
JOIN  = awk 'FNR > 1 || NR == 1'

CONTRASTS := $(notdir $(wildcard scans/test/*))
# The paper's main tables are of T1.
MAIN      := $(firstword $(filter T1,$(CONTRASTS)) $(CONTRASTS))
ifeq ($(MAIN),)
$(error there is no test scan; a split needs three subjects or more)
endif

# scores/METHOD/CASE/CONTRAST/SCAN.csv is one run, and groups/METHOD/CASE/CONTRAST.csv joins them.
truth  = scans/test/$(call part,3)/$(call part,4).nii.gz
runs   = $(patsubst %.nii.gz,scores/$*/%.csv,$(notdir $(wildcard scans/test/$(call part,3)/*.nii.gz)))
groups = $(foreach m,$1,$(foreach case,$2,$(foreach c,$3,groups/$m/$(case)/$c.csv)))
SCORE  = mrsr metrics --quiet --reference $(truth) --method $(call part,1) --tag contrast=$(call part,3)

groups/%.csv: $$(runs)
	$(FOLDER)
	$(JOIN) $^ $(SAVE)
