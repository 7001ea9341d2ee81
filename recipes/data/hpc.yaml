# Communication libraries and benchmarks.
format: 1
recipes:
  - match: [ucx, ucx-*]
    reason: The scripts only copy ucx.pc into Debian's directory.
    scripts-reviewed: true
    licence: {name: BSD-3-Clause, source: "the vendor's licence table for 4.9", redistributable: true}

  - match: [ucx]
    reason: UCX also looks for its modules beside libucs, and passes over one that does not load.
    ignore-paths: [/usr/lib/ucx]
    optional: ["libuc?_cuda*", "libuc?_rocm*", "libucx_perftest_*", "libuct_xpmem.*", "libuct_knem.*", "libucs_fuse.*"]

  - match: [ucx-cuda, ucx-gdrcopy, ucx-xpmem, ucx-knem, ucx-ib, ucx-ib-*, ucx-rdmacm, ucx-cma]
    reason: UCX's core and its modules must come from one build.
    depends: [ucx]

  - match: [ucx-gdrcopy]
    reason: GDRCopy's package is not named after its library.
    suggests: [libgdrapi]

  - match: [openmpi]
    reason: Open MPI passes over a component that does not load. Its Fortran bindings serve only Fortran programs.
    scripts-reviewed: true
    optional: ["mca_*_ofi.so", "mca_*_psm*.so", "mca_*_usnic.so", "mca_*_lsf.so", "mca_*_tm.so", "mca_*_cuda.so", "mca_*_smcuda.so",
               "libmca_common_ofi.so*", "mca_*_ucc.so", "mca_coll_hcoll.so", "mca_pmix_s?.so", "libmpi_usempi*"]
    licence: {name: BSD-3-Clause, source: "the vendor's licence table for 4.9", redistributable: true}

  - match: [openmpi]
    reason: Its parts read their settings from /etc. Debian's have theirs in /etc/openmpi and /usr/lib.
    keep: [/etc/pmix-*, /etc/prte*]

  - match: [mpitests*]
    reason: Built for the vendor's Open MPI, which they do not name.
    depends: [openmpi]
    licence: {name: BSD-3-Clause, source: "the vendor's licence table for 4.9", redistributable: true}

  - match: [hcoll, sharp]
    reason: The scripts only copy a .pc file into Debian's directory.
    scripts-reviewed: true
    licence: {name: proprietary, source: "the vendor's licence table for 4.9", redistributable: false}

  - match: [hcoll]
    reason: It passes over a component that does not load.
    optional: ["hmca_*cuda*", "hmca_*nccl*", "hmca_gpu_*"]

  - match: [perftest*]
    reason: Its licence is known.
    licence: {name: GPL-2 or BSD-2-Clause, source: "the vendor's licence table for 4.9", redistributable: true}

  - match: [sockperf*]
    reason: Its licence is known.
    licence: {name: BSD-3-Clause, source: "the vendor's licence table for 4.9", redistributable: true}

  - match: [libvma*, libxlio*, dpcp*]
    reason: Their scripts run ldconfig and start a daemon, which is for the administrator to do.
    scripts-reviewed: true

  - match: [libvma*]
    reason: Its licence is known.
    licence: {name: GPL-2, source: "the vendor's licence table for 4.9", redistributable: true}

  - match: [libxpmem*]
    reason: Its scripts only run ldconfig.
    scripts-reviewed: true
