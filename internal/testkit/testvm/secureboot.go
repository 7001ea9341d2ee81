package testvm

import (
	"bufio"
	"context"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"mofedeb/internal/debian/chroot"
	"mofedeb/internal/debian/vm"
	"mofedeb/internal/testkit/testenv"
)

const firmware = "/usr/share/OVMF/OVMF_CODE_4M.ms.fd"

// secureInit runs the script, asks for the certificate to be enrolled as an administrator would, and reboots.
const secureInit = `#!/bin/sh
export PATH=/usr/sbin:/usr/bin
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs dev /dev
modprobe efivarfs; mount -t efivarfs efivars /sys/firmware/efi/efivars
echo "<output>"; mokutil --sb-state; sh /script 2>&1; echo "</output>"
printf 'secret\nsecret\n' | mokutil --import /certificate
mokutil --timeout -1
echo b >/proc/sysrq-trigger
sleep 600
`

// layOutESP puts Debian's signed boot chain on an EFI system partition.
const layOutESP = `cd /tmp
apt-get -qq update
apt-get -qq download shim-signed shim-helpers-amd64-signed grub-efi-amd64-signed
for deb in *.deb; do dpkg-deb -x "$deb" .; done
install -D usr/lib/shim/shimx64.efi.signed /esp/EFI/BOOT/BOOTX64.EFI
cp usr/lib/shim/mmx64.efi.signed /esp/EFI/BOOT/mmx64.efi
cp usr/lib/grub/x86_64-efi-signed/grubx64.efi.signed /esp/EFI/BOOT/grubx64.efi
cp /vmlinuz.signed /esp/vmlinuz
mkdir /esp/EFI/debian
printf '%s\n' 'linux /vmlinuz console=ttyS0 quiet loglevel=1 no_timer_check mitigations=off cryptomgr.notests' 'initrd /initramfs' boot >/esp/EFI/debian/grub.cfg`

// SecureBoot boots a machine twice, through shim and GRUB under firmware that enforces Secure Boot with Microsoft's keys.
// In between it enrols a DER certificate with mokutil and MokManager. It returns the script's output of each boot.
func SecureBoot(t testing.TB, m Machine, certificate []byte) (before, after string) {
	t.Helper()
	testenv.Need(t, "qemu-system-x86_64")
	variables, err := os.ReadFile(strings.Replace(firmware, "CODE", "VARS", 1))
	if err != nil {
		testenv.Unavailable(t, "ovmf is not installed")
	}
	dir, esp, root := t.TempDir(), t.TempDir(), m.Root
	if root == nil {
		root = Root(t)
	}
	must(t, os.WriteFile(filepath.Join(dir, "variables"), variables, 0o644))
	root.Install("mokutil")
	release := Release(t, root)
	kernel := kernelTree(t, root, release)
	files := map[string][]byte{"init": []byte(secureInit), "script": []byte(m.Script), "certificate": certificate}
	maps.Copy(files, m.Files)
	_, err = vm.Initramfs{Release: release, KernelTree: kernel, Paths: append(m.Paths, "mokutil"), Modules: append(m.Modules, "efivarfs"), Files: files}.Write(root.Exec, esp)
	must(t, err)
	must(t, root.Exec(chroot.Command{Args: chroot.Shell(layOutESP), Stderr: t.Output(), Binds: []chroot.Bind{
		{Host: esp, Path: "/esp"}, {Host: filepath.Join(kernel, "boot", "vmlinuz-"+release), Path: "/vmlinuz.signed", ReadOnly: true},
	}}))

	converse := startConsole(t, dir, "-machine", "q35,smm=on", "-global", "driver=cfi.pflash01,property=secure,value=on",
		"-drive", "if=pflash,format=raw,readonly=on,file="+firmware, "-drive", "if=pflash,format=raw,file=variables",
		"-drive", "if=virtio,format=raw,readonly=on,file=fat:"+esp)
	output := func() string { converse("<output>", ""); return converse("</output>", "") }
	before = output()
	const second = "\x1b[B\r" // of a menu's items
	converse("Enroll hash from disk", second)
	converse("View key 0", second)
	converse("Enroll the key(s)?", second)
	converse("Password:", "secret\r")
	converse("Reboot", "\r")
	return before, output()
}

var escapeSequence = regexp.MustCompile("\x1b\\[[0-9;=?]*[A-Za-z]|\r")

// startConsole starts qemu. The function that it returns waits for a prompt, types keys, and returns what came before.
func startConsole(t testing.TB, dir string, options ...string) func(prompt, keys string) string {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Minute)
	qemu := exec.CommandContext(ctx, "qemu-system-x86_64", append(options, "-nodefaults", "-display", "none", "-accel", "tcg", "-m", "512", "-serial", "stdio")...)
	qemu.Dir, qemu.Stderr = dir, t.Output()
	keyboard, err := qemu.StdinPipe()
	must(t, err)
	pipe, err := qemu.StdoutPipe()
	must(t, err)
	must(t, qemu.Start())
	t.Cleanup(func() {
		cancel()
		_ = qemu.Wait() // it was killed
	})
	screen := bufio.NewReader(pipe)
	return func(prompt, keys string) string {
		t.Helper()
		var seen strings.Builder
		for !strings.HasSuffix(seen.String(), prompt) {
			char, err := screen.ReadByte()
			if err != nil {
				t.Fatalf("the machine ended before %q:\n%s", prompt, escapeSequence.ReplaceAllString(seen.String(), ""))
			}
			seen.WriteByte(char)
		}
		_, err := keyboard.Write([]byte(keys))
		must(t, err)
		return escapeSequence.ReplaceAllString(strings.TrimSuffix(seen.String(), prompt), "")
	}
}
