# What a node that has the driver's utilities needs in order to boot cleanly, on either driver.
format: 1
recipes:
  - match: [mlnx-ofed-kernel-utils]
    reason: >-
      openibd refuses to load Debian's modules, and so fails on a kernel that has no others. It takes its first run
      for the one at boot, which unloads modules without a check, unless it finds the boot's ID in a file.
    add:
      - path: /usr/lib/systemd/system/openibd.service.d/mofed.conf
        content: |
          [Service]
          ExecCondition=/bin/sh -c 'modinfo -n ib_core | grep -q -e /updates/ -e /mofed-kept/ || grep -qs ^FORCE_MODE=yes /etc/infiniband/openib.conf'
          ExecStartPre=/bin/sh -c '! systemctl --quiet is-active network.target multi-user.target || echo %b >/run/openibd.bootid'

  - match: [mlnx-ofed-kernel-utils]
    reason: >-
      Debian's rdma-core loads in-tree modules such as ib_iser and rpcrdma at boot. They do not fit
      the vendor's RDMA core, which is no fault of the node's. Any other failure still counts.
    add:
      - path: /usr/lib/systemd/system/rdma-load-modules@.service.d/mofed.conf
        content: |
          [Service]
          SuccessExitStatus=1
          ExecStartPost={prefix}/libexec/check-rdma-modules /etc/rdma/modules/%I.conf
      - path: "{prefix}/libexec/check-rdma-modules"
        executable: true
        content: |
          #!/bin/sh
          # Fails if a module in a list does not load, unless it is Debian's and the RDMA core is not.
          status=0
          while read -r module _; do
              case $module in '' | '#'* | ';'*) continue ;; esac
              file=$(modinfo -n "$module" 2>/dev/null) || continue
              modprobe --quiet --use-blacklist "$module" && continue
              if [ "$(modinfo -F intree ib_core):$(modinfo -F intree "$file")" = :Y ]; then
                  echo "$module is displaced by the vendor's driver" && continue
              fi
              echo "$module does not load" >&2
              status=2
          done <"$1"
          exit "$status"
