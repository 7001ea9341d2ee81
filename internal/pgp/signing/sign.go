package signing

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/clearsign"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// ErrUnknownSigner says that none of the keyring's keys signed the data.
var ErrUnknownSigner = errors.New("signed by none of the expected keys")

// Detached returns an armored signature of data by every key.
func Detached(ctx context.Context, keys []*Key, data []byte, at time.Time) ([]byte, error) {
	return signAll(ctx, keys, data, packet.SigTypeBinary, at)
}

// Clear returns text, which ends in a newline, clear-signed by every key.
func Clear(ctx context.Context, keys []*Key, text []byte, at time.Time) ([]byte, error) {
	// The signature covers neither trailing blanks nor the last line break.
	var signed, escaped bytes.Buffer
	for line := range bytes.Lines(text) {
		line = bytes.TrimRight(line, " \t\r\n")
		if bytes.HasPrefix(line, []byte("-")) {
			escaped.WriteString("- ")
		}
		fmt.Fprintf(&escaped, "%s\n", line)
		fmt.Fprintf(&signed, "%s\n", line)
	}
	signature, err := signAll(ctx, keys, bytes.TrimSuffix(signed.Bytes(), []byte("\n")), packet.SigTypeText, at)
	if err != nil {
		return nil, err
	}
	return fmt.Appendf(nil, "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA512\n\n%s%s", &escaped, signature), nil
}

func signAll(ctx context.Context, keys []*Key, data []byte, kind packet.SignatureType, at time.Time) ([]byte, error) {
	var packets []byte
	for _, key := range keys {
		signature, err := key.sign(ctx, data, kind, at)
		if err == nil {
			// Verify the result, so that a signature from the wrong token or a stray gpg.conf is never published.
			_, err = verify(key.Public, data, signature)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot sign with key %s: %w", key.Fingerprint, err)
		}
		packets = append(packets, signature...)
	}
	return enarmor(openpgp.SignatureType, packets)
}

// enarmor includes the checksum line, without which gpgv misreads a third of all signatures.
func enarmor(blockType string, data []byte) ([]byte, error) {
	var out bytes.Buffer
	w, err := armor.EncodeWithChecksumOption(&out, blockType, nil, true)
	if err != nil {
		return nil, err
	}
	_, err = w.Write(data)
	if err = errors.Join(err, w.Close()); err != nil {
		return nil, err
	}
	return append(out.Bytes(), '\n'), nil
}

// ClearText returns the text of a clear-signed message, without checking the signature.
func ClearText(message []byte) ([]byte, error) {
	block, err := decodeClear(message)
	if err != nil {
		return nil, err
	}
	return append(bytes.TrimSuffix(block.Plaintext, []byte("\n")), '\n'), nil
}

func decodeClear(message []byte) (*clearsign.Block, error) {
	block, rest := clearsign.Decode(message)
	if block == nil || len(bytes.TrimSpace(rest)) > 0 || !bytes.HasPrefix(message, []byte("-----BEGIN PGP SIGNED MESSAGE-----")) {
		return nil, errors.New("not a whole clear-signed message")
	}
	return block, nil
}

// VerifyClear checks a clear-signed message, and returns the fingerprint of a key in keyring that signed it.
func VerifyClear(keyring, message []byte) (string, error) {
	block, err := decodeClear(message)
	if err != nil {
		return "", err
	}
	signature, err := io.ReadAll(block.ArmoredSignature.Body)
	if err != nil {
		return "", err
	}
	return verify(keyring, block.Bytes, signature)
}

// verify ignores expiry: a repository whose key has expired must still open, to be signed anew.
func verify(keyring, data, signature []byte) (string, error) {
	entities, err := readEntities(keyring)
	if err != nil {
		return "", err
	}
	signer, err := openpgp.CheckDetachedSignature(entities, bytes.NewReader(data), bytes.NewReader(signature), nil)
	switch {
	case errors.Is(err, pgperrors.ErrUnknownIssuer):
		return "", ErrUnknownSigner
	case err != nil && !errors.Is(err, pgperrors.ErrKeyExpired) && !errors.Is(err, pgperrors.ErrSignatureExpired):
		return "", fmt.Errorf("bad signature: %w", err)
	}
	return fingerprint(signer.PrimaryKey), nil
}

// PublicKeyring returns the certificates in key files, secret or public, or fallback if there are no files.
func PublicKeyring(files [][]byte, fallback []byte) ([]byte, error) {
	if len(files) == 0 {
		return fallback, nil
	}
	var keyring []byte
	for _, data := range files {
		entities, err := readEntities(data)
		if err != nil {
			return nil, err
		}
		for _, entity := range entities {
			public, err := certificate(entity)
			if err != nil {
				return nil, err
			}
			keyring = append(keyring, public...)
		}
	}
	return keyring, nil
}

// HoldsSecret reports whether data is an OpenPGP secret key.
func HoldsSecret(data []byte) bool {
	entities, _ := readEntities(data)
	return slices.ContainsFunc(entities, func(entity *openpgp.Entity) bool { return entity.PrivateKey != nil })
}

// Vet returns the public keys of a keyring, or an error that says why a node would refuse one of them at the time now.
func Vet(keyring []byte, now time.Time) ([]*Key, error) {
	entities, err := readEntities(keyring)
	if err != nil {
		return nil, err
	}
	var keys []*Key
	for _, entity := range entities {
		key, _, err := newKey(entity, now)
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	return keys, nil
}
