package testenv

import (
	"os"
	"testing"
)

// Current fails the test unless a generated file holds want. Under
// `make docs`, which sets UPDATE, it writes the file instead.
func Current(t testing.TB, file, want string) {
	t.Helper()
	if os.Getenv("UPDATE") != "" {
		if err := os.WriteFile(file, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, _ := os.ReadFile(file); string(got) != want {
		t.Errorf("%s is stale: run `make docs`", file)
	}
}
