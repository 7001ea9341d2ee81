package main

import (
	"encoding/json"
	"strings"
	"testing"

	"mofedeb/internal/testkit/testenv"
)

func TestBandwidthExitStatusAndJSON(t *testing.T) {
	bandwidth := func(want int, args ...string) (string, string) {
		t.Helper()
		var stdout, stderr strings.Builder
		if status := run(t.Context(), append([]string{"mofedeb", "bandwidth"}, args...), &stdout, &stderr); status != want {
			t.Errorf("%v: exit status %d, want %d\n%s%s", args, status, want, &stdout, &stderr)
		}
		return stdout.String(), stderr.String()
	}
	const rsh = `sh -c 'echo "$1 refuses $2" >&2; exit 255' rsh`
	for want, args := range map[string][]string{
		"not a host name": {"--rsh", rsh, "--", "-oProxyCommand=x"},
		"--rsh takes":     {"--rsh", "ssh '", "a"},
		"no remote shell": {"--rsh", t.TempDir() + "/absent", "a"},
	} {
		_, stderr := bandwidth(2, args...)
		testenv.Contains(t, stderr, want)
	}

	t.Setenv("SLURM_JOB_NODELIST", "gpu[09-10]")
	stdout, _ := bandwidth(1, "--rsh", rsh)
	testenv.Contains(t, stdout, "FAILED  2 of 2 hosts: gpu09, gpu10.")

	stdout, _ = bandwidth(1, "login1", "--rsh", rsh, "--json")
	var report map[string][]map[string]string
	if err := json.Unmarshal([]byte(stdout), &report); err != nil || len(report) != 2 || report["pairs"] == nil || len(report["checks"]) != 1 || len(report["checks"][0]) != 4 {
		t.Fatalf("%v\n%s", err, stdout)
	}
	testenv.Contains(t, report["checks"][0]["finding"], "login1 refuses mofedeb bandwidth --agent")
}
