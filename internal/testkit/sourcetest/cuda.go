package sourcetest

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/fspath"
	"mofedeb/internal/testkit/debtest"
)

// installationMark differs for each time that the stand-in for CUDA is installed. Each source ships a copy in /usr/share.
const installationMark = "/var/lib/cuda-installation"

// WriteCUDA makes a bundle whose ucx, perftest and openmpi look for CUDA as the vendor's do, and whose "broken" does not compile.
func WriteCUDA(t testing.TB, dir string) (bundle string) {
	t.Helper()
	mark := func(name string) string {
		return "install -D " + installationMark + " debian/" + name + "/usr/share/" + name + "/installation\n"
	}
	bundle, _ = writeBundle(t, dir, []source{
		{name: "ucx", packages: []string{"ucx", "ucx-cuda\nDepends: ${shlibs:Depends}"}, install: mark("ucx") + `
echo "$DEB_BUILD_PROFILES" | grep -w cuda
mkdir -p debian/ucx-cuda/usr/lib/ucx debian/ucx-cuda/DEBIAN
echo 'int cuInit(int), nvmlInit(void); int start(void) { return cuInit(0) + nvmlInit(); }' |
	cc -xc -shared -fPIC -o debian/ucx-cuda/usr/lib/ucx/libuct_cuda.so.0 - -L/usr/local/cuda/lib64/stubs -lcuda -lnvidia-ml
dpkg-shlibdeps --ignore-missing-info debian/ucx-cuda/usr/lib/ucx/libuct_cuda.so.0
`},
		{name: "perftest", packages: []string{"perftest"}, install: mark("perftest") + `
mkdir -p debian/perftest/usr/bin
printf '%s\n' 'int printf(const char *, ...); int main(int n, char **v) { printf("%d\n", n > 1 ? cuSum(1, 2, 3, 4, 5, 6, 7, 1L << 40) : 0); }' |
	cc -xc -include "$CUDA_H_PATH" -o debian/perftest/usr/bin/ib_write_bw - -lcuda
`},
		{name: "openmpi", packages: []string{"openmpi"}, install: mark("openmpi") + `
case $CONFIG_ARGS in *--with-ucx*--with-cuda=*) test -f "${CONFIG_ARGS##*--with-cuda=}/include/cuda.h" ;; *) false ;; esac
`},
		{name: "broken", packages: []string{"libbroken-dev"}, install: "false\n"},
	})
	return bundle
}

// CUDA makes an apt source with a stand-in for the GPU driver and for CUDA, in Debian's layout or NVIDIA's, and returns its file.
// The driver's cuSum adds seven numbers and the upper half of an eighth.
func CUDA(t testing.TB, nvidias bool) (list string) {
	t.Helper()
	dir := t.TempDir()
	add := func(fields string, files ...deb.File) {
		spec := debtest.Spec(t, "Package: "+fields+"\nVersion: 9999\nArchitecture: "+runtime.GOARCH, files...)
		spec.Members["postinst"] = []byte("#!/bin/sh\nldconfig\ncat /proc/sys/kernel/random/uuid >" + installationMark + "\n")
		debtest.Save(t, dir, spec)
	}
	const sum = "int cuSum(int a, int b, int c, int d, int e, int f, int g, long h)"
	cuda := library(t, "libcuda.so.1", "int cuInit(int flags) { return 0; }"+sum+"{ return a + b + c + d + e + f + g + (h >> 32); }")
	ml, lib := library(t, "libnvidia-ml.so.1", "int nvmlInit(void) { return 0; }"), "/usr/lib/"+fspath.Triplet(runtime.GOARCH)
	add("libcuda1\nProvides: libcuda.so.1 (= 9999)", deb.File{Path: lib + "/libcuda.so.1", Data: cuda})
	add("libnvidia-ml1\nProvides: libnvidia-ml.so.1 (= 9999)", deb.File{Path: lib + "/libnvidia-ml.so.1", Data: ml})
	if nvidias {
		const top = "/usr/local/cuda"
		add("cuda-cudart-dev-12-6", debtest.Text(top+"/include/cuda.h", sum+";"), deb.File{Path: top + "/lib64/stubs/libcuda.so", Data: cuda})
		add("cuda-nvml-dev-12-6", deb.File{Path: top + "/lib64/stubs/libnvidia-ml.so", Data: ml})
		add("cuda-nvcc-12-6")
	} else {
		add("nvidia-cuda-dev\nDepends: libcuda1, libnvidia-ml1", debtest.Text("/usr/include/cuda.h", sum+";"),
			deb.File{Path: lib + "/libcuda.so", Link: "libcuda.so.1"}, deb.File{Path: lib + "/libnvidia-ml.so", Link: "libnvidia-ml.so.1"})
	}
	// The recipes ask for these. The real ones would take longer to install than the sources to compile.
	for _, name := range []string{"debhelper", "gfortran", "zlib1g-dev", "libibumad-dev", "libpci-dev"} {
		debtest.Write(t, dir, "Package: "+name+"\nVersion: 99:1\nArchitecture: all")
	}
	scan := exec.Command("dpkg-scanpackages", ".")
	scan.Dir = dir
	write(t, filepath.Join(dir, "Packages"), string(output(t, scan)))
	list = filepath.Join(dir, "cuda.list")
	write(t, list, "deb [trusted=yes] file:"+dir+" ./\n")
	return list
}

func library(t testing.TB, soname, code string) []byte {
	t.Helper()
	file := filepath.Join(t.TempDir(), soname)
	compile := exec.Command("sh", "-ec", `cc -xc -shared -fPIC -nostdlib -Wl,-soname,"$1" -o "$2" -; cat "$2"`, "sh", soname, file)
	compile.Stdin = strings.NewReader(code)
	return output(t, compile)
}

func output(t testing.TB, command *exec.Cmd) []byte {
	t.Helper()
	var complaint strings.Builder
	command.Stderr = &complaint
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, &complaint)
	}
	return out
}
