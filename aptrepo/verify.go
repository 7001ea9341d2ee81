package aptrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"mofedeb/aptrepo/internal/repostore"
	"mofedeb/internal/pgp/signing"
)

// VerifyOptions adjust Verify.
type VerifyOptions struct {
	// Trusted holds the content of key files, public or secret, one of whose keys must have signed.
	// Without any, the repository is checked against its own keyring, which finds damage but not forgery.
	Trusted [][]byte
	// Notify receives warnings and news of waiting. It may be nil.
	Notify func(string)
}

// Verification is the result of Verify.
type Verification struct {
	// Signer is the fingerprint of a key whose signature is good.
	Signer string `json:"signer"`
	Files  int    `json:"files"`
	Bytes  int64  `json:"bytes"`
	// Problems is empty for a sound repository.
	Problems []string `json:"problems"`
}

// Verify checks the signature of the repository in dir, and every file against it.
// It also looks for what would make nodes refuse the repository, and for secret keys inside it.
func Verify(ctx context.Context, dir string, options VerifyOptions) (*Verification, error) {
	if options.Notify == nil {
		options.Notify = func(string) {}
	}
	catalog, held, err := repostore.Hold(ctx, dir, options.Notify)
	if err != nil {
		return nil, err
	}
	defer held.Close()
	keyring, err := signing.PublicKeyring(options.Trusted, catalog.Keyring.Public)
	if err != nil {
		return nil, fmt.Errorf("the key to verify with: %w", err)
	}
	v := &Verification{Problems: []string{}}
	if v.Signer, err = signing.VerifyClear(keyring, catalog.Signed); err != nil {
		v.problemf("%s: %v", repostore.CatalogName, err)
	} else if err := cmp.Or(catalog.CheckAccepted(catalog.Keyring.Public), catalog.CheckAccepted(keyring)); err != nil {
		v.problemf("%v", err)
	}
	if keys, err := signing.Vet(catalog.Keyring.Public, time.Now()); err != nil {
		v.problemf("%v", err)
	} else {
		warnOfExpiry(keys, options.Notify)
	}
	if err := catalog.CheckDate(); err != nil {
		v.problemf("%v", err)
	} else if time.Until(catalog.Date) > 10*time.Second {
		v.problemf("it is dated %s, in the future, so nodes refuse it until then", catalog.Date.Format(time.RFC3339))
	}
	if repostore.Interrupted(dir) {
		v.problemf("a publish is under way or was interrupted; verify again as a user who may write there, to finish it")
	}
	inventory, err := catalog.Inventory(repostore.DirReader(dir))
	if err != nil {
		v.problemf("%v; restore it from a copy", err)
		return v, nil
	}
	if err := v.checkFiles(ctx, dir, inventory.Files); err != nil {
		return nil, err
	}
	v.checkStrays(dir, inventory.Files)
	return v, nil
}

func (v *Verification) problemf(format string, args ...any) {
	v.Problems = append(v.Problems, fmt.Sprintf(format, args...))
}

func (v *Verification) checkFiles(ctx context.Context, dir string, files []repostore.File) error {
	failures := make([]error, len(files))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, file := range files {
		group.Go(func() error {
			if ctx.Err() == nil {
				failures[i] = file.Check(dir)
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, file := range files {
		v.Files, v.Bytes = v.Files+1, v.Bytes+file.Size
		remedy := "restore it from a copy"
		if !repostore.Immutable(file.Path) {
			remedy = "mofedeb repo resign writes it again"
		}
		if errors.Is(failures[i], fs.ErrNotExist) {
			v.problemf("%s is missing; %s", file.Path, remedy)
		} else if failures[i] != nil {
			v.problemf("%v; %s", failures[i], remedy)
		}
	}
	return nil
}

// checkStrays looks at the files that the catalog does not list, since a web server offers them too.
func (v *Verification) checkStrays(dir string, listed []repostore.File) {
	const largestKey = 1 << 20
	known := map[string]bool{repostore.CatalogName: true}
	for _, file := range listed {
		known[file.Path] = true
	}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || known[name] {
			return nil // What we cannot read, such as lost+found, is not served either.
		}
		if file, err := os.Open(filepath.Join(dir, name)); err == nil {
			defer file.Close()
			if data, _ := io.ReadAll(io.LimitReader(file, largestKey)); signing.HoldsSecret(data) {
				v.problemf("%s is a secret key; move it out, and rotate it if the directory was ever served", name)
			}
		}
		return nil
	})
}
