package repostore

import (
	"errors"
	"fmt"
	"time"

	"mofedeb/internal/pgp"
)

// ErrUnknownKey says that a keyring has none of the keys that sign.
var ErrUnknownKey = errors.New("nodes have none of the keys that sign")

// CheckSigners fails unless apt, with keyring, accepts a signature by one of signers today.
func CheckSigners(keyring []byte, signers []string) error {
	keys, err := pgp.ParseKeyring(keyring)
	if err != nil {
		return err
	}
	err = ErrUnknownKey
	for _, key := range keys.Lifetimes() {
		switch {
		case !key.Among(signers):
		case key.ValidAt(time.Now()):
			return nil
		case key.Revoked:
			err = fmt.Errorf("key %s is revoked in the nodes' keyring", key.Fingerprint)
		default:
			err = fmt.Errorf("key %s expired on %s in the nodes' keyring", key.Fingerprint, key.Expires.UTC().Format(time.DateOnly))
		}
	}
	return err
}

// Signers returns the fingerprints of the keys or subkeys that signed c, and so its indexes.
func (c *Catalog) Signers() []string { return pgp.Issuers(c.Signed) }

// CheckAccepted fails if a node with keyring refuses the repository today, because a key or the signature has expired.
func (c *Catalog) CheckAccepted(keyring []byte) error {
	if err := CheckSigners(keyring, c.Signers()); err != nil {
		return fmt.Errorf("%w, so they refuse the repository; run mofedeb repo resign with a valid key", err)
	}
	if !c.ValidUntil.IsZero() && time.Now().After(c.ValidUntil) {
		return fmt.Errorf("the signature expired at %s, so nodes refuse it; run mofedeb repo resign", c.ValidUntil.Format(time.RFC3339))
	}
	return nil
}
