// Package signing loads the OpenPGP keys that sign a repository, and makes the
// signatures that Debian 12's gpgv and Debian 13's sqv both accept.
package signing

import (
	"bytes"
	"context"
	"crypto"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// Key is a key that can sign, and that nodes will accept.
type Key struct {
	Fingerprint string
	// Signer is the fingerprint of the subkey that signs, or Fingerprint.
	Signer string
	// Public is the certificate in binary form: the same bytes for the same key.
	Public []byte
	// NotBefore is the earliest date of a signature that verifiers accept.
	NotBefore time.Time
	// Expires is zero for a key that never does.
	Expires time.Time

	sign signFunc
}

// signFunc returns one binary signature packet over data.
type signFunc func(ctx context.Context, data []byte, kind packet.SignatureType, at time.Time) ([]byte, error)

// String keeps the secret out of anything that prints a Key.
func (k *Key) String() string { return k.Fingerprint }

// PassphraseFunc is asked once for each locked key.
type PassphraseFunc func(fingerprint string) ([]byte, error)

// ReadKeyFile reads a key file. If the name is a key given by mistake, the error does not repeat it.
func ReadKeyFile(name string) ([]byte, error) {
	data, err := os.ReadFile(name)
	if err != nil && (strings.Contains(name, "BEGIN PGP") || strings.Contains(name, "\n") || len(name) > 255) {
		return nil, errors.New("--key takes the name of a file, and this looks like a key itself; pass that in MOFEDEB_SIGNING_KEY")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the key: %w", err)
	}
	return data, nil
}

// Parse reads every secret key in data, which is armored or binary.
func Parse(data []byte, passphrase PassphraseFunc) ([]*Key, error) {
	entities, err := readEntities(data)
	if err != nil {
		return nil, err
	}
	var keys []*Key
	for _, entity := range entities {
		key, signer, err := newKey(entity, time.Now())
		if err != nil {
			return nil, err
		}
		if err := unlock(signer.PrivateKey, key.Fingerprint, passphrase); err != nil {
			return nil, err
		}
		key.sign = signWith(signer.PrivateKey)
		keys = append(keys, key)
	}
	return keys, nil
}

func unlock(secret *packet.PrivateKey, fingerprint string, passphrase PassphraseFunc) error {
	switch {
	case secret == nil:
		return fmt.Errorf("%s is only a public key; export the secret one with gpg --export-secret-keys", fingerprint)
	case secret.Dummy():
		return fmt.Errorf("the secret part of %s is on a token or offline; sign through gpg-agent with --gpg-key", fingerprint)
	case !secret.Encrypted:
		return nil
	case passphrase == nil:
		return fmt.Errorf("key %s needs a passphrase", fingerprint)
	}
	phrase, err := passphrase(fingerprint)
	if err != nil {
		return err
	}
	if secret.Decrypt(phrase) != nil {
		return fmt.Errorf("wrong passphrase for key %s", fingerprint)
	}
	return nil
}

func signWith(secret *packet.PrivateKey) signFunc {
	return func(_ context.Context, data []byte, kind packet.SignatureType, at time.Time) ([]byte, error) {
		signature := &packet.Signature{
			Version:           4,
			SigType:           kind,
			PubKeyAlgo:        secret.PubKeyAlgo,
			Hash:              crypto.SHA512,
			CreationTime:      at,
			IssuerKeyId:       &secret.KeyId,
			IssuerFingerprint: secret.Fingerprint,
		}
		digest := crypto.SHA512.New()
		if kind == packet.SigTypeText {
			data = bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))
		}
		digest.Write(data)
		// The library's salt notation would make every run's signature differ.
		config := &packet.Config{NonDeterministicSignaturesViaNotation: new(false)}
		if err := signature.Sign(digest, secret, config); err != nil {
			return nil, err
		}
		var out bytes.Buffer
		err := signature.Serialize(&out)
		return out.Bytes(), err
	}
}

// readEntities never passes on the parser's message for armor, which could quote the secret.
func readEntities(data []byte) (openpgp.EntityList, error) {
	const marker = "-----BEGIN PGP "
	binary := data
	if !bytes.Contains(data, []byte{0}) && bytes.Contains(data, []byte("-----BEGIN")) {
		binary = nil
		for _, text := range bytes.Split(tidyPasted(data), []byte(marker))[1:] {
			block, err := armor.Decode(bytes.NewReader(append([]byte(marker), text...)))
			var body []byte
			if err == nil {
				body, err = io.ReadAll(block.Body)
			}
			if err != nil {
				return nil, errors.New("the key's armor is damaged; its line breaks must be kept")
			}
			binary = append(binary, body...)
		}
	}
	entities, err := openpgp.ReadKeyRing(bytes.NewReader(binary))
	if err != nil {
		return nil, fmt.Errorf("not a usable OpenPGP key (%w); export one with gpg --export-secret-keys", err)
	}
	if len(entities) == 0 {
		return nil, errors.New("holds no OpenPGP key; export one with gpg --export-secret-keys")
	}
	return entities, nil
}

// tidyPasted undoes what pasting a key into a YAML file or a web form does to it.
func tidyPasted(text []byte) []byte {
	text = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ").Replace(string(text)))
	var out []byte
	for line := range bytes.Lines(text) {
		out = append(append(out, bytes.TrimSpace(line)...), '\n')
	}
	return out
}

// certificate writes the public half. Entity.Serialize would order user IDs at random.
func certificate(entity *openpgp.Entity) ([]byte, error) {
	packets := []interface{ Serialize(io.Writer) error }{entity.PrimaryKey}
	for _, name := range slices.Sorted(maps.Keys(entity.Identities)) {
		if identity := entity.Identities[name]; identity.SelfSignature != nil && len(identity.Revocations) == 0 {
			packets = append(packets, identity.UserId, identity.SelfSignature)
		}
	}
	for _, subkey := range entity.Subkeys {
		packets = append(packets, subkey.PublicKey)
		for _, revocation := range subkey.Revocations {
			packets = append(packets, revocation)
		}
		packets = append(packets, subkey.Sig)
	}
	var out bytes.Buffer
	for _, p := range packets {
		if err := p.Serialize(&out); err != nil {
			return nil, err
		}
	}
	return out.Bytes(), nil
}
