format: 1
recipes:
  - match: [fabric-agent]
    reason: Its postinst only starts the service.
    override: true
    kind: user
    scripts-reviewed: true
    groups: [fabric]
    drop: [/usr/share/fabric-agent/junk]
    keep: [/usr/share/fabric-agent/fixed]
    move:
      - {from: /etc/fabric-agent.d, to: /etc/mofed/agent}
    patch:
      - {file: libfabricagent.so.1, from: /var/run/fabric-agent, to: /run/fabric-agent, optional: true}
    add:
      - {path: "{prefix}/bin/fabric-hello", content: "#!/bin/sh\necho hello\n", executable: true}
      - {path: "{prefix}/bin/fabric-hi", link: fabric-hello}
    append:
      - {file: agent.conf, content: "site = here\n"}
    ignore-paths: [/usr/share/fabric-agent/old]
    enable: [fabric-agent.service]
    external: [libsitemetrics.so.*]
    optional: [libfabricplugin.so]
    depends: [sed]
    drop-depends: [vendor-installer]
    licence: {name: MIT, source: the LICENSE file in its source, redistributable: true}
  - match: [site-firmware]
    reason: Its files are signed.
    strip-prefix: site-
    frozen: true
  - match: [site-updater]
    reason: It would add the untouched packages.
    leave-out: true
  - match: [site-sed]
    reason: Debian's does the job.
    debian: sed
  - match: [site-kernel-dkms]
    reason: It is the driver.
    kind: kernel
    displaces:
      - {feature: NFS over RDMA, modules: [rpcrdma], replacement: site-nfsrdma-dkms}
