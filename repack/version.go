package repack

import (
	"strings"

	"mofedeb/resolver"
)

// Version is the version of one of our packages, such as 1.18-1+mofedeb2~deb12.
// The suffix starts with a plus because a dot would sort 4.0 above 4.0.105.
type Version struct {
	// Base is the vendor's version, or the release's for a generated package.
	Base     string
	Revision string
	Suite    string // "deb12", or the code name of a suite that has no number
}

const revisionMark = "+mofedeb"

func (v Version) String() string { return v.Base + revisionMark + v.Revision + "~" + v.Suite }

// firstVersion is the version that a package has until it is fitted to a repository's history.
func firstVersion(base string, suite *resolver.Suite) Version {
	if suite.Number() == "" {
		return Version{base, "1", suite.Name()}
	}
	return Version{base, "1", "deb" + suite.Number()}
}

// ParseVersion reads a published version. If it lacks our suffix, all of it is the base.
func ParseVersion(text string) (_ Version, ours bool) {
	if at := strings.LastIndex(text, revisionMark); at >= 0 {
		revision, suite, found := strings.Cut(text[at+len(revisionMark):], "~")
		if found && revision != "" && strings.Trim(revision, "0123456789.") == "" && !strings.Contains(suite, "~") {
			return Version{text[:at], revision, suite}, true
		}
	}
	return Version{Base: text}, false
}

// UploadVersion returns the version that a published package takes when its source goes from one version to another.
// Most have their source's. Any other keeps its base, and takes what became of the suffix.
func UploadVersion(published, publishedSource, source string) string {
	if published == publishedSource {
		return source
	}
	binary, _ := ParseVersion(published)
	earlier, _ := ParseVersion(publishedSource)
	if rest, kept := strings.CutPrefix(source, earlier.Base+revisionMark); kept {
		return binary.Base + revisionMark + rest
	}
	// The maintainer's own version sorts above all our revisions, and so does this.
	return binary.Base + "+upload" + strings.NewReplacer("-", "+", ":", ".").Replace(source)
}
