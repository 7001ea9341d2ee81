package mirror

import (
	"errors"
	"io/fs"
	"path"
)

// A SignedSource is an archive and one keyring file that apt trusts for it.
type SignedSource struct {
	URI, Keyring string
}

// SignedSources lists the Signed-By files of the apt sources below root, which need not be a running system.
func SignedSources(root fs.FS) (signed []SignedSource, err error) {
	parts, err := fs.Glob(root, "etc/apt/sources.list.d/*")
	if err != nil {
		return nil, err
	}
	for _, name := range append([]string{"etc/apt/sources.list"}, parts...) {
		if path.Ext(name) != ".list" && path.Ext(name) != ".sources" {
			continue
		}
		data, err := fs.ReadFile(root, name)
		// A subscription's source is often readable by root alone.
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return nil, err
		}
		for _, s := range parseSources(path.Ext(name), string(data)) {
			for _, keyring := range s.keyrings() {
				signed = append(signed, SignedSource{s.uri, keyring})
			}
		}
	}
	return signed, nil
}
