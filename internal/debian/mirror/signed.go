package mirror

import (
	"io/fs"
	"path"
	"strings"
)

// A SignedSource is an archive and one keyring file that apt trusts for it.
type SignedSource struct {
	URI, Keyring string
}

// SignedSources lists the Signed-By files of the apt sources below root.
func SignedSources(root fs.FS) ([]SignedSource, error) {
	sources, err := readSources(root)
	var signed []SignedSource
	for _, s := range sources {
		if strings.Contains(s.signedBy, "BEGIN PGP") { // the key itself
			continue
		}
		for word := range strings.FieldsSeq(strings.ReplaceAll(s.signedBy, ",", " ")) {
			if path.IsAbs(word) {
				signed = append(signed, SignedSource{s.uri, word})
			}
		}
	}
	return signed, err
}
