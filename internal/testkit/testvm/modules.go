package testvm

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"mofedeb/internal/testkit/testvm/standin"
)

// Modules are the stand-ins, compiled for the kernel that Run boots.
type Modules struct {
	Release string
	// OFED is mlx_compat.ko, which exports the peer-memory symbols beside Debian's own ib_core.
	OFED []byte
	// Symvers is OFED's Module.symvers.
	Symvers []byte
	// GPU is nvidia.ko.
	GPU []byte
	// Stub and Repaired are nvidia-peermem.ko, built without OFED and with it.
	Stub, Repaired []byte
}

const buildStandIns = `
	build() { make -s -C "/lib/modules/$release/build" M="$PWD" "$@" modules; strip -g ./*.ko; }
	release=$1
	cp -r /vm/src/. /tmp
	cd /tmp/gpu
	build
	cp nvidia-peermem.ko /vm/out/stub.ko

	cd /tmp/ofed
	echo '#define STANDIN_ABI abi' >include/rdma/abi.h
	build CORE=mlx_compat
	cp mlx_compat.ko Module.symvers /vm/out
	install -D Module.symvers /usr/src/ofa_kernel/default/Module.symvers

	cd /tmp/gpu
	build
	cp nvidia.ko nvidia-peermem.ko /vm/out`

// StandIns compiles the stand-in modules, once for all tests.
func StandIns(t testing.TB) Modules {
	t.Helper()
	root, src := Root(t), t.TempDir()
	digest := sha256.New()
	fmt.Fprint(digest, buildStandIns)
	for _, tree := range []string{"ofed", "gpu"} {
		for _, file := range standin.Source(tree, standin.Names{Name: tree, Version: "1.0"}) {
			path := filepath.Join(src, tree, file.Path)
			must(t, os.MkdirAll(filepath.Dir(path), 0o755))
			must(t, os.WriteFile(path, file.Data, 0o755))
			digest.Write(file.Data)
		}
	}
	root.Bind(src, "/vm/src")
	release := Release(t, root)
	dir := cached(t, root, fmt.Sprintf("stand-ins-%s-%.6x", release, digest.Sum(nil)), buildStandIns, release)
	read := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(dir, name))
		must(t, err)
		return data
	}
	return Modules{release, read("mlx_compat.ko"), read("Module.symvers"), read("nvidia.ko"), read("stub.ko"), read("nvidia-peermem.ko")}
}

// Files lays the modules out as Debian's packages do, for Machine.Files, with
// peermem (Stub or Repaired) in place. "modprobe nvidia-current-peermem" loads it.
func (m Modules) Files(peermem []byte) map[string][]byte {
	dir := "/lib/modules/" + m.Release + "/updates/dkms/"
	return map[string][]byte{
		dir + "mlx_compat.ko":                                         m.OFED,
		dir + "nvidia-current.ko":                                     m.GPU,
		dir + "nvidia-current-peermem.ko":                             peermem,
		"/usr/src/ofa_kernel/x86_64/" + m.Release + "/Module.symvers": m.Symvers,
	}
}
