# The first paper's tables for the shipped weights, on every scan.
all: results
include $(dir $(lastword $(MAKEFILE_LIST)))common.mk

NETWORKS  ?= rrdb spsr unet unetmss lean
BASELINES ?= nearest spline sinc wiener
COMPARED   = $(CONTRASTS)
DOUBTED    = lean
weights    = $1
needs      =
include $(HERE)compare.mk
