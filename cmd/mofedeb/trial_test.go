package main

import (
	"testing"

	"mofedeb/internal/testkit/testenv"
)

func TestATrialsFlagsAreChecked(t *testing.T) {
	for line, want := range map[string]string{
		"trial --suite bookworm":                            "expected DIR",
		"trial dir":                                         "--suite is required",
		"trial dir --suite bookworm --bundle=":              "--bundle is empty",
		"trial dir --suite bookworm --kernel ../x":          "neither a kernel release",
		"build a --suite b --out o --trial-boot":            "need --trial",
		"build a --suite b --out o --trial-traffic":         "need --trial",
		"build a --suite b --out o --trial --trial-kernel=": "--trial-kernel",
	} {
		testenv.Contains(t, runRepo(t, 2, line), want)
	}
}
