package testvm

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sync/errgroup"
)

// RunCluster boots copies of a machine side by side, and returns their scripts' outputs. Each script finds its
// number, from 1, in $GUEST. After "modprobe virtio_net", each copy's eth0 and eth1 lead to two separate hubs.
func RunCluster(t testing.TB, m Machine, guests int) []string {
	t.Helper()
	m.Modules = append(m.Modules, "virtio_net")
	packed, dir := pack(t, m), t.TempDir()
	outputs := make([]string, guests)
	group, ctx := errgroup.WithContext(t.Context())
	for guest := 1; guest <= guests; guest++ {
		machine := packed
		machine.Initramfs = filepath.Join(dir, fmt.Sprint(guest), "initramfs") // qemu runs, and reports, beside it
		machine.Append, machine.Qemu = []string{fmt.Sprint("GUEST=", guest)}, cables(guest, guests)
		must(t, os.Mkdir(filepath.Dir(machine.Initramfs), 0o755))
		must(t, os.Symlink(packed.Initramfs, machine.Initramfs))
		group.Go(func() (err error) {
			if outputs[guest-1], err = machine.Run(ctx); err != nil {
				return fmt.Errorf("guest %d: %w\n--- output:\n%s", guest, err, outputs[guest-1])
			}
			return nil
		})
	}
	must(t, group.Wait())
	return outputs
}

// cables returns qemu's options for a guest. The hubs are in the first, and datagram sockets need no order of starting.
func cables(guest, guests int) (options []string) {
	for hub := range 2 {
		options = append(options,
			"-netdev", fmt.Sprintf("hubport,id=nic%d,hubid=%[1]d", hub),
			"-device", fmt.Sprintf("virtio-net-pci,netdev=nic%d,mac=52:54:00:00:%02[1]x:%02x,romfile=", hub, guest))
		for peer := 1; peer <= guests; peer++ {
			if (guest == 1) != (peer == 1) {
				options = append(options,
					"-netdev", fmt.Sprintf("dgram,id=cable%d-%d,local.type=unix,local.path=%[1]d-%[2]d,remote.type=unix,remote.path=../%[2]d/%[1]d-%[3]d", hub, peer, guest),
					"-netdev", fmt.Sprintf("hubport,id=plug%d-%d,hubid=%[1]d,netdev=cable%[1]d-%[2]d", hub, peer))
			}
		}
	}
	return options
}
