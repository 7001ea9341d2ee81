# The subnet manager and the tools that manage a fabric.
format: 1
recipes:
  - match: [opensm*, libopensm*, dump-pr]
    reason: The vendor publishes no source for its opensm, so the terms of the GPL could not be met.
    licence: {name: GPL-2 or BSD-2-Clause, source: "the vendor's licence table for 4.9; shipped without source", redistributable: false}

  - match: [opensm]
    reason: >-
      A fabric needs few subnet managers, so the administrator enables the unit. It replaces the init
      script. Debian's rdma-core loads ib_umad, and its opensm may rotate /var/log/opensm.log already.
    scripts-reviewed: true
    depends: [rdma-core]
    drop: [/etc/init.d/opensmd, /etc/logrotate.d/opensm, /usr/lib/systemd/system/opensm*.service]
    add:
      - path: /usr/lib/systemd/system/mofed-opensm.service
        content: |
          [Unit]
          Description=InfiniBand subnet manager (NVIDIA's opensm)
          Documentation=file:{prefix}/share/man/man8
          Wants=modprobe@ib_umad.service
          After=modprobe@ib_umad.service rdma-hw.target openibd.service opensm.service
          StartLimitIntervalSec=0

          [Service]
          EnvironmentFile=-/etc/default/mofed-opensm
          CacheDirectory=opensm
          LogsDirectory=mofed-opensm
          # Under Conflicts=, a later start of Debian's unit would stop this one.
          ExecStartPre=-/bin/systemctl stop opensm.service opensm@*.service
          ExecStart={prefix}/sbin/opensm --log_file /var/log/mofed-opensm/opensm.log $OPTIONS
          ExecReload=/bin/sh -c 'kill -HUP ${MAINPID}'
          # With no port yet, opensm exits with status 0.
          Restart=always
          RestartSec=10

          [Install]
          WantedBy=multi-user.target
      - path: /etc/default/mofed-opensm
        content: |
          # Further arguments for opensm, such as "--guid 0x0002c90300001234".
          # Its configuration is /etc/opensm/opensm.conf.
          OPTIONS=""
      - path: /etc/logrotate.d/mofed-opensm
        content: |
          /var/log/mofed-opensm/opensm.log {
              missingok
              notifempty
              copytruncate
              weekly
              rotate 8
              compress
          }

  - match: [ibutils2*]
    reason: The vendor publishes no source for it.
    licence: {name: BSD-2-Clause, source: "the vendor's licence table for 4.9; shipped without source", redistributable: false}

  - match: [ar-mgr, cc-mgr, mxm, nvme-snap]
    reason: Their licence is known.
    licence: {name: proprietary, source: "the vendor's licence table for 4.9", redistributable: false}

  - match: [ibsim*, ibdump*, ibutils, libibdm1, libdapl*, dapl2-utils]
    reason: Their licence is known.
    licence: {name: GPL-2 or BSD-2-Clause, source: "the vendor's licence table for 4.9", redistributable: true}

  - match: [ibarr*]
    reason: Its script only enables and starts the service, which is for the administrator to do.
    scripts-reviewed: true
