package apt

import (
	"context"
	"strings"

	"mofedeb/internal/debian/control"
)

// A Target is one index of one source.
type Target struct {
	URI       string // of the archive, without a trailing slash
	Suite     string // ends in a slash in a flat repository
	Component string
	Path      string // below the suite, such as main/binary-amd64/Packages
	Kind      string // such as Packages
	File      string // where apt keeps it
	Entry     string // the file that names the source
	Origin    string // known only after Update
}

// Targets lists this machine's sources, fetched or not, by the Packages indexes of an architecture that
// does not exist. With a real one, apt would first read every index, which takes a second.
func Targets(ctx context.Context) ([]Target, error) {
	return targets(ctx, "--no-release-info", "-oAPT::Architecture=none", "-oAPT::Architectures=none", "-oAcquire::Languages=none",
		"-oDir::State::status=/dev/null", "-oDir::Cache::pkgcache=", "-oDir::Cache::srcpkgcache=", "Identifier: Packages")
}

func targets(ctx context.Context, args ...string) (found []Target, err error) {
	output, err := run(ctx, "apt-get", append([]string{"indextargets"}, args...)...)
	if err != nil {
		return nil, err
	}
	fields := []string{"Repo-URI", "Release", "Component", "MetaKey", "Identifier", "Filename", "Sourcesentry", "Origin"}
	err = control.Scan(strings.NewReader(output), fields, func(v []string) error {
		entry := v[6][:max(strings.LastIndex(v[6], ":"), 0)]
		found = append(found, Target{strings.TrimRight(v[0], "/"), v[1], v[2], v[3], v[4], v[5], entry, v[7]})
		return nil
	})
	return found, err
}

// ReleaseFiles returns where apt keeps the Release file of a target's suite, in its two forms.
func (t Target) ReleaseFiles() []string {
	stem := strings.TrimSuffix(t.File, strings.ReplaceAll(t.Path, "/", "_"))
	return []string{stem + "InRelease", stem + "Release"}
}
