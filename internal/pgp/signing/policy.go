package signing

import (
	"crypto"
	"errors"
	"fmt"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// newKey checks that the apts of Debian 12 and 13 accept entity, and picks the key or subkey that signs.
func newKey(entity *openpgp.Entity, now time.Time) (*Key, openpgp.Key, error) {
	key := &Key{Fingerprint: fingerprint(entity.PrimaryKey)}
	signer, err := key.vet(entity, now)
	if err != nil {
		return nil, signer, fmt.Errorf("key %s %w", key.Fingerprint, err)
	}
	key.Signer = fingerprint(signer.PublicKey)
	key.Public, err = certificate(entity)
	return key, signer, err
}

func fingerprint(key *packet.PublicKey) string { return fmt.Sprintf("%X", key.Fingerprint) }

func (k *Key) vet(entity *openpgp.Entity, now time.Time) (none openpgp.Key, err error) {
	if err := vetAlgorithm(entity.PrimaryKey); err != nil {
		return none, err
	}
	if entity.Revoked(now) {
		return none, errors.New("is revoked")
	}
	binding, _ := entity.PrimarySelfSignature()
	if binding == nil {
		return none, errors.New("has no self-signature")
	}
	if err := k.vetBinding(entity.PrimaryKey, binding, now); err != nil {
		return none, err
	}
	signer, ok := entity.SigningKey(now)
	if !ok {
		return none, errors.New("cannot sign: its signing subkeys have expired, or it has none; extend one with gpg --quick-set-expire, or add one with gpg --quick-add-key")
	}
	if signer.PublicKey != entity.PrimaryKey {
		if err := vetAlgorithm(signer.PublicKey); err != nil {
			return none, fmt.Errorf("has a signing subkey that %w", err)
		}
		if err := k.vetBinding(signer.PublicKey, signer.SelfSignature, now); err != nil {
			return none, fmt.Errorf("has a signing subkey that %w", err)
		}
	}
	return signer, nil
}

func vetAlgorithm(key *packet.PublicKey) error {
	const remedy = "; use a version 4 ed25519 or rsa4096 key"
	if key.Version != 4 {
		return fmt.Errorf("is a version %d key, which Debian 12's apt refuses"+remedy, key.Version)
	}
	switch key.PubKeyAlgo {
	case packet.PubKeyAlgoRSA, packet.PubKeyAlgoRSASignOnly:
		if bits, _ := key.BitLength(); bits < 2048 {
			return fmt.Errorf("is RSA with %d bits, which Debian 13's apt refuses"+remedy, bits)
		}
		return nil
	case packet.PubKeyAlgoEdDSA, packet.PubKeyAlgoECDSA:
		curve, _ := key.Curve()
		switch curve {
		case packet.Curve25519, packet.CurveNistP256, packet.CurveNistP384, packet.CurveNistP521:
			return nil
		}
		return fmt.Errorf("uses the curve %s, which Debian 13's apt refuses or is about to"+remedy, curve)
	case packet.PubKeyAlgoDSA:
		return errors.New("is a DSA key, which Debian 13's apt refuses" + remedy)
	}
	return fmt.Errorf("uses public key algorithm %d, which Debian 12's apt refuses"+remedy, key.PubKeyAlgo)
}

// vetBinding checks a self-signature, and narrows k's lifetime to the one it grants.
func (k *Key) vetBinding(key *packet.PublicKey, binding *packet.Signature, now time.Time) error {
	for signature := binding; signature != nil; signature = signature.EmbeddedSignature {
		switch signature.Hash {
		case crypto.SHA256, crypto.SHA384, crypto.SHA512:
		default:
			return fmt.Errorf("is self-signed with %s, which Debian 13's apt refuses; use a new key, or repair this one with sq cert lint --fix", signature.Hash)
		}
		// sqv judges a key by the self-signature that existed when the data was signed.
		if signature.CreationTime.After(k.NotBefore) {
			k.NotBefore = signature.CreationTime
		}
	}
	if k.NotBefore.After(now) {
		return fmt.Errorf("is dated %s, in the future; check this machine's clock", k.NotBefore.UTC().Format(time.RFC3339))
	}
	if lifetime := binding.KeyLifetimeSecs; lifetime != nil && *lifetime != 0 {
		expires := key.CreationTime.Add(time.Duration(*lifetime) * time.Second)
		if !expires.After(now) {
			return fmt.Errorf("expired on %s; sign without it, or extend it with gpg --quick-set-expire; nodes that have no other valid key then need mofedeb repo resign --replace-keys", expires.UTC().Format(time.DateOnly))
		}
		if k.Expires.IsZero() || expires.Before(k.Expires) {
			k.Expires = expires
		}
	}
	return nil
}
