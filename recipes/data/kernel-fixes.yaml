# What the driver's source needs on Debian's kernels. Each fix is optional, since a later release may have it already.
format: 1
recipes:
  - match: [mlnx-ofed-kernel-dkms]
    reason: Stable updates of Linux 6.12 pass a descriptor's options to AF_XDP's metadata lookup.
    fix:
      - when: |
          #include <net/xdp_sock_drv.h>
          struct xsk_tx_metadata *(*probe)(struct xsk_buff_pool *, u64, u32) = xsk_buff_get_metadata;
        file: drivers/net/ethernet/mellanox/mlx5/core/en/xsk/tx.c
        from: xsk_buff_get_metadata(pool, desc.addr)
        to: xsk_buff_get_metadata(pool, desc.addr, desc.options)
        optional: true

  - match: [mlnx-ofed-kernel-dkms]
    reason: Stable updates have kTLS's helpers take the resync state, which they used to look up from the socket.
    fix:
      - when: &resync-state |
          #include <net/tls.h>
          void (*probe)(struct tls_offload_resync_async *, __be32) = tls_offload_rx_resync_async_request_end;
        file: drivers/net/ethernet/mellanox/mlx5/core/en_accel/ktls_rx.c
        from: _async_request_start(sk,
        to: _async_request_start(tls_offload_ctx_rx(tls_get_ctx(sk))->resync_async,
        optional: true
      - when: *resync-state
        file: drivers/net/ethernet/mellanox/mlx5/core/en_accel/ktls_rx.c
        from: _async_request_end(priv_rx->sk,
        to: _async_request_end(tls_offload_ctx_rx(tls_get_ctx(priv_rx->sk))->resync_async,
        optional: true

  - match: [mlnx-ofed-kernel-dkms]
    reason: Stable updates of Linux 6.12 rename the bit that ties a device to its namespace, and 24.10 falls back on a flag that is gone.
    fix:
      - when: &netns-immutable |
          #include <linux/netdevice.h>
          struct net_device probe = { .netns_immutable = 1 };
        file: drivers/net/ethernet/mellanox/mlx5/core/en_main.c
        from: features |= NETIF_F_NETNS_LOCAL
        to: netdev->netns_immutable = true
        optional: true
      - when: *netns-immutable
        file: drivers/net/ethernet/mellanox/mlx5/core/en_main.c
        from: features &= ~NETIF_F_NETNS_LOCAL
        to: netdev->netns_immutable = false
        optional: true
      - when: *netns-immutable
        file: drivers/net/ethernet/mellanox/mlx5/core/en_rep.c
        from: features |= NETIF_F_NETNS_LOCAL
        to: netns_immutable = true
        optional: true

  - match: [mlnx-ofed-kernel-dkms]
    reason: Stable updates of Linux 6.12 let every UDP tunnel callback sleep, and drop the flag that asked for it.
    fix:
      - unless: |
          #include <net/udp_tunnel.h>
          int probe = UDP_TUNNEL_NIC_INFO_MAY_SLEEP;
        file: drivers/net/ethernet/mellanox/mlx5/core/en_main.c
        from: UDP_TUNNEL_NIC_INFO_MAY_SLEEP |
        to: 0 |
        optional: true

  - match: [mlnx-ofed-kernel-dkms]
    reason: Up to 25.07, configure and make use at most 16 cores, whatever DKMS is set to.
    fix:
      - {file: ofed_scripts/pre_build.sh, from: "${NJOBS:-1}", to: "${parallel_jobs:-$(nproc)}", optional: true}

  - match: [mlnx-ofed-kernel-dkms]
    reason: >-
      From 5.3 on, configure names the first kernel on which it turns features off. The list holds the highest that
      each series was seen to name. 5.0 and 5.1 came before Linux 5.10, and 4.9 supports nothing after Debian 10.
    kernel-limits:
      - {from-source: true}
      - {before: "5.2", linux-from: "5.10"}
      - {before: "5.4", linux-from: "5.12"}
      - {before: "5.6", linux-from: "5.16"}
      - {before: "5.7", linux-from: "5.18"}
      - {before: "5.8", linux-from: "5.19"}
      - {before: "23.04", linux-from: "6.2"}
      - {before: "23.07", linux-from: "6.4"}
      - {before: "23.10", linux-from: "6.5"}
      - {before: "24.01", linux-from: "6.7"}
      - {before: "24.07", linux-from: "6.10"}
      - {before: "24.10", linux-from: "6.11"}
      - {before: "25.01", linux-from: "6.13"}
      - {before: "25.04", linux-from: "6.14"}
      - {before: "25.07", linux-from: "6.15"}
      - {before: "25.10", linux-from: "6.17"}
      - {before: "26.01", linux-from: "6.18"}
      - {before: "2608", linux-from: "7.3"}

  - match: [xpmem-dkms]
    reason: Its configure looks for the generated headers among the others, and Debian keeps them apart.
    fix:
      - file: configure
        from: -I$kernelinc/include/uapi
        to: -I$kernelinc/include/uapi -I$kerneldir/include -I$kerneldir/include/generated/uapi -I$kerneldir/arch/$srcarch/include/generated -I$kerneldir/arch/$srcarch/include/generated/uapi
        optional: true
