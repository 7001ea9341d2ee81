package pgp

// Fingerprints lists the primary keys, in upper-case hex.
func (k Keyring) Fingerprints() []string {
	var list []string
	for _, entity := range k.entities {
		list = append(list, fingerprint(entity))
	}
	return list
}
