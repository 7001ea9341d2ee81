package signing

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"mofedeb/internal/testkit/testenv"
)

func newTestKey(t testing.TB) (secret []byte, keys []*Key) {
	secret, err := Generate(time.Unix(1700000000, 0))
	if err == nil {
		keys, err = Parse(secret, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	return secret, keys
}

// Signatures vary in length, and gpgv trips over some lengths of armor.
func TestGpgvAcceptsAnyText(t *testing.T) {
	testenv.Need(t, "gpgv")
	_, keys := newTestKey(t)
	_, other := newTestKey(t)
	dir := t.TempDir()
	write := func(name string, data []byte) string {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	signers := append(keys, other...)
	keyring := write("keyring.gpg", append(bytes.Clone(keys[0].Public), other[0].Public...))
	for i := range 30 {
		text := fmt.Sprintf("-----BEGIN PGP SIGNATURE-----\n- dash\n\nFrom é %d\n", i)
		message, err := Clear(t.Context(), signers[:1+i%2], []byte(text), time.Unix(1700000000, 0))
		if err != nil {
			t.Fatal(err)
		}
		testenv.Run(t, "gpgv", "--homedir", dir, "--keyring", keyring, write("message", message))
		if got, err := ClearText(message); string(got) != text {
			t.Fatalf("read back %q, %v", got, err)
		}
		if _, err := VerifyClear(other[0].Public, message); errors.Is(err, ErrUnknownSigner) != (i%2 == 0) {
			t.Errorf("with %d signers, the second key gave %v", 1+i%2, err)
		}
		if _, err := VerifyClear(keys[0].Public, bytes.Replace(message, []byte("dash"), []byte("dish"), 1)); err == nil {
			t.Error("a changed text passed")
		}
	}
}

func TestKeysTooNewForBookworm(t *testing.T) {
	for want, config := range map[string]*packet.Config{
		"version 6":    {V6Keys: true, Algorithm: packet.PubKeyAlgoEd25519},
		"algorithm 27": {Algorithm: packet.PubKeyAlgoEd25519},
	} {
		entity, err := openpgp.NewEntity("test", "", "", config)
		var secret bytes.Buffer
		if err != nil || entity.SerializePrivate(&secret, config) != nil {
			t.Fatal(err)
		}
		if _, err := Parse(secret.Bytes(), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal of %s", err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	secret, keys := newTestKey(f)
	f.Add(secret)
	f.Add(keys[0].Public)
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, data []byte) {
		keys, _ := Parse(data, nil)
		for _, key := range keys {
			if HoldsSecret(key.Public) {
				t.Fatal("the public half holds a secret")
			}
		}
	})
}
