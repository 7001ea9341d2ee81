format: 1
recipes:
  - match: [rdma-core, ibacm*, ibverbs-providers*, ibverbs-utils*, infiniband-diags*, libibmad*, libibnetdisc*, libibumad*, libibverbs*,
            librdmacm*, rdmacm-utils*, srptools*, python3-pyverbs*]
    reason: The scripts of rdma-core's packages start services, and act on conffiles and units that are Debian's.
    scripts-reviewed: true
    licence: {name: GPL-2 or BSD-2-Clause, source: "the vendor's licence table for 4.9 (rdma-core)", redistributable: true}

  - match: [rdma-core]
    reason: >-
      Debian's udev rules and daemons do this job. The vendor's would stop module autoloading,
      and rename the devices.
    debian: rdma-core

  - match: [libibverbs1]
    reason: >-
      With a RUNPATH alone the library silently loads Debian's providers. NCCL opens libibverbs.so
      before libibverbs.so.1, so that name is needed at run time. Device nodes belong to the group rdma.
    groups: [rdma]
    patch:
      - {file: "libibverbs.so.1.*", from: "/usr/lib/{triplet}/libibverbs/", to: "{prefix}/lib/libibverbs/"}
      - {file: "libibverbs.so.1.*", from: /etc/libibverbs.d, to: /etc/mofed/verbs/}
    add:
      - {path: "{prefix}/lib/libibverbs.so", link: libibverbs.so.1}

  - match: [libibverbs-dev]
    reason: The run-time package ships this link.
    drop: [libibverbs.so]

  - match: [ibverbs-utils, rdmacm-utils, perftest, ucx]
    reason: Without a provider these find no device, and the vendor only recommends one.
    depends: [ibverbs-providers]

  - match: [infiniband-diags]
    reason: The configuration gets a name short enough to patch in.
    move:
      - {from: /etc/infiniband-diags, to: /etc/mofed/ib-diags}

  - match: [srptools]
    reason: The configuration gets a name short enough to patch in. The init script and its mask duplicate the units.
    move:
      - {from: /etc/srp_daemon.conf, to: /etc/mofed/srp.conf}
    drop: [/etc/init.d/srptools, /etc/default/srptools, srptools.service]

  - match: [ibacm]
    reason: The init script duplicates the unit. The daemon runs ib_acme, by a path that leaves room only for a short link.
    drop: [/etc/init.d/ibacm]
    patch:
      - {file: /usr/sbin/ibacm, from: /usr/bin/ib_acme, to: /etc/mofed/acme, optional: true}
    add:
      - {path: /etc/mofed/acme, link: "{prefix}/bin/ib_acme"}

  - match: [libdapl2]
    reason: The provider list gets a name short enough to patch in.
    move:
      - {from: /etc/dat.conf, to: /etc/mofed/dt}

  - match: [mlnx-ofed-kernel-utils]
    reason: This script only reads sysfs, and a node on Debian's driver needs it too.
    split:
      - {file: ibdev2netdev, depends: [iproute2]}
