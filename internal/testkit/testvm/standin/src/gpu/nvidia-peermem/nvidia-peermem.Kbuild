obj-m += nvidia-peermem.o
nvidia-peermem-y := nvidia-peermem/peermem.o

# As in NVIDIA's driver, one search finds the symbols to link against, and
# another, over other places, decides whether to use them.
ofa := /usr/src/ofa_kernel
places := $(ofa)/$(shell uname -m)/$(KERNELRELEASE) $(ofa)/$(KERNELRELEASE) $(ofa)/default
MLNX_OFED_KERNEL := $(firstword $(wildcard $(addsuffix /.,$(places) /var/lib/dkms/mlnx-ofed-kernel $(ofa))))
KBUILD_EXTRA_SYMBOLS := $(addsuffix /Module.symvers,$(wildcard $(MLNX_OFED_KERNEL)))
ccflags-y += $(if $(shell grep -ls ib_register_peer_memory_client \
	$(addsuffix /Module.symvers,$(places) /var/lib/dkms/mlnx-ofed-kernel/*/build)),-DHAVE_PEER_SYMBOLS)

ccflags-y += $(if $(wildcard /etc/standin/break-peermem),-DBROKEN)
ifeq ($(filter nvidia,$(NV_KERNEL_MODULES)),)
ccflags-y += $(if $(wildcard /etc/standin/break-peermem-alone),-DBROKEN)
endif
$(if $(wildcard /etc/standin/stall-peermem),$(shell touch /etc/standin/stalled; sleep 3600))
