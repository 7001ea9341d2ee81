package main

import (
	"io"
	"strings"
	"testing"

	"mofedeb/internal/testkit/testenv"
)

// Each is a dry run, so that a guard which fails cannot change this machine.
func TestInstallRefusesWrongUsage(t *testing.T) {
	repository, fingerprint := newRepoWithReleases(t, "24.04-1").Dir, " --fingerprint "+strings.Repeat("AB", 20)
	for line, want := range map[string]string{
		"":                     "expected BUNDLE",
		repository:             "give its key's --fingerprint",
		"a.tgz --series 24.10": "give its key's --fingerprint",
		"a.tgz" + fingerprint:  "a bundle's key is --vendor-key",
		"a.tgz --package=":     "--package is empty",
		repository + " --fingerprint 0123456789ABCDEF": "all 40 hexadecimal digits",
		repository + " --fingerprint=":                 "all 40 hexadecimal digits",
		repository + fingerprint + " --exclude knem":   "--exclude is for building a bundle",
	} {
		testenv.Contains(t, runRepo(t, 2, "install --dry-run "+line), want)
	}
}

func TestOnlyYesIsYes(t *testing.T) {
	for answer, want := range map[string]bool{"y\n": true, " YES\r\n": true, "": false, "\n": false, "n\ny\n": false, "yesterday\n": false} {
		if err := ask(t.Context(), strings.NewReader(answer), io.Discard); (err == nil) != want {
			t.Errorf("%q: %v", answer, err)
		}
	}
}
