package aptrepo

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"mofedeb/aptrepo/internal/repostore"
	"mofedeb/internal/pgp"
)

// checkNodesCanFollow fails if signing with the keys would lock out a node. A node learns of a new key, subkey
// or expiry date only from the keyring package, which it cannot fetch from a repository that it refuses.
func (r *Repository) checkNodesCanFollow() error {
	if r.options.ReplaceKeys {
		return nil
	}
	switch err := repostore.CheckSigners(r.catalog.Keyring.Public, r.options.Keys.signers()); {
	case errors.Is(err, repostore.ErrUnknownKey):
		return errors.New("the key has a new signing subkey, which nodes would refuse; first publish it with " +
			"mofedeb repo resign --gpg-key OLD-SUBKEY, and let them upgrade " + keyringPackageName +
			"; if the old subkey has expired, see mofedeb repo resign --replace-keys")
	case err != nil:
		return fmt.Errorf("%w, and they cannot fetch an extended key from a repository that they refuse; "+
			"run mofedeb repo resign --replace-keys, and copy the new keyring to each node", err)
	}
	if lost := r.lostKeys(); len(lost) > 0 && !r.options.DropKeys {
		return fmt.Errorf("%s, and nodes may still need it; pass all of the repository's current keys or, "+
			"once every node has upgraded %s, run mofedeb repo resign with the keys that stay", lost[0], keyringPackageName)
	}
	return nil
}

// lostKeys says what the published keys give to nodes, and the keys of the options do not.
func (r *Repository) lostKeys() (lost []string) {
	keys := r.options.Keys
	for _, fingerprint := range r.catalog.Keyring.Fingerprints {
		if !slices.Contains(keys.Fingerprints(), fingerprint) {
			lost = append(lost, "key "+fingerprint+" no longer signs the repository")
		}
	}
	if len(lost) > 0 {
		return lost
	}
	next, signed := lifetimes(keys.keyring()), r.catalog.Signers()
	for _, old := range lifetimes(r.catalog.Keyring.Public) {
		at := slices.IndexFunc(next, func(key pgp.Lifetime) bool { return key.Fingerprint == old.Fingerprint })
		switch {
		case !old.ValidAt(time.Now()):
		case old.Among(signed) && !old.Among(keys.signers()):
			lost = append(lost, "subkey "+old.Fingerprint+" no longer signs the repository")
		case at < 0 || next[at].EndsBefore(old):
			lost = append(lost, "key "+old.Fingerprint+" is missing from this copy of the key, or expires earlier than the published one")
		}
	}
	return lost
}

// signersUnchanged also notices that a subkey has expired, and another signs in its place.
func (r *Repository) signersUnchanged() bool {
	return r.keysUnchanged() && slices.Equal(r.catalog.Signers(), r.options.Keys.signers())
}

// keyWarnings says what nodes must do about a change of keys.
func (r *Repository) keyWarnings() (warnings []string) {
	if r.catalog.Signed == nil || r.signersUnchanged() {
		return nil
	}
	for _, lost := range r.lostKeys() {
		warnings = append(warnings, lost+"; nodes that trust only that key will refuse it")
	}
	for _, old := range lifetimes(r.catalog.Keyring.Public) {
		if old.Among(r.options.Keys.signers()) && old.ValidAt(time.Now()) && !old.Expires.IsZero() {
			warnings = append(warnings, fmt.Sprintf("each node must upgrade %s before %s, when its copy of key %s expires",
				keyringPackageName, old.Expires.UTC().Format(time.DateOnly), old.Fingerprint))
		}
	}
	return warnings
}

// lifetimes takes a keyring that has already verified a signature, and so parses.
func lifetimes(keyring []byte) []pgp.Lifetime {
	keys, _ := pgp.ParseKeyring(keyring)
	return keys.Lifetimes()
}
