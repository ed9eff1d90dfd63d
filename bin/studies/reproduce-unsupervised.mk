# Kaur et al., "Super Resolution of Magnetic Resonance Images", with mrsr's defaults as further rows.
METRICS := psnr ssim fsim
all: $(METRICS:%=tables/upsampling-%.csv) $(METRICS:%=tables/denoising-%.csv)
include $(dir $(lastword $(MAKEFILE_LIST)))common.mk

FACTORS    ?= 2 3
NOISES     ?= 0 2
LEVELS     ?= 3 5 7 9 11
UPSAMPLERS ?= nearest spline nlm3d lrtv sparse lean
DENOISERS  ?= noisy patch-pca-literal patch-pca net

# A case is FACTOR+NOISE, and denoising's factor is 1.
factor = $(word 1,$(subst +, ,$(call part,2)))
noise  = $(word 2,$(subst +, ,$(call part,2)))
method = $(call part,1)
# The paper's blur is a Gaussian of 1 voxel and then the mean of a block: as wide as this many blocks.
width  = $$(awk 'BEGIN { f = $(factor); print 2.3548 * sqrt(1 + (f * f - 1) / 12) / f }' | tr , .)
SCAN   = mrsr downsample --factor $(factor) --noise $(noise) \
    $(if $(filter 1,$(factor)),,--acquisition gaussian --profile-width $(width)) $(truth) -
UPSAMPLE = mrsr infer --quiet --model $(method) --like $(truth) - -
DENOISE  = $(if $(filter noisy,$(method)),cat,mrsr denoise --quiet --method $(method) - -)

scores/%.csv:
	$(FOLDER)
	$(SCAN) | $(if $(filter 1,$(factor)),$(DENOISE),$(UPSAMPLE)) | \
	    $(SCORE) --tag factor=$(factor) --tag noise=$(noise) --metrics psnr,ssim,fsim - $(SAVE)

CASES := $(foreach f,$(FACTORS),$(NOISES:%=$f+%))
$(METRICS:%=tables/upsampling-%.csv): tables/upsampling-%.csv: \
    $(call groups,$(UPSAMPLERS),$(CASES),$(CONTRASTS))
	$(FOLDER)
	mrsr summary --metric $* --by noise --by factor $^ $(SAVE)

$(METRICS:%=tables/denoising-%.csv): tables/denoising-%.csv: \
    $(call groups,$(DENOISERS),$(LEVELS:%=1+%),$(CONTRASTS))
	$(FOLDER)
	mrsr summary --metric $* --by noise $^ $(SAVE)
