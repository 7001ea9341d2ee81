package pipeline

import (
	"runtime"
	"strings"
	"testing"

	"mofedeb/internal/jobs/toolpkg"
	"mofedeb/internal/progress"
	"mofedeb/internal/testkit/testenv"
)

func TestToolMustFitTheArchitecture(t *testing.T) {
	var warnings strings.Builder
	choose := func(architecture string, tool Tool) (string, error) {
		return tool.choose(architecture, progress.New(&warnings))
	}
	if file, err := choose(runtime.GOARCH, Tool{Running: toolpkg.Running()}); file != "" || err != nil || warnings.Len() > 0 {
		t.Errorf("a test chose %q (%v) %s", file, err, &warnings)
	}
	if file, err := choose("s390x", Tool{Running: "/bin/sh"}); file != "" || err != nil {
		t.Errorf("got %q, %v", file, err)
	}
	testenv.Contains(t, warnings.String(), "gets no mofedeb package", "mofedeb-s390x", "--tool")
	if _, err := choose("s390x", Tool{Executable: "/bin/sh"}); err == nil || !strings.Contains(err.Error(), "not an executable for s390x") {
		t.Errorf("got %v", err)
	}
}
