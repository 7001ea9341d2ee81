format: 1
recipes:
  - match: [doca-all, doca-all-networking, doca-networking, doca-networking-*, doca-ofed, doca-roce, doca-basic, doca-host-basic, doca-runtime,
            doca-devel, doca-tools, doca-sdk, doca-kernel, doca-runtime-kernel]
    reason: These are DOCA's installation profiles.
    kind: meta
    scripts-reviewed: true

  - match: [doca-*-userspace, doca-*-user-only, doca-*-user-only-exact]
    reason: These select user space only, although their names match a profile above.
    kind: user-meta

  - match: [doca-runtime-user, doca-devel-user]
    reason: These profiles select user space only.
    kind: user-meta
    scripts-reviewed: true

  - match: [doca-*, libdoca-*, python3-doca-*, dpacc*, dpa-*, flexio*, collectx*]
    reason: A RUNPATH takes the place of their ld.so.conf.d files, and the agreement for the download covers them.
    licence: {name: proprietary, source: "NVIDIA's DOCA end-user licence agreement", redistributable: false}

  - match: [doca-host, doca-repo*, doca-kernel-repo*, doca-extra]
    reason: It would add the vendor's own apt source, or rebuild and install the vendor's untouched packages.
    leave-out: true
