// Package pgptest makes throw-away keys and signatures for tests.
package pgptest

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/clearsign"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// A Key signs test data.
type Key struct {
	Fingerprint string
	Public      []byte // armored
	File        string // holds Public

	t      testing.TB
	entity *openpgp.Entity
}

// NewKey generates a key.
func NewKey(t testing.TB) *Key {
	t.Helper()
	entity, err := openpgp.NewEntity("Test key", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	check(t, err)
	var public bytes.Buffer
	w, err := armor.Encode(&public, openpgp.PublicKeyType, nil)
	check(t, err)
	check(t, entity.Serialize(w))
	check(t, w.Close())
	public.WriteByte('\n')
	file := filepath.Join(t.TempDir(), "key.asc")
	check(t, os.WriteFile(file, public.Bytes(), 0o644))
	return &Key{Fingerprint: fmt.Sprintf("%X", entity.PrimaryKey.Fingerprint), Public: public.Bytes(), File: file, t: t, entity: entity}
}

// Detach returns an armored signature over message, as in Release.gpg.
func (k *Key) Detach(message []byte) []byte {
	var out bytes.Buffer
	check(k.t, openpgp.ArmoredDetachSign(&out, k.entity, bytes.NewReader(message), nil))
	return out.Bytes()
}

// Clearsign returns message signed by k and the others, as in InRelease.
func (k *Key) Clearsign(message []byte, others ...*Key) []byte {
	keys := []*packet.PrivateKey{k.entity.PrivateKey}
	for _, other := range others {
		keys = append(keys, other.entity.PrivateKey)
	}
	var out bytes.Buffer
	w, err := clearsign.EncodeMulti(&out, keys, nil)
	check(k.t, err)
	_, err = w.Write(message)
	check(k.t, err)
	check(k.t, w.Close())
	return out.Bytes()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
