package pgp

import (
	"crypto"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/clearsign"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// A Lifetime holds what can make apt stop trusting a key or subkey that signs. A subkey ends with its primary key.
type Lifetime struct {
	Fingerprint string
	Expires     time.Time // zero for never
	Revoked     bool
	BoundBySHA1 bool // a self-signature uses SHA-1
	Spare       bool // it is a primary key with signing subkeys, which gpg prefers
}

// ValidAt reports whether the key is neither revoked nor expired.
func (l Lifetime) ValidAt(now time.Time) bool {
	return !l.Revoked && (l.Expires.IsZero() || l.Expires.After(now))
}

// EndsBefore reports whether l expires earlier than other.
func (l Lifetime) EndsBefore(other Lifetime) bool {
	return !l.Expires.IsZero() && (other.Expires.IsZero() || l.Expires.Before(other.Expires))
}

// Among reports whether issuers, which are fingerprints or key IDs, name the key.
func (l Lifetime) Among(issuers []string) bool {
	return slices.Contains(issuers, l.Fingerprint) || slices.Contains(issuers, l.Fingerprint[len(l.Fingerprint)-16:])
}

// Lifetimes describes each key and subkey that may sign.
func (k Keyring) Lifetimes() (lifetimes []Lifetime) {
	for _, entity := range k.entities {
		lifetimes = append(lifetimes, signers(entity)...)
	}
	return lifetimes
}

func signers(entity *openpgp.Entity) (lifetimes []Lifetime) {
	binding, _ := entity.PrimarySelfSignature()
	if binding == nil {
		return nil
	}
	primary := Lifetime{}.narrowed(entity.PrimaryKey, binding, entity.Revocations)
	for _, subkey := range entity.Subkeys {
		if subkey.Sig.FlagSign {
			lifetimes = append(lifetimes, primary.narrowed(subkey.PublicKey, subkey.Sig, subkey.Revocations))
		}
	}
	if binding.FlagSign || !binding.FlagsValid {
		primary.Spare = len(lifetimes) > 0
		lifetimes = append(lifetimes, primary)
	}
	return lifetimes
}

// narrowed returns the lifetime of key, which is no longer than l.
func (l Lifetime) narrowed(key *packet.PublicKey, binding *packet.Signature, revocations []*packet.Signature) Lifetime {
	l.Fingerprint = fmt.Sprintf("%X", key.Fingerprint)
	l.Revoked = l.Revoked || len(revocations) > 0
	l.BoundBySHA1 = l.BoundBySHA1 || binding.Hash == crypto.SHA1
	if seconds := binding.KeyLifetimeSecs; seconds != nil && *seconds != 0 {
		if own := (Lifetime{Expires: key.CreationTime.Add(time.Duration(*seconds) * time.Second)}); own.EndsBefore(l) {
			l.Expires = own.Expires
		}
	}
	return l
}

// Issuers names the keys that claim to have signed a clearsigned message. It verifies nothing.
func Issuers(message []byte) (issuers []string) {
	block, _ := clearsign.Decode(message)
	if block == nil {
		return nil
	}
	reader := packet.NewReader(io.LimitReader(block.ArmoredSignature.Body, 1<<20))
	for next, err := reader.Next(); err == nil; next, err = reader.Next() {
		if signature, ok := next.(*packet.Signature); ok && signature.IssuerKeyId != nil {
			issuers = append(issuers, issuer(signature))
		}
	}
	return issuers
}
