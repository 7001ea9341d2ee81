//go:build full

package acceptance_test

import (
	"os"
	"testing"

	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
)

// falseDriver hands out host memory. With DAMAGE, it changes the last word of each copy of 64 KiB.
const falseDriver = `
#include <stdlib.h>
#include <string.h>
int cuInit() { return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGet() { return 0; }
int cuDeviceGetName(char *name) { strcpy(name, "False GPU"); return 0; }
int cuDevicePrimaryCtxRetain() { return 0; }
int cuCtxSetCurrent() { return 0; }
int cuCtxSynchronize() { return 0; }
int cuMemAlloc_v2(void **buffer, size_t size) { return !(*buffer = malloc(size)); }
int cuMemcpy(char *to, char *from, size_t size) {
	memcpy(to, from, size);
	if (getenv("DAMAGE") && size == 65536) to[size - 4]++;
	return 0;
}
`

// Only a GPU can make the script pass. Debian's Open MPI stands in for ours.
func TestCheckGPUIsNotFooled(t *testing.T) {
	script, err := os.ReadFile("../../../scripts/check-gpu")
	if err != nil {
		t.Fatal(err)
	}
	root := testroot.New(t, "bookworm", "gcc", "libc6-dev", "libopenmpi-dev", "ucx-utils")
	root.WriteFile("/usr/local/bin/check-gpu", script, 0o755)
	check := func(variables string, want ...string) {
		t.Helper()
		testenv.Contains(t, root.Run(variables+` /usr/local/bin/check-gpu /opt/site || echo "status $?"`), want...)
	}
	check("", "/opt/site has no env.sh", "status 2")

	root.WriteFile("/opt/site/env.sh", []byte("export PATH=/opt/site/bin:$PATH OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any\n"), 0o644)
	check("", "brings no Open MPI", "status 2")

	root.Run("cd /opt/site; cp env.sh env-libs.sh; mkdir bin; ln -s /usr/bin/mpicc /usr/bin/mpirun bin")
	check("", "libcuda.so.1", "no GPU can be used", "status 2")

	root.WriteFile("/driver.c", []byte(falseDriver), 0o644)
	root.Run("cc -shared -fPIC -o /usr/lib/libcuda.so.1 /driver.c")
	check("", "GPU   False GPU", "FAIL  ucx_perftest", "ok    MPI_Allreduce under mofed-openmpi", "ok    MPI_Send under Debian's",
		"FAIL  control", "the other checks prove nothing", "status 1")
	check("DAMAGE=1", "FAIL  MPI_Allreduce under mofed-openmpi", "FAIL  MPI_Send under Debian's", "word 16383 of 16384", "status 1")
}
