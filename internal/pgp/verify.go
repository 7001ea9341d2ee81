package pgp

import (
	"bytes"
	"crypto"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/clearsign"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// A Signature is one that verified.
type Signature struct {
	Fingerprint string // of the signer's primary key, in upper-case hex
	Created     time.Time
}

// UnknownKeyError means that no signature was made by a key in the keyring.
type UnknownKeyError struct {
	Issuers []string // fingerprints, or key IDs where the signature has none
}

func (e *UnknownKeyError) Error() string {
	return "signed by an unknown key (" + strings.Join(e.Issuers, ", ") + ")"
}

// VerifyClearsigned checks an InRelease file and returns the text that was signed, and nothing around it.
func (k Keyring) VerifyClearsigned(data []byte) ([]byte, Signature, error) {
	block, _ := clearsign.Decode(data)
	if block == nil {
		return nil, Signature{}, errors.New("not a clearsigned OpenPGP message")
	}
	packets, err := io.ReadAll(block.ArmoredSignature.Body)
	if err != nil {
		return nil, Signature{}, fmt.Errorf("unreadable signature: %w", err)
	}
	signature, err := k.verify(block.Bytes, packets)
	if err != nil {
		return nil, Signature{}, err
	}
	return append(bytes.TrimSuffix(block.Plaintext, []byte("\n")), '\n'), signature, nil
}

// VerifyDetached checks a signature, binary or armored, over message.
func (k Keyring) VerifyDetached(message, signature []byte) (Signature, error) {
	packets, err := dearmor(signature)
	if err != nil {
		return Signature{}, fmt.Errorf("unreadable signature: %w", err)
	}
	return k.verify(message, packets)
}

// verify accepts a message if any one signature is good. Debian signs with several keys, and a host may know only some.
func (k Keyring) verify(message, packets []byte) (Signature, error) {
	var unknown UnknownKeyError
	var failure error
	reader := packet.NewOpaqueReader(bytes.NewReader(packets))
	for range 32 { // each try hashes the whole message
		opaque, err := reader.Next()
		if err != nil {
			break
		}
		parsed, _ := opaque.Parse() // a kind of signature we cannot read does not spoil the others
		sig, ok := parsed.(*packet.Signature)
		if !ok || sig.IssuerKeyId == nil {
			continue
		}
		var single bytes.Buffer
		if err := opaque.Serialize(&single); err != nil {
			return Signature{}, err
		}
		signer, err := openpgp.CheckDetachedSignature(k.entities, bytes.NewReader(message), &single, nil)
		switch {
		case errors.Is(err, pgperrors.ErrUnknownIssuer):
			unknown.Issuers = append(unknown.Issuers, issuer(sig))
		case err != nil:
			failure = fmt.Errorf("bad signature by key %s: %w", issuer(sig), err)
		case sig.Hash == crypto.SHA1 || sig.Hash == crypto.MD5 || sig.Hash == crypto.RIPEMD160:
			failure = fmt.Errorf("the signature by key %s uses %s, which can be forged", issuer(sig), sig.Hash)
		default:
			return Signature{Fingerprint: fingerprint(signer), Created: sig.CreationTime}, nil
		}
	}
	if failure != nil {
		return Signature{}, failure
	}
	if len(unknown.Issuers) > 0 {
		return Signature{}, &unknown
	}
	return Signature{}, errors.New("no readable OpenPGP signature")
}

func issuer(sig *packet.Signature) string {
	if len(sig.IssuerFingerprint) > 0 {
		return fmt.Sprintf("%X", sig.IssuerFingerprint)
	}
	return fmt.Sprintf("%016X", *sig.IssuerKeyId)
}
