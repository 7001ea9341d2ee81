format: 1
recipes:
  - match: [mlnx-ofed-kernel-dkms, mlnx-ofed-kernel-utils, mlnx-ofed-kernel-modules, iser-*, isert-*, srp-dkms, srp-modules, mlnx-nvme-*, mlnx-nfsrdma-*,
            kernel-mft-*, knem-*, xpmem-*, rshim-dkms, fwctl-*]
    reason: These are the kernel driver and its parts. Their scripts run DKMS or depmod, as ours do.
    kind: kernel
    scripts-reviewed: true
    licence: {name: GPL-2, source: "the vendor's licence table for 4.9", redistributable: true}

  - match: [mlnx-ofed-kernel-dkms, mlnx-ofed-kernel-modules]
    reason: This is the driver itself. Its RDMA core has other symbol versions than Debian's.
    displaces:
      - {feature: NFS/RDMA, modules: [rpcrdma], replacement: mlnx-nfsrdma-dkms}
      - {feature: NVMe-oF, modules: [nvme-rdma, nvmet-rdma], replacement: mlnx-nvme-dkms}
      - {feature: iSER initiator, modules: [ib_iser], replacement: iser-dkms}
      - {feature: iSER target, modules: [ib_isert], replacement: isert-dkms}
      - {feature: SRP initiator, modules: [ib_srp], replacement: srp-dkms}
      - {feature: "ConnectX-3, which belongs on Debian's own driver", modules: [mlx4_ib]}
      - {feature: Other adapters, modules: [ib_mthca, hfi1, ib_qib, rdmavt, irdma, iw_cxgb4, ocrdma, qedr, usnic_verbs]}
      - {feature: "Soft-RoCE, SRP target, RDS, SMC and 9P", modules: [rdma_rxe, ib_srpt, rds_rdma, smc, smc_diag, 9pnet_rdma]}

  - match: [mlnx-ofed-kernel-dkms]
    reason: Each build would edit openib.conf, a conffile of another package. That file gets the same lines below.
    patch:
      - {file: /usr/src/*/ofed_scripts/pre_build.sh, from: ./ofed_scripts/install_helper, to: "# ./ofed_scripts/install_helper", optional: true}

  - match: [mlnx-ofed-kernel-utils]
    reason: >-
      Its script enables openibd, and edits limits.conf and ib_ipoib.conf; here those settings are shipped files.
      Rules that rename network devices become examples.
    enable: [openibd.service]
    move:
      - {from: /usr/lib/udev/rules.d/83-mlnx-sf-name.rules, to: /usr/share/doc/mofed-kernel-utils/examples/83-mlnx-sf-name.rules}
    drop: ["/etc/udev/rules.d/8?-net-setup-link.rules", "/usr/lib/udev/rules.d/8?-net-setup-link.rules"]
    keep: [/etc/infiniband]
    append:
      - file: /etc/modprobe.d/ib_ipoib.conf
        content: |
          options ib_ipoib send_queue_size=128 recv_queue_size=128
      - file: /etc/infiniband/openib.conf
        content: |
          # The modules that openibd loads
          UMAD_LOAD=yes
          UVERBS_LOAD=yes
          RDMA_CM_LOAD=yes
          RDMA_UCM_LOAD=yes
          MLX5_LOAD=yes
          IPOIB_LOAD=yes
    add:
      - path: /etc/security/limits.d/90-mofed-memlock.conf
        content: |
          # RDMA pins the memory that it transfers. A service needs LimitMEMLOCK=infinity in its unit instead.
          * soft memlock unlimited
          * hard memlock unlimited

  - match: [knem-dkms, knem-modules]
    reason: Its script reloads the module and adds it to /etc/modules.
    add:
      - {path: /usr/lib/modules-load.d/mofed-knem.conf, content: "knem\n"}

  - match: [rshim-dkms]
    reason: This rule renames a network device.
    drop: [91-tmfifo_net.rules]

  - match: [knem]
    reason: Its script creates the group that its udev rule names.
    scripts-reviewed: true
    groups: [rdma]

  - match: [xpmem]
    reason: It holds the udev rule and the unit for its module.
    scripts-reviewed: true
