package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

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

	var report map[string][]map[string]string
	if err := json.Unmarshal([]byte(doctor(1, "--json", "--nccl-log", log)), &report); err != nil {
		t.Fatal(err)
	}
	if first := report["checks"][0]; len(first) != 4 || first["id"] != "nccl" || first["status"] != "fail" || first["finding"] == "" || first["remedy"] == "" {
		t.Errorf("got %v", first)
	}
}
