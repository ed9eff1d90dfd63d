# Retrains every shipped file, and copies them into the package.
SHELL := bash
PACKAGE := rules/../..

SMALL := --patch 20 --batch 4 --validation-patches 48
all: $(addsuffix .done,estimator lean gate unet unetmss rrdb spsr net)
	cp $(^:.done=.safetensors) $(PACKAGE)/mrsr/weights/

single.done:  RUN = --steps 93000
lean.done:    RUN = --specialists --batch 8 --steps 12000 --rate 0.002 --init single.safetensors
unet.done:    RUN = --model unet --distil $(SMALL) --steps 9100 --rate 0.006
unetmss.done: RUN = --model unetmss --distil $(SMALL) --steps 400 --rate 0.001 --init unet.safetensors
rrdb.done:    RUN = --model rrdb $(SMALL) --steps 4900 --rate 0.01
spsr.done:    RUN = --model spsr $(SMALL) --steps 600 --rate 0.003 --init rrdb.safetensors
rough.done:   RUN = --task denoise --steps 2000
net.done:     RUN = --task denoise --steps 65000 --rate 0.004 --init rough.safetensors
lean.done: single.done
unet.done gate.done: teacher.done
unetmss.done: unet.done
spsr.done: rrdb.done
net.done: denoised.done

%.done:
	mrsr train $(RUN) $(TRAIN) --resume --out $*.safetensors $(if $(filter net,$*),denoised,scans)/all.csv
	touch $@

# --distil and the gate learn from the package's own lean.
teacher.done: lean.done
	cp lean.safetensors $(PACKAGE)/mrsr/weights/
	touch $@

# A denoiser learns to keep whatever noise its targets have, so a rough one cleans them first.
denoised.done: rough.done
	mrsr denoise --method rough.safetensors --skip-existing --match 'train/*/*' --match 'val/*/*' \
	    --out-dir denoised scans
	cp scans/all.csv denoised/
	touch $@

estimator.done: MODULE = training.blur_estimator
gate.done:      MODULE = guidance.training
# Python would read the link's `..` by name, and miss its environment.
estimator.done gate.done: %.done:
	"$$(readlink -f $(PACKAGE))/.venv/bin/python" -m mrsr.neural.$(MODULE) scans/all.csv $*.safetensors
	touch $@
