package vendorstack

import (
	"strings"
	"testing"
)

func TestNameAndVersionAlone(t *testing.T) {
	for want, packages := range map[bool][]string{
		true: {
			"libibverbs1 2410mlnx54-1.2410068", "libibverbs1 2510.0.11-1", "rdma-core 2601.0.7-1", "opensm 5.26.1-202601271032.8c07ef43",
			"ucx 1.20.0-1.20251022.03898fede.2510122", "mlnx-ofed-kernel-dkms 2607.0.100-1", "doca-host 3.2.1-044000", "knem 1.1.4.90mlnx3-OFED.23.10.0.2.1.1",
		},
		false: {
			"libibverbs1 56.1-1", "opensm 3.3.23-3.1", "libopensm9 3.3.24-1", "tzdata 2025.1-1", "libucx0 1.13.1-1", "cuda 12.4.1-1",
			"libfoo 1.0-0.20240421", "mofed-libibverbs1 2510.0.11-1+mofedeb1~deb13",
		},
	} {
		for _, p := range packages {
			if name, version, _ := strings.Cut(p, " "); Find(nil, nil, nil).Made(name, version) != want {
				t.Errorf("%s: want %t", p, want)
			}
		}
	}
}
