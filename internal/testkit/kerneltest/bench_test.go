//go:build bench

package kerneltest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/jobs/prebuilt"
	"mofedeb/internal/progress"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/testvm"
	"mofedeb/internal/testkit/testvm/standin"
)

// bulkyOFED is the stand-in with further files, which include the kernel's large headers, and a build on every core.
// As in the real driver, a configure first compiles about three probes for each file, two in five with a header that many include.
func bulkyOFED(b *testing.B, files int) []deb.Spec {
	specs := standin.OFED(b, "24.04")
	const tree = "/usr/src/mlnx-ofed-kernel-24.04/"
	var objects string
	for i := range files {
		objects += fmt.Sprintf(" part%d.o", i)
		specs[0].Files = append(specs[0].Files, debtest.Text(fmt.Sprintf("%spart%d.c", tree, i), "#include <linux/pci.h>\n#include <net/tcp.h>\n#include <net/devlink.h>\n"))
	}
	var probes string
	for i := range 3 * files {
		third := "net/devlink.h"
		if i%5 >= 2 {
			third = []string{"linux/pci.h", "linux/mm.h", "linux/skbuff.h", "linux/fs.h", "linux/bio.h", "linux/idr.h"}[i%6]
		}
		probes += fmt.Sprintf("always-y += %d/testmod.o\n", i)
		specs[0].Files = append(specs[0].Files, debtest.Text(fmt.Sprintf("%sprobes/%d/testmod.c", tree, i), "#include <linux/module.h>\n#include <linux/kernel.h>\n#include <"+third+">\n"))
	}
	specs[0].Files = append(specs[0].Files, debtest.Text(tree+"probes/Kbuild", probes))
	const parallel = `make -j"$(nproc)" -C`
	bulk := strings.NewReplacer(":= core.o", ":= core.o"+objects, "make -C", parallel+` "$2" M="$PWD/probes" || exit`+"\n"+parallel)
	for i, file := range specs[0].Files {
		specs[0].Files[i].Data = []byte(bulk.Replace(string(file.Data)))
	}
	return specs
}

func timed(work func()) float64 {
	began := time.Now()
	work()
	return time.Since(began).Seconds()
}

// A stopwatch takes the time from the progress line that starts the compile to the one that follows it.
type stopwatch struct{ from, to time.Time }

func (s *stopwatch) Write(line []byte) (int, error) {
	if strings.HasPrefix(string(line), "Compiling") {
		s.from = time.Now()
	} else if strings.HasPrefix(string(line), "Proving") {
		s.to = time.Now()
	}
	return len(line), nil
}

func BenchmarkModulesAgainstDKMS(b *testing.B) {
	specs, vendor, ours := bulkyOFED(b, 40), b.TempDir(), b.TempDir()
	for _, spec := range specs[:2] {
		debtest.Save(b, vendor, spec)
	}
	root := testvm.Root(b)
	root.Bind(vendor, "/vendor")
	kernel := testvm.Release(b, root)
	root.Run("apt-get -qy install /vendor/*.deb")
	plain := timed(func() { root.Run("dkms build mlnx-ofed-kernel/24.04 -k " + kernel) })

	repackInto(b, "bookworm", "24.04", ours, specs)
	o := publish(b, ours, "bookworm", kernel)
	var compile stopwatch
	run := func() {
		_, err := prebuilt.Build(b.Context(), o)
		must(b, err)
	}
	// The images and indexes are made once a week and once an hour, and are not part of a run.
	warm := publish(b, shelveFor(b, "bookworm")+"/24.04", "bookworm", kernel)
	newSigningKey(b, &warm, "warm")
	build(b, warm)

	o.Progress = progress.New(&compile)
	first := timed(run)
	compiling := compile.to.Sub(compile.from).Seconds()
	newSigningKey(b, &o, "The cluster")
	repeat := timed(run)

	b.ReportMetric(plain, "dkms-s")
	b.ReportMetric(compiling/plain, "compile/dkms")
	b.ReportMetric(first-compiling, "fixed-s")
	b.ReportMetric(first/repeat, "first/repeat")
	b.ReportMetric(repeat, "repeat-s")
}
