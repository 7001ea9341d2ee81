package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
)

func TestDoctorExitStatusAndJSON(t *testing.T) {
	root := t.TempDir()
	log := root + "/job.log"
	if err := os.WriteFile(log, []byte("a:1:1 [0] NCCL INFO NCCL_IB_DISABLE set by environment to 1.\na:1:1 [0] NCCL INFO Using network Socket\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	doctor := func(want int, args ...string) string {
		t.Helper()
		var output strings.Builder
		if status := run(t.Context(), append([]string{"mofedeb", "doctor", "--root", root}, args...), &output, &output); status != want {
			t.Errorf("%v: exit status %d, want %d\n%s", args, status, want, &output)
		}
		return output.String()
	}
	testenv.Contains(t, doctor(0), "unknown [adapter]")
	testenv.Contains(t, doctor(1, "--nccl-log", root+"/absent"), "--nccl-log", "absent")
	testenv.Contains(t, doctor(2, "extra"), "unexpected argument")

	testenv.Contains(t, doctor(2, "--compare", log), "--compare takes")

	saved, odd := root+"/a.json", root+"/b.json"
	repotest.Check(t, os.WriteFile(saved, []byte(doctor(0, "--json")), 0o644))
	repotest.Check(t, os.WriteFile(odd, []byte(doctor(1, "--json", "--nccl-log", log)), 0o644))
	for want, other := range []string{saved, odd} {
		var output strings.Builder
		if status := run(t.Context(), []string{"mofedeb", "doctor", "--compare", saved, other}, &output, &output); status != want || strings.Contains(output.String(), "ODD     b: fail") != (want == 1) {
			t.Errorf("--compare with %s: exit status %d\n%s", other, status, &output)
		}
	}

	var report map[string][]map[string]string
	if err := json.Unmarshal([]byte(doctor(1, "--json", "--nccl-log", log)), &report); err != nil {
		t.Fatal(err)
	}
	if first := report["checks"][0]; len(first) != 4 || first["id"] != "nccl" || first["status"] != "fail" || first["finding"] == "" || first["remedy"] == "" {
		t.Errorf("got %v", first)
	}
}
