package kerneltest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/driver/dkms"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/testvm/standin"
)

const siteRecipe = `format: 1
recipes:
  - match: [mlnx-ofed-kernel-dkms]
    reason: a test
    fix:
      - {when: "int *probe = &panic_timeout;", file: core.c, from: declared-no, to: declared-yes}
      - {when: "int *probe = &no_such_thing;", file: core.c, from: absent-no, to: absent-yes}
      - {unless: "int *probe = &no_such_thing;", file: core.c, from: unless-no, to: unless-yes}
      - diff: site.diff
`

// docaDriver is packed as DOCA 3.2's: configure runs as PRE_BUILD, and is not told the target.
// Its calls into the kernel are those that the built-in recipes mend.
func docaDriver(t *testing.T) deb.Spec {
	const dir, mlx5 = "/usr/src/mlnx-ofed-kernel-25.10/", "drivers/net/ethernet/mellanox/mlx5/core/"
	return debtest.Spec(t, "Package: mlnx-ofed-kernel-dkms\nArchitecture: all\nDepends: dkms\nVersion: 25.10-1",
		debtest.Text(dir+"dkms.conf", `PACKAGE_NAME=mlnx-ofed-kernel PACKAGE_VERSION=25.10 AUTOINSTALL=yes CLEAN=true
PRE_BUILD='./configure --kernel-sources=$kernel_source_dir --with-njobs=$parallel_jobs'
MAKE[0]=make BUILT_MODULE_NAME[0]=ib_core DEST_MODULE_LOCATION[0]=/kernel
`),
		debtest.Executable(dir+"configure", `#!/bin/sh
echo "configured with $* on $(uname -r)" | tee /tmp/configured
printf 'all:\n\techo "$(MAKEFLAGS)" >/tmp/flags\n\t$(MAKE) -C %s M=$(CURDIR)\n\tcp core.o /tmp\n' "${2#*=}" >GNUmakefile
for n in $(seq 20); do mkdir waiting$n && echo '#include <linux/kernel.h>' >waiting$n/testmod.c; done
for name in panic_timeout no_such_thing oops_in_progress nor_this; do
	mkdir $name
	echo 'obj-m := testmod.o' >$name/Kbuild
	printf '#include <linux/module.h>\n#include <linux/kernel.h>\nint *probe = &%s;\n' $name >$name/testmod.c
	if make -C "${2#*=}" M="$PWD/$name" testmod.o >/dev/null 2>&1; then printf '+%s' $name; else printf -- '-%s' $name; fi
done >/tmp/answers
ls mofed-compilers/*/*.proved >>/tmp/answers
`),
		debtest.Text(dir+"Kbuild", "obj-m := ib_core.o\nib_core-y := core.o\n"+
			"ccflags-y += $(if $(wildcard /etc/standin/break-ofed-$(KERNELRELEASE)),-DBROKEN)\n"),
		debtest.Text(dir+"site.h", "#define SITE \"diff-no\"\n"),
		debtest.Text(dir+"core.c", `#include <linux/module.h>
#include <linux/version.h>
#include "site.h"
#include "`+mlx5+`en_accel/ktls_rx.c"
#include "`+mlx5+`en_main.c"
#include "`+mlx5+`en_rep.c"
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 8, 0)
#include "`+mlx5+`en/xsk/tx.c"
#endif
#ifdef BROKEN
int broken = not_in_this_kernel;
#endif
MODULE_DESCRIPTION("declared-no absent-no unless-no " SITE);
MODULE_LICENSE("GPL");
`),
		debtest.Text(dir+mlx5+"en_accel/ktls_rx.c", `#include <net/tls.h>
static inline void resync(struct sock *sk, struct socket *priv_rx)
{
	tls_offload_rx_resync_async_request_start(sk, 0, 0);
	tls_offload_rx_resync_async_request_end(priv_rx->sk, 0);
}
`),
		debtest.Text(dir+mlx5+"en_main.c", `#include <net/udp_tunnel.h>
enum { tunnel_flags = UDP_TUNNEL_NIC_INFO_MAY_SLEEP | UDP_TUNNEL_NIC_INFO_IPV4_ONLY };
static inline void tie(struct net_device *netdev, netdev_features_t features) { features |= NETIF_F_NETNS_LOCAL; }
static inline void untie(struct net_device *netdev, netdev_features_t features) { features &= ~NETIF_F_NETNS_LOCAL; }
`),
		debtest.Text(dir+mlx5+"en_rep.c", "static inline void represent(struct net_device *dev) { dev->features |= NETIF_F_NETNS_LOCAL; }\n"),
		debtest.Text(dir+mlx5+"en/xsk/tx.c", `#include <net/xdp_sock_drv.h>
static inline void *metadata(struct xsk_buff_pool *pool, struct xdp_desc desc) { return xsk_buff_get_metadata(pool, desc.addr); }
`))
}

func installDOCA(n *node, suite string) {
	recipes, shelf := n.t.TempDir(), n.t.TempDir()
	const diff = "--- a/site.h\r\n+++ b/site.h\r\n@@ -1 +1 @@\r\n-#define SITE \"diff-no\"\r\n+#define SITE \"diff-yes\"\r\n"
	must(n.t, os.WriteFile(filepath.Join(recipes, "site.yaml"), []byte(siteRecipe), 0o644))
	must(n.t, os.WriteFile(filepath.Join(recipes, "site.diff"), []byte(diff), 0o644))
	repackInto(n.t, suite, "25.10", shelf, []deb.Spec{docaDriver(n.t), standin.OFED(n.t, "25.10")[1]}, recipes)
	n.Bind(shelf, "/doca")
	n.Run("OMP_NUM_THREADS=37 apt-get -qy install /doca/mlnx-*.deb /doca/mofed-kernel-common_*.deb /doca/mofed-kernel-dkms_*.deb") // nproc then reports 37 cores

	n.want(n.Run("modinfo -k "+n.kernel+" -F description ib_core"), "declared-yes absent-no unless-yes diff-yes")
	n.want(n.Run("cat /tmp/configured /tmp/flags"), "--kernel-version="+n.kernel, "--with-njobs=37 on "+n.kernel, "-j37")
	n.want(n.Run("cat /tmp/answers"), "+panic_timeout-no_such_thing+oops_in_progress-nor_this", "prelude.h.proved")
	// Trixie's headers have what kbuild needs to make BTF from it.
	if hasDebug := strings.Contains(n.Run("readelf -S /tmp/core.o"), ".debug_info"); hasDebug != (suite == "trixie") {
		n.t.Errorf("the driver was compiled with debug information: %v", hasDebug)
	}
	if edited := n.Run("dpkg --verify mofed-kernel-dkms"); edited != "" {
		n.t.Errorf("the fixes changed /usr/src:\n%s", edited)
	}
}

func sourceFixes(n *node) {
	installDOCA(n, "bookworm")
	n.Run("touch /etc/standin/break-ofed-" + n.secondKernel())
	// DKMS runs this compile by itself, and would only name its log.
	if first := dkms.FirstError(n.fail(addKernel)); !strings.HasPrefix(first, "    core.c:11:") || !strings.Contains(first, "int broken = not_in_this_kernel") {
		n.t.Errorf("the first error: %q", first)
	}
	n.want(n.Run("cat /var/lib/dkms/mlnx-ofed-kernel/25.10/build/make.log"), "configured with --kernel-version="+n.secondKernel(), "site.diff")
}
