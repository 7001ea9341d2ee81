package signing

import (
	"bytes"
	"crypto"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// Generate returns a new armored secret key, with no passphrase and no expiry.
func Generate(created time.Time) ([]byte, error) {
	config := &packet.Config{
		// Debian 12 knows Ed25519 only under this older algorithm number.
		Algorithm:   packet.PubKeyAlgoEdDSA,
		Curve:       packet.Curve25519,
		DefaultHash: crypto.SHA512,
		Time:        func() time.Time { return created },

		NonDeterministicSignaturesViaNotation: new(false),
	}
	entity, err := openpgp.NewEntity("mofedeb archive key", "", "", config)
	if err != nil {
		return nil, err
	}
	entity.Subkeys = nil
	var secret bytes.Buffer
	if err := entity.SerializePrivateWithoutSigning(&secret, config); err != nil {
		return nil, err
	}
	return enarmor(openpgp.PrivateKeyType, secret.Bytes())
}

// CreateOnce writes a new key to path unless there is one. Of two callers at once, one wins and both use its key.
func CreateOnce(path string) (created bool, err error) {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	// Date the key yesterday, because a node whose clock is behind refuses a key that seems to be from the future.
	secret, err := Generate(time.Now().Add(-24 * time.Hour))
	if err != nil {
		return false, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return false, err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".key-*")
	if err != nil {
		return false, err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(secret)
	if err = errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return false, err
	}
	if err = os.Link(temp.Name(), path); errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	return err == nil, err
}
