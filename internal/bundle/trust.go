package bundle

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"mofedeb/internal/pgp"
)

const (
	mellanoxKey = "CAE649B3B3929F8470D4D33BA024F6F0E6D6A281" // 2018
	docaKey     = "70454E6BF5D9C2D3B78709E8DC726C5E41B9CC50" // 2026; it also re-signs older releases

	maxKeySize = 256 << 10
)

var errUnsigned = errors.New("the index is not signed")

// A verifier checks one signed Release against a keyring, and returns its text.
type verifier func(pgp.Keyring) ([]byte, pgp.Signature, error)

func findSignature(ctx context.Context, files repository) (verifier, error) {
	inRelease, err := files.read(ctx, "InRelease")
	if err == nil {
		return func(keys pgp.Keyring) ([]byte, pgp.Signature, error) {
			return keys.VerifyClearsigned(unixLines(inRelease))
		}, nil
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	detached, err := files.read(ctx, "Release.gpg")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errUnsigned
	} else if err != nil {
		return nil, err
	}
	release, err := files.read(ctx, "Release")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return func(keys pgp.Keyring) ([]byte, pgp.Signature, error) {
		if release == nil {
			return nil, pgp.Signature{}, errors.New("the Release file that Release.gpg signs is missing")
		}
		text := unixLines(release)
		signature, err := keys.VerifyDetached(text, detached)
		return text, signature, err
	}, nil
}

// readRelease returns the text of a Release that a trusted key signed, or errUnsigned.
func (r *reader) readRelease(ctx context.Context, files repository) ([]byte, error) {
	verify, err := findSignature(ctx, files)
	if err != nil {
		return nil, err
	}
	var unknown *pgp.UnknownKeyError
	text, signature, err := verify(r.trusted)
	if errors.As(err, &unknown) {
		files.keys(ctx, func(data []byte) bool {
			if shipped, parseErr := pgp.ParseKeyring(data); parseErr == nil {
				text, signature, err = verify(shipped.Only(r.pinnedKeys()...))
			}
			return errors.As(err, &unknown)
		})
	}
	switch {
	case err == nil:
		r.Signed, r.Signer = true, signature.Fingerprint
		return text, nil
	case !errors.As(err, &unknown):
		return nil, r.refuse("fails its signature check ("+err.Error()+")", downloadAgain)
	case r.opts.SHA256 != "":
		r.warn("the index is %s, so the bundle is trusted only for its checksum", unknown)
		return nil, errUnsigned
	}
	for _, key := range r.pinnedKeys() {
		if slices.ContainsFunc(unknown.Issuers, func(issuer string) bool { return strings.HasSuffix(key, issuer) }) {
			return nil, r.refuse("is signed by NVIDIA's key "+key+", which does not come with it", "get that key from NVIDIA and pass it with --vendor-key")
		}
	}
	return nil, r.refuse("is "+unknown.Error()+", not by NVIDIA", "if you trust that key, pass it with --vendor-key")
}

func (r *reader) pinnedKeys() []string {
	if r.opts.pinned != nil {
		return r.opts.pinned
	}
	return []string{mellanoxKey, docaKey}
}

// acceptUnsigned lets local files through with a warning, and downloads only with a checksum.
func (r *reader) acceptUnsigned() error {
	switch {
	case r.opts.SHA256 != "":
		r.warn("the bundle is unsigned; it is trusted because it matches --sha256")
	case r.downloaded:
		return r.refuse("is unsigned, and a download needs a signature or a checksum", "pass --sha256 with the checksum from a source that you trust")
	default:
		r.warn("the bundle is unsigned, so nothing shows that its packages are NVIDIA's")
	}
	return nil
}
