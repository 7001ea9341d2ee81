package pgp

import (
	"crypto"
	"time"
)

// A Lifetime holds what can make apt stop trusting a key.
type Lifetime struct {
	Expires     time.Time // zero for never
	BoundBySHA1 bool      // its self-signature uses SHA-1
}

// Lifetimes describes each primary key.
func (k Keyring) Lifetimes() []Lifetime {
	lifetimes := make([]Lifetime, len(k.entities))
	for i, entity := range k.entities {
		binding, _ := entity.PrimarySelfSignature()
		if binding == nil {
			continue
		}
		lifetimes[i].BoundBySHA1 = binding.Hash == crypto.SHA1
		if seconds := binding.KeyLifetimeSecs; seconds != nil && *seconds != 0 {
			lifetimes[i].Expires = entity.PrimaryKey.CreationTime.Add(time.Duration(*seconds) * time.Second)
		}
	}
	return lifetimes
}
