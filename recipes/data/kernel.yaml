format: 1
recipes:
  - match: [mlnx-ofed-kernel-dkms, mlnx-ofed-kernel-utils, mlnx-ofed-kernel-modules, iser-*, isert-*, srp-dkms, srp-modules, mlnx-nvme-*, mlnx-nfsrdma-*,
            kernel-mft-*, knem-*, xpmem-*, rshim-dkms]
    reason: These are the kernel driver and its parts.
    kind: kernel
    licence: {name: GPL-2, source: "the vendor's licence table for 4.9", redistributable: true}

  - match: [knem, xpmem]
    reason: These hold the udev rules and tools for their modules.
    scripts-reviewed: true
