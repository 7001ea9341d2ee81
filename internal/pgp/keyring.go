// Package pgp verifies OpenPGP signatures on apt indexes.
package pgp

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
)

// A Keyring is a set of trusted public keys. The zero value trusts nothing.
type Keyring struct {
	entities openpgp.EntityList
}

// ParseKeyring reads keys, binary or in any number of armored blocks.
func ParseKeyring(data []byte) (Keyring, error) {
	packets, err := dearmor(data)
	if err != nil {
		return Keyring{}, fmt.Errorf("not an OpenPGP key: %w", err)
	}
	entities, err := openpgp.ReadKeyRing(bytes.NewReader(packets))
	if err != nil {
		return Keyring{}, fmt.Errorf("not an OpenPGP key: %w", err)
	}
	if len(entities) == 0 {
		return Keyring{}, errors.New("not an OpenPGP key: it is empty")
	}
	return Keyring{entities}, nil
}

// ReadKeyring reads the keys in all the given files.
func ReadKeyring(paths ...string) (Keyring, error) {
	var all Keyring
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return Keyring{}, err
		}
		keys, err := ParseKeyring(data)
		if err != nil {
			return Keyring{}, fmt.Errorf("%s: %w", path, err)
		}
		all = all.With(keys)
	}
	return all, nil
}

// With returns the keys of both keyrings.
func (k Keyring) With(other Keyring) Keyring {
	return Keyring{slices.Concat(k.entities, other.entities)}
}

// Only returns the keys whose primary fingerprint, in upper-case hex, is listed.
func (k Keyring) Only(fingerprints ...string) Keyring {
	return Keyring{slices.DeleteFunc(slices.Clone(k.entities), func(e *openpgp.Entity) bool {
		return !slices.Contains(fingerprints, fingerprint(e))
	})}
}

func fingerprint(e *openpgp.Entity) string {
	return fmt.Sprintf("%X", e.PrimaryKey.Fingerprint)
}

// dearmor returns the packets of data, whichever way they are encoded.
func dearmor(data []byte) ([]byte, error) {
	const begin = "-----BEGIN PGP "
	blocks := bytes.Split(data, []byte(begin))
	if len(blocks) == 1 {
		return data, nil
	}
	var packets bytes.Buffer
	for _, text := range blocks[1:] {
		block, err := armor.Decode(bytes.NewReader(append([]byte(begin), text...)))
		if err != nil {
			return nil, err
		}
		if _, err := io.Copy(&packets, block.Body); err != nil {
			return nil, err
		}
	}
	return packets.Bytes(), nil
}
