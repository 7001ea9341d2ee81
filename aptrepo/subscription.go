package aptrepo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"mofedeb/aptrepo/internal/repostore"
	"mofedeb/internal/debian/apt"
	"mofedeb/internal/fetch/download"
	"mofedeb/internal/pgp/signing"
)

// What a node has in order to follow a repository.
const (
	NodeSourcesFile    = "/etc/apt/sources.list.d/" + repostore.SourcesName
	NodeKeyringFile    = "/" + keyringPath
	NodeKeyringPackage = keyringPackageName
)

// A Subscription is one distribution of a repository, as a node follows it.
type Subscription struct {
	URL, Distribution, Architecture string
	// Signer is the fingerprint of a key that was asked for and has signed. Trusted holds the keys that were asked for.
	Signer  string
	Trusted []byte
	// Keyring holds the keys that Signer vouches for, which are those of NodeKeyringPackage.
	Keyring []byte
}

// Trust names the keys of which one must have signed.
type Trust struct {
	Fingerprints []string // in upper-case hex
	Keys         [][]byte // the content of key files
}

// Sources returns the content of NodeSourcesFile, for an apt that finds the keys in the file keyring.
func (s Subscription) Sources(keyring string) string {
	stanza := strings.TrimSuffix(sourcesStanza(s.URL, s.Distribution), NodeKeyringFile+"\n")
	return stanza + keyring + "\nArchitectures: " + s.Architecture + "\n"
}

// DirectoryURL returns the URL by which apt reads a repository in a directory. The path must be absolute.
func DirectoryURL(dir string) string { return (&Repository{dir: dir}).localURL() }

// IsAt reports whether a URL leads to a repository. It trusts nothing that it reads.
func IsAt(ctx context.Context, url string) bool {
	_, err := fetchCatalog(ctx, url)
	return err == nil
}

// Subscribe checks that a trusted key signed the repository at a URL, and that it serves such a node.
func Subscribe(ctx context.Context, url, distribution, architecture string, trust Trust) (Subscription, error) {
	s := Subscription{URL: strings.TrimRight(url, "/"), Distribution: distribution, Architecture: architecture}
	if err := (Options{URL: url}).Validate(); err != nil {
		return s, err
	}
	catalog, err := fetchCatalog(ctx, url)
	if err != nil {
		return s, err
	}
	if s.Trusted, err = trust.among(catalog.Keyring.Public); err != nil {
		return s, err
	}
	if err = signing.ErrUnknownSigner; len(s.Trusted) > 0 {
		s.Signer, err = signing.VerifyClear(s.Trusted, catalog.Signed)
	}
	// The error names no key of the server's, which would invite a second try with it.
	if err != nil {
		return s, fmt.Errorf("the repository at %s is not signed by the key that you gave (%w); check the URL, and ask whoever built it for the key's fingerprint", s.URL, err)
	}
	s.Keyring = catalog.Keyring.Public
	var served []string
	for _, dist := range distributions(catalog) {
		for _, entry := range dist.offered {
			if dist.name == distribution && entry.Architecture == architecture {
				return s, nil
			}
			served = append(served, dist.name+" ("+entry.Architecture+")")
		}
	}
	if len(served) == 0 {
		return s, fmt.Errorf("the repository at %s offers no release; build one into it", s.URL)
	}
	return s, fmt.Errorf("the repository at %s has nothing for %s (%s), only for %s; build a release for this node into it",
		s.URL, distribution, architecture, strings.Join(slices.Compact(served), ", "))
}

// among returns the keys of the files, and those of an untrusted keyring that have one of the fingerprints.
func (t Trust) among(untrusted []byte) ([]byte, error) {
	keyring, err := signing.PublicKeyring(t.Keys, nil)
	if err != nil {
		return nil, fmt.Errorf("the key to verify with: %w", err)
	}
	keys, err := signing.Vet(untrusted, time.Now())
	if err != nil {
		return nil, fmt.Errorf("the repository's keys: %w", err)
	}
	for _, key := range keys {
		if slices.Contains(t.Fingerprints, key.Fingerprint) {
			keyring = append(keyring, key.Public...)
		}
	}
	return keyring, nil
}

func fetchCatalog(ctx context.Context, url string) (*repostore.Catalog, error) {
	const largest = 32 << 20
	signed, err := download.Bytes(ctx, strings.TrimRight(url, "/")+"/"+repostore.CatalogName, download.Options{Courier: apt.Courier(), MaxSize: largest})
	if errors.Is(err, download.ErrNotFound) {
		return nil, fmt.Errorf("%s is %w: it has no %s; give the URL that the build printed", download.Redact(url), repostore.ErrNoRepository, repostore.CatalogName)
	} else if err != nil {
		return nil, err
	}
	catalog, err := repostore.ParseCatalog(signed)
	if err != nil {
		return nil, fmt.Errorf("%s at %s is unreadable: %w", repostore.CatalogName, download.Redact(url), err)
	}
	return catalog, nil
}
