# Chatterjee et al., "Beyond Nyquist": train each network by the paper's recipe, then compare them.
all: results tables/losses.csv tables/contrasts.csv tables/contrast-ttests.csv \
    figures/contrasts.pdf figures/training.pdf
include $(dir $(lastword $(MAKEFILE_LIST)))common.mk

ifeq ($(SIZE),small)
FACTORS  ?= 3
NETWORKS ?= rrdb unet
POOLED   ?= rrdb
LOSSES   ?= ssim l1
TRAIN    ?= --patch 16 --batch 2 --steps 4 --patches-per-volume 4 --validate-every 2 --validation-patches 2
endif
NETWORKS ?= rrdb spsr unet unetmss shuffleunet
POOLED   ?= rrdb unet unetmss
LOSSES   ?= ssim l1 mixed-gradient perceptual-l1 perceptual-ssim
COMPARED  = $(MAIN)
DOUBTED  ?= $(firstword $(filter unet,$(NETWORKS)) $(NETWORKS))
DOUBT     = --method dropout

# A method is NETWORK, NETWORK+pooled (trained on every contrast) or NETWORK+LOSS.
field   = $(word $2,$(subst +, ,$1))
weights = $(if $(filter $1,$(BASELINES) sinc),$1,models/$1.safetensors)
needs   = $(if $(filter $1,$(BASELINES) sinc),,models/$1.done)
include $(HERE)compare.mk

models/%.done:
	$(FOLDER)
	mrsr train --recipe paper --model $(call field,$*,1) \
	    $(addprefix --loss ,$(filter-out pooled,$(call field,$*,2))) $(TRAIN) \
	    --resume --out models/$*.safetensors scans/$(if $(filter %+pooled,$*),all,$(MAIN)).csv
	@touch $@

BY_LOSS := $(patsubst %+ssim,%,$(addprefix $(DOUBTED)+,$(LOSSES)))
tables/losses.csv: $(call groups,$(BY_LOSS),$(FACTORS),$(MAIN))
	$(FOLDER)
	mrsr summary --by factor $^ $(SAVE)

ACROSS := sinc $(POOLED:=+pooled)
tables/contrasts.csv: $(call groups,$(ACROSS),$(FACTORS),$(CONTRASTS)) \
    $(call groups,$(POOLED),$(FACTORS),$(MAIN))
	$(FOLDER)
	mrsr summary --by contrast --by factor $^ $(SAVE)

tables/contrast-ttests.csv: $(call groups,$(ACROSS),$(FACTORS),$(CONTRASTS))
	$(FOLDER)
	mrsr ttest --independent --by contrast --by factor $^ $(SAVE)

figures/contrasts.pdf: $(call groups,$(ACROSS),$(SHOWN),$(CONTRASTS))
	$(FOLDER)
	mrsr plot violin --by contrast $^ $@

figures/training.pdf: $(NETWORKS:%=models/%.done)
	$(FOLDER)
	mrsr plot training $(^:.done=.log.csv) $@
