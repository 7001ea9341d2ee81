package bundle

// Pinning returns the options with other keys pinned in place of NVIDIA's.
func (o Options) Pinning(fingerprints ...string) Options {
	o.pinned = fingerprints
	return o
}
