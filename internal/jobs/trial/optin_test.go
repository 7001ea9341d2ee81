package trial_test

import (
	"testing"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/elftest"
)

func TestAnOptInMustRefuseWhatBreaksDebiansPrograms(t *testing.T) {
	t.Parallel()
	for optIn, finding := range map[string]string{
		"export LD_LIBRARY_PATH=/opt/mofed/lib":  "fail opt-in|After /opt/mofed/env-libs.sh|libibverbs.so.1 lacks the version IBVERBS_",
		"echo nothing was changed >&2; return 1": "warn opt-in|/opt/mofed/env-libs.sh refuses",
	} {
		r := newRelease(t, "1")
		r.add(sample{
			name: "env", files: []deb.File{library(t, "/usr/lib/libibverbs.so.1", elftest.Library{Defines: "IBVERBS_1.0"})},
			extra: []deb.File{debtest.Text("/opt/mofed/env.sh", ""), debtest.Text("/opt/mofed/env-libs.sh", optIn+"\n")},
		})
		r.Vendor = nil
		want(t, r.try(options(t)), finding, "info traffic|--traffic")
	}
}
