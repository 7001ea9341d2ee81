package dkms

import (
	"regexp"
	"testing"
)

const statement = "SWITCH_NON_SUPPORTED_KVERSION_AND_ABOVE="

func TestReadLimit(t *testing.T) {
	for script, want := range map[string]string{
		"#!/bin/bash\nA=1\n" + statement + "\"6.13\"\n": "6.13",
		statement + "5.16.0\r\n":                        "5.16",
		"# " + statement + "\"6.13\"\n":                 "",
		statement + "\"$(other)\"\n":                    "",
	} {
		if got := ReadLimit([]byte(script)); got != want {
			t.Errorf("%q states %q, want %q", script, got, want)
		}
	}
}

// The limit ends up in scripts that run as root.
func FuzzReadLimit(f *testing.F) {
	f.Add(statement + "\"6.13\"")
	safe := regexp.MustCompile(`^([0-9]+\.[0-9]+)?$`)
	f.Fuzz(func(t *testing.T, script string) {
		if limit := ReadLimit([]byte(script)); !safe.MatchString(limit) {
			t.Errorf("%q states %q", script, limit)
		}
	})
}
