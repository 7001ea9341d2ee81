format: 1
recipes:
  - match: ["*"]
    reason: >-
      CUDA and GDRCopy come from NVIDIA's repositories or Debian's non-free, as the administrator chooses.
      The GPU driver's libraries must match the host's kernel module, so a container must not install its own.
    external: [libcuda.so.*, libcudart.so.*, libnvidia-ml.so.*, libnvrtc.so.*, libnvToolsExt.so.*, libnccl.so.*, libgdrapi.so.*]
    from-host: [libcuda.so.*, libnvidia-ml.so.*]
    drop-depends: [libcuda*, libnvidia-*, nvidia-driver*, cuda-*, libgdrapi, gdrcopy]

  - match: ["*"]
    reason: Debian's libibverbs loads whatever /etc/libibverbs.d names, so the vendor's providers are listed apart.
    move:
      - {from: /etc/libibverbs.d, to: /etc/mofed/verbs}

  - match: ["*"]
    reason: These paths are compiled in and too short to patch, so they are read where they are.
    keep: [/etc/opensm, /etc/rdma]

  - match: [mlnx-ofed-*]
    reason: The name would say OFED twice.
    strip-prefix: mlnx-ofed-

  - match: ["*-user-only", "*-user-only-exact", doca-ofed-userspace, doca-*-userspace]
    reason: These select user space only, although the vendor's own still pull in a DKMS package.
    kind: user-meta

  - match: [mlnx-ofed-all*, mlnx-ofed-basic*, mlnx-ofed-hpc*, mlnx-ofed-kernel-only*, mlnx-ofed-bluefield*, mlnx-ofed-dpdk*,
            mlnx-ofed-eth-only*, mlnx-ofed-guest*, mlnx-ofed-hypervisor*, mlnx-ofed-vma*, mlnx-ofed-xlio*]
    reason: A metapackage's script edits /usr/bin/ofed_info, which belongs to another package.
    scripts-reviewed: true
    licence: {name: GPL-2 or BSD-2-Clause, source: "the copyright file of the metapackages of 4.9", redistributable: true}

  - match: ["*-dbg", "*-dbgsym"]
    reason: Debug symbols need no scripts.
    scripts-reviewed: true

  - match: [dkms]
    reason: DOCA ships its own dkms, which would replace the one that Debian's other modules are built with.
    debian: dkms
