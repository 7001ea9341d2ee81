// Package remote copies a repository of package aptrepo to and from S3 and OCI registries.
//
// A location is s3://BUCKET[/PREFIX] or oci://HOST/NAME[:TAG]. S3 credentials, region and endpoint come from the
// AWS_* variables, the AWS credentials file or, on AWS itself, the machine's role. Registry credentials
// come from docker login or podman login.
//
// It is apart from aptrepo so that programs that only build need not compile either service's client.
package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"mofedeb/aptrepo"
	"mofedeb/aptrepo/internal/repostore"
	"mofedeb/internal/pgp/signing"
)

var (
	// ErrLocation says that a location is malformed.
	ErrLocation = errors.New("bad location")
	// ErrEmpty says that no repository was published at the location yet.
	ErrEmpty = errors.New("holds no mofedeb repository")
	// ErrConflict says that the location has changes that the directory lacks. Nothing there was replaced.
	ErrConflict = errors.New("has changes that this directory lacks")
	// ErrRestricted says that Push needs Options.AllowNonRedistributable.
	ErrRestricted = errors.New("may not be redistributed")
)

const (
	parallelTransfers = 4
	maxCatalogSize    = 64 << 20
)

// Options adjust a transfer.
type Options struct {
	// AllowNonRedistributable lets Push send packages that their recipes mark as not redistributable.
	AllowNonRedistributable bool
	// ReplaceKeys lets Push send a state that nodes cannot verify with the keyring at the location.
	ReplaceKeys bool
	// Trusted holds the content of key files, public or secret, one of whose keys must have signed
	// what Pull and Releases read. Without any, Pull trusts the keys of the repository that the
	// directory holds, and warns if it holds none.
	Trusted [][]byte
	// Endpoint is the URL of an S3 service other than AWS. It overrides AWS_ENDPOINT_URL_S3 and AWS_ENDPOINT_URL.
	Endpoint string
	// PlainHTTP allows a registry without TLS.
	PlainHTTP bool
	// Notify receives warnings and news of waiting. It may be nil.
	Notify func(string)
}

// Result counts what a transfer did.
type Result struct {
	// Files and Bytes count what was sent or fetched.
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
	// Deleted counts the files of pruned releases, and old indexes, that Push removed from S3.
	Deleted int `json:"deleted"`
}

// service is a place that holds a repository.
type service interface {
	// catalog returns the current signed catalog, or nil if there is none.
	catalog(ctx context.Context) ([]byte, error)
	// open returns a file of the state that catalog last returned.
	open(ctx context.Context, file repostore.File) (io.ReadCloser, error)
	// replace updates the service from the state that catalog last returned to the state in u.
	replace(ctx context.Context, u *upload) error
}

func connect(location string, options *Options) (service, error) {
	if options.Notify == nil {
		options.Notify = func(string) {}
	}
	scheme, rest, _ := strings.Cut(location, "://")
	switch {
	case strings.Contains(rest, "@"):
		return nil, fmt.Errorf("%w: it takes neither a login nor a digest; set the AWS_* variables, or run docker login", ErrLocation)
	case scheme == "s3":
		return connectS3(rest, *options)
	case scheme == "oci":
		return connectOCI(rest, *options)
	}
	return nil, fmt.Errorf("%w: want s3://BUCKET[/PREFIX] or oci://HOST/NAME[:TAG]; for a web server, copy the directory", ErrLocation)
}

// readCatalog returns the service's catalog if it is intact, whoever signed it, or ErrEmpty if there is none.
func readCatalog(ctx context.Context, s service, location string) (*repostore.Catalog, error) {
	signed, err := s.catalog(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", location, err)
	}
	if signed == nil {
		return nil, fmt.Errorf("%s %w", location, ErrEmpty)
	}
	catalog, err := repostore.ParseCatalog(signed)
	if err == nil {
		_, err = signing.VerifyClear(catalog.Keyring.Public, signed)
	}
	if err != nil {
		return nil, fmt.Errorf("%s/%s: %w", location, repostore.CatalogName, err)
	}
	return catalog, nil
}

// checkSigner passes any catalog if there are no trusted keys.
func checkSigner(catalog *repostore.Catalog, location string, trusted [][]byte) error {
	keyring, err := signing.PublicKeyring(trusted, catalog.Keyring.Public)
	if err != nil {
		return fmt.Errorf("the key to verify with: %w", err)
	}
	if _, err := signing.VerifyClear(keyring, catalog.Signed); err != nil {
		return fmt.Errorf("%s is %w, but by %s; if that key is yours, pass it with --key, and if not, find out who can write there",
			location, err, strings.Join(catalog.Keyring.Fingerprints, " and "))
	}
	return nil
}

// Releases returns the releases at location, and fetches nothing but the catalog to do so.
func Releases(ctx context.Context, location string, options Options) ([]aptrepo.Release, error) {
	s, err := connect(location, &options)
	if err != nil {
		return nil, err
	}
	catalog, err := readCatalog(ctx, s, location)
	if err == nil {
		err = checkSigner(catalog, location, options.Trusted)
	}
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "mofedeb-catalog-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, repostore.CatalogName), catalog.Signed, 0o600); err != nil {
		return nil, err
	}
	repository, err := aptrepo.Open(ctx, dir, aptrepo.Options{})
	if err != nil {
		return nil, err
	}
	defer repository.Close()
	return repository.Releases(), nil
}

func fetch(ctx context.Context, s service, file repostore.File, w io.Writer) error {
	if file.Size == 0 {
		return file.Copy(w, http.NoBody)
	}
	body, err := s.open(ctx, file)
	if err != nil {
		return fmt.Errorf("%s: %w", file.Path, err)
	}
	defer body.Close()
	return file.Copy(w, body)
}

// each calls do for a few files at a time, and stops at the first error.
func each(ctx context.Context, files []repostore.File, do func(context.Context, repostore.File) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelTransfers)
	for _, file := range files {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return do(ctx, file)
		})
	}
	return group.Wait()
}
