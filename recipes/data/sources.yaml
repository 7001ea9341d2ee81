# What the vendor's installer adds to its sources' own packaging.
format: 1
recipes:
  - match: ["*-dkms"]
    reason: The rules call dh_dkms and lsb_release. Before Debian 12, dkms itself has dh_dkms.
    build: {depends: [dkms, "dh-dkms | dkms (<< 3.0)", lsb-release]}

  - match: [knem]
    reason: It compiles its module before it packs the source for DKMS.
    build: {depends: [linux-headers-generic]}

  - match: [xpmem-dkms]
    reason: The module is compiled on the node, so its checks of a kernel are turned off, and no xpmem-modules is made.
    build: {env: [enable_kernel_module=no, DH_OPTIONS=-Nxpmem-modules]}

  - match: [rdma-core]
    reason: Without Python's headers, python3-pyverbs comes out empty.
    build: {depends: [python3-dev]}

  - match: [ucx]
    reason: It includes omp.h as C, where newer GCCs have templates, and its old packaging compiles on one core.
    build:
      setup: |
        find . -name libperf_int.h -exec sed -i '1i #if _OPENMP\n#include <omp.h>\n#endif' {} +
        sed -i 's/^\tdh \$@/& --parallel/' debian/rules*

  - match: [perftest]
    reason: Its configure needs libraries that it does not declare.
    build: {depends: [libibumad-dev, libpci-dev]}

  - match: [openmpi]
    reason: It declares no build dependency, and takes its place and its transports from a variable.
    build:
      depends: [debhelper, gfortran, zlib1g-dev, "ucx | libucx-dev"]
      env:
        - >-
          CONFIG_ARGS=--with-ucx --prefix=/usr/mpi/gcc/openmpi --libdir=/usr/mpi/gcc/openmpi/lib --sysconfdir=/usr/mpi/gcc/openmpi/etc
          --with-platform=contrib/platform/mellanox/optimized

  - match: [mpitests]
    reason: It finds Open MPI by a variable.
    build: {depends: [debhelper], env: [MPI_HOME=/usr/mpi/gcc/openmpi]}

  - match: [ibdump]
    reason: It needs MFT's libraries, which have no source; without them it supports no adapter from ConnectX-4 on. Take it from the binary bundle.
    build: {skip: true}

  - match: [libxlio]
    reason: It needs dpcp, which has no source in the bundle. Take it from the binary bundle.
    build: {skip: true}

  - match: [mlnx-ofed-kernel-only, mlnx-ofed-basic, mlnx-ofed-hpc]
    reason: A source bundle has no metapackages. These select the driver.
    selects: [mlnx-ofed-kernel-dkms, mlnx-ofed-kernel-utils, iser-dkms, isert-dkms, srp-dkms, kernel-mft-dkms, ofed-scripts]

  - match: [mlnx-ofed-basic, mlnx-ofed-basic-user-only, mlnx-ofed-hpc, mlnx-ofed-hpc-user-only]
    reason: These select the RDMA libraries and the tools for a fabric.
    selects: [ofed-scripts, mlnx-tools, ibacm, ibverbs-*, libibverbs*, libibumad*, libibmad*, libibnetdisc*, librdmacm*, rdmacm-utils, infiniband-diags,
              srptools, opensm*, libopensm*, mft, mstflint, mlnx-ethtool, mlnx-iproute2]

  - match: [mlnx-ofed-hpc, mlnx-ofed-hpc-user-only]
    reason: These select MPI and its transports too.
    selects: [ucx, openmpi, mpitests, hcoll, sharp, knem, knem-dkms, perftest, ibutils2, ibsim*, ibdump]

  - match: [mlnx-ofed-all, mlnx-ofed-all-user-only]
    reason: These select all but what the vendor's installer adds only on request. Its NVMe driver would replace that of local disks.
    selects: ["*", "!mlnx-nvme-*", "!mlnx-nfsrdma-*", "!fwctl-*", "!xpmem", "!xpmem-*", "!*-modules", "!libvma*", "!libxlio*", "!ucx-*"]

  - match: [mlnx-ofed-basic, mlnx-ofed-basic-user-only, mlnx-ofed-hpc, mlnx-ofed-hpc-user-only, mlnx-ofed-all, mlnx-ofed-all-user-only]
    reason: Debug symbols are installed by name.
    selects: ["!*-dbg", "!*-dbgsym"]
