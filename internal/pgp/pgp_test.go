package pgp_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/pgp"
	"mofedeb/internal/testkit/pgptest"
)

const text = "Origin: Test\n- a line that needs escaping\n"

func keyring(t testing.TB, keys ...*pgptest.Key) pgp.Keyring {
	t.Helper()
	var armored []byte
	for _, key := range keys {
		armored = append(armored, key.Public...)
	}
	ring, err := pgp.ParseKeyring(armored)
	if err != nil {
		t.Fatal(err)
	}
	return ring
}

func TestOneKnownSignerAmongSeveralIsEnough(t *testing.T) {
	known, stranger := pgptest.NewKey(t), pgptest.NewKey(t)
	signed := slices.Concat([]byte("Unsigned: before\n"), stranger.Clearsign([]byte(text), known), []byte("\nUnsigned: after\n"))
	got, signature, err := keyring(t, known).VerifyClearsigned(signed)
	if err != nil || string(got) != text || signature.Fingerprint != known.Fingerprint {
		t.Fatalf("got %q signed by %s, %v", got, signature.Fingerprint, err)
	}
}

func TestChangedTextIsRefused(t *testing.T) {
	key := pgptest.NewKey(t)
	ring := keyring(t, key)
	changed := bytes.Replace(key.Clearsign([]byte(text)), []byte("Test"), []byte("Best"), 1)
	if _, _, err := ring.VerifyClearsigned(changed); err == nil || !strings.Contains(err.Error(), "bad signature") {
		t.Errorf("clearsigned: %v", err)
	}
	signature := key.Detach([]byte(text))
	if _, err := ring.VerifyDetached([]byte(text), signature); err != nil {
		t.Errorf("detached, unchanged: %v", err)
	}
	if _, err := ring.VerifyDetached([]byte(text+" "), signature); err == nil || !strings.Contains(err.Error(), "bad signature") {
		t.Errorf("detached: %v", err)
	}
}

func TestOnlyDropsKeysThatAreNotPinned(t *testing.T) {
	pinned, other := pgptest.NewKey(t), pgptest.NewKey(t)
	ring := keyring(t, other, pinned).Only(pinned.Fingerprint)
	if got := ring.Fingerprints(); !slices.Equal(got, []string{pinned.Fingerprint}) {
		t.Fatalf("kept %v", got)
	}
	_, err := ring.VerifyDetached([]byte(text), other.Detach([]byte(text)))
	var unknown *pgp.UnknownKeyError
	if !errors.As(err, &unknown) || !slices.Equal(unknown.Issuers, []string{other.Fingerprint}) {
		t.Fatalf("got %v", err)
	}
}

func TestReadsDebiansBinaryKeyring(t *testing.T) {
	ring, err := pgp.ReadKeyring("/usr/share/keyrings/debian-archive-keyring.gpg")
	if err != nil || len(ring.Fingerprints()) < 2 {
		t.Fatalf("got %v, %v", ring.Fingerprints(), err)
	}
}

func FuzzNothingElseVerifies(f *testing.F) {
	key := pgptest.NewKey(f)
	ring := keyring(f, key)
	f.Add(key.Clearsign([]byte(text)))
	f.Add(key.Public)
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = pgp.ParseKeyring(data)
		if got, _, err := ring.VerifyClearsigned(data); err == nil && string(got) != text {
			t.Fatalf("verified %q", got)
		}
	})
}

func FuzzIssuers(f *testing.F) {
	f.Add(pgptest.NewKey(f).Clearsign([]byte("text\n")))
	f.Fuzz(func(t *testing.T, message []byte) {
		for _, issuer := range pgp.Issuers(message) {
			if issuer == "" {
				t.Error("an issuer has no name")
			}
		}
	})
}
