# Tools for the adapter, its firmware and Ethernet.
format: 1
recipes:
  - match: [mft, mft-*]
    reason: Its licence forbids changes. Its Python tools bring libraries of their own, which may lack theirs.
    frozen: true
    scripts-reviewed: true
    optional: [/usr/lib64/mft, /usr/lib/mft]
    licence: {name: proprietary, source: "MFT's licence, which forbids standalone redistribution", redistributable: false}

  - match: [mft]
    reason: Debian's irpas has an itrace too, in /usr/sbin, which comes first on PATH.
    keep: [/usr/bin/itrace]

  - match: [mlnx-fw-updater]
    reason: The vendor's script flashes the adapter's firmware on installation. Run mlnx_fw_updater.pl yourself instead.
    frozen: true
    scripts-reviewed: true
    licence: {name: proprietary, source: "firmware images under the vendor's agreement", redistributable: false}

  - match: [mstflint*]
    reason: Its licence is known.
    licence: {name: GPL-2 or BSD-2-Clause, source: "the vendor's licence table for 4.9", redistributable: true}

  - match: [mstflint]
    reason: Debian's does the same job. The wrappers of its Python tools hand this directory on.
    fallback: mstflint
    patch:
      - {file: /usr/bin, from: mbindir=/usr/bin, to: "mbindir={prefix}/bin", optional: true}

  - match: [ofed-scripts]
    reason: Its scripts only record the vendor installer's choices. That installer also writes the release's name into ofed_info.
    prints-release: [ofed_info]
    scripts-reviewed: true
    licence: {name: GPL-2 or BSD-2-Clause, source: "the vendor's licence table for 4.9", redistributable: true}

  - match: [mlnx-tools*]
    reason: Its licence is known.
    licence: {name: GPL-2 or BSD-2-Clause, source: "the COPYING file in its source", redistributable: true}

  - match: [mlnx-tools]
    reason: Its scripts for interrupts run ethtool, and those for RoCE mount configfs. It declares neither.
    depends: [ethtool, mount]

  - match: [mlx-steering-dump]
    reason: Its scripts only byte-compile Python.
    scripts-reviewed: true

  - match: [doca-sosreport]
    reason: Its licence is known.
    licence: {name: GPL-2, source: "the debian/copyright file in its source", redistributable: true}

  - match: [mlnx-ethtool*, mlnx-iproute2*]
    reason: They live in /opt/mellanox, and their licence is known.
    scripts-reviewed: true
    licence: {name: GPL-2, source: "the vendor's licence table for 4.9", redistributable: true}

  - match: [mlnx-iproute2]
    reason: tc loads these only for the queueing disciplines that need them.
    optional: ["m_*.so", "q_*.so"]

  - match: [rshim]
    reason: Its script enables and starts the service, which is for the administrator to do.
    scripts-reviewed: true
    licence: {name: GPL-2, source: "the vendor's licence table for 4.9", redistributable: true}

  - match: [mlnx-dpdk*]
    reason: Its scripts run ldconfig and register an init script. A RUNPATH takes the place of its ld.so.conf.d file.
    scripts-reviewed: true
    licence: {name: BSD-3-Clause and LGPL-2.1 and GPL-2, source: "the vendor's licence table for 4.9", redistributable: true}

  - match: [openvswitch-*, libopenvswitch*, python*-openvswitch, ovn-*, doca-openvswitch-*, python3-doca-openvswitch]
    reason: >-
      Open vSwitch keeps its database and sockets at fixed paths, so a second copy cannot stand beside
      Debian's, and it works only through scripts that start it. Use Debian's openvswitch-switch.
    leave-out: true
    licence: {name: Apache-2.0 and LGPL-2.1+ and SISSL, source: "the vendor's licence table for 4.9", redistributable: true}
