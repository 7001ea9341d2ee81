package aptrepo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mofedeb/internal/pgp/signing"
)

const expiryNotice = 60 * 24 * time.Hour

// KeyOptions say where the signing keys are. Every key that they name signs. If they name none, the default
// key is used, and created if missing: $XDG_CONFIG_HOME/mofedeb/signing-key.asc.
type KeyOptions struct {
	// Files hold OpenPGP secret keys, armored or binary.
	Files []string
	// Secret is the content of such a file.
	Secret []byte
	// Agent names keys that gpg signs with, through gpg-agent.
	Agent []string
	// Passphrase is called for each locked key in Files and Secret. It may be nil.
	Passphrase func(fingerprint string) ([]byte, error)
	// Notify is told of a new default key, and of keys that expire soon. It may be nil.
	Notify func(string)
}

// Keys are the keys that sign a repository.
type Keys struct {
	keys  []*signing.Key
	files []string
}

// LoadKeys loads and unlocks keys. It refuses any that Debian 12's or Debian 13's apt would.
func LoadKeys(ctx context.Context, options KeyOptions) (*Keys, error) {
	if options.Notify == nil {
		options.Notify = func(string) {}
	}
	k := &Keys{files: options.Files}
	if options.namesNone() {
		file, err := defaultKey(options.Notify)
		if err != nil {
			return nil, fmt.Errorf("cannot make a signing key (%w); pass one with --key", err)
		}
		k.files = []string{file}
	}
	for _, file := range k.files {
		keys, err := readKeyFile(file, options.Passphrase)
		if err != nil {
			return nil, err
		}
		k.keys = append(k.keys, keys...)
	}
	if len(options.Secret) > 0 {
		keys, err := signing.Parse(options.Secret, options.Passphrase)
		if err != nil {
			return nil, fmt.Errorf("the signing key from the environment: %w", err)
		}
		k.keys = append(k.keys, keys...)
	}
	for _, id := range options.Agent {
		key, err := signing.FromAgent(ctx, id)
		if err != nil {
			return nil, err
		}
		k.keys = append(k.keys, key)
	}
	slices.SortStableFunc(k.keys, func(a, b *signing.Key) int { return strings.Compare(a.Fingerprint, b.Fingerprint) })
	k.keys = slices.CompactFunc(k.keys, func(a, b *signing.Key) bool { return a.Fingerprint == b.Fingerprint })
	warnOfExpiry(k.keys, options.Notify)
	return k, nil
}

// Trusted returns the named keys, for the Trusted option of a pull or a verification. It neither unlocks nor
// creates a key, so the list is empty if none is named and there is no default key.
func (o KeyOptions) Trusted(ctx context.Context) (keys [][]byte, err error) {
	if o.namesNone() {
		file, err := defaultKeyFile()
		if _, absent := os.Lstat(file); err != nil || errors.Is(absent, fs.ErrNotExist) {
			return nil, nil
		}
		o.Files = []string{file}
	}
	for _, file := range o.Files {
		data, err := signing.ReadKeyFile(file)
		if err != nil {
			return nil, err
		}
		keys = append(keys, data)
	}
	if len(o.Secret) > 0 {
		keys = append(keys, o.Secret)
	}
	for _, id := range o.Agent {
		key, err := signing.FromAgent(ctx, id)
		if err != nil {
			return nil, err
		}
		keys = append(keys, key.Public)
	}
	return keys, nil
}

func (o KeyOptions) namesNone() bool { return len(o.Files)+len(o.Secret)+len(o.Agent) == 0 }

func readKeyFile(file string, passphrase signing.PassphraseFunc) ([]*signing.Key, error) {
	data, err := signing.ReadKeyFile(file)
	if err != nil {
		return nil, err
	}
	keys, err := signing.Parse(data, passphrase)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return keys, nil
}

func defaultKeyFile() (string, error) {
	config, err := os.UserConfigDir()
	return filepath.Join(config, "mofedeb", "signing-key.asc"), err
}

func defaultKey(notify func(string)) (string, error) {
	file, err := defaultKeyFile()
	if err != nil {
		return "", err
	}
	created, err := signing.CreateOnce(file)
	if created {
		notify(fmt.Sprintf("made a signing key in %s; back it up, because nodes will trust only this key", file))
	}
	return file, err
}

func warnOfExpiry(keys []*signing.Key, notify func(string)) {
	for _, key := range keys {
		if !key.Expires.IsZero() && time.Until(key.Expires) < expiryNotice {
			notify(fmt.Sprintf("warning: key %s expires on %s; extend or rotate it while nodes can still upgrade %s",
				key.Fingerprint, key.Expires.UTC().Format(time.DateOnly), keyringPackageName))
		}
	}
}

// Fingerprints returns the fingerprints of the primary keys, sorted.
func (k *Keys) Fingerprints() []string {
	var fingerprints []string
	for _, key := range k.keys {
		fingerprints = append(fingerprints, key.Fingerprint)
	}
	return fingerprints
}

// Trusted returns the public keys, for the Trusted of a pull or a verification.
func (k *Keys) Trusted() [][]byte { return [][]byte{k.keyring()} }

// signers returns the fingerprints of the keys or subkeys that make the signatures.
func (k *Keys) signers() (fingerprints []string) {
	for _, key := range k.keys {
		fingerprints = append(fingerprints, key.Signer)
	}
	return fingerprints
}

func (k *Keys) keyring() []byte {
	var keyring []byte
	for _, key := range k.keys {
		keyring = append(keyring, key.Public...)
	}
	return keyring
}

func (k *Keys) notBefore() time.Time {
	return slices.MaxFunc(k.keys, func(a, b *signing.Key) int { return a.NotBefore.Compare(b.NotBefore) }).NotBefore.UTC()
}

func (k *Keys) checkOutside(dir string) error {
	if len(k.keys) == 0 {
		return errors.New("no signing keys; get them from LoadKeys")
	}
	for _, file := range k.files {
		// Web servers follow links, so neither the key file's path nor its link target may be inside the repository.
		for _, name := range []string{resolve(file), resolve(filepath.Dir(file))} {
			if rel, err := filepath.Rel(resolve(dir), name); err == nil && filepath.IsLocal(rel) {
				return fmt.Errorf("the secret key %s is inside the repository %s, where nodes could download it; move it out", file, dir)
			}
		}
	}
	return nil
}
