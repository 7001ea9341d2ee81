package apt

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Lists is a private state of apt's, for sources that are not this machine's.
type Lists struct {
	Dir          string
	Sources      string // a .list or .sources file
	Architecture string
	Keyring      string // verifies the sources that have no Signed-By
	Contents     bool
}

// updateConfig keeps the machine's network settings for apt, but not its keys, hooks or state.
const updateConfig = `
#clear APT::Update;
#clear APT::Architectures;
#clear APT::Default-Release;
#clear Acquire::IndexTargets;
APT::Update::Error-Mode "any";
APT::Sandbox::User "root";
Acquire {
	AllowInsecureRepositories "false"; AllowWeakRepositories "false"; AllowDowngradeToInsecureRepositories "false";
	AllowReleaseInfoChange "true"; GzipIndexes "false"; PDiffs "false";
};
Acquire::IndexTargets::deb {
	Packages { MetaKey "$(COMPONENT)/binary-$(ARCHITECTURE)/Packages"; flatMetaKey "Packages"; Optional "false"; };
	Contents { MetaKey "$(COMPONENT)/Contents-$(ARCHITECTURE)"; flatMetaKey "Contents-$(ARCHITECTURE)"; KeepCompressed "true"; KeepCompressedAs "gz"; };
	Contents-of-suite { MetaKey "Contents-$(ARCHITECTURE)"; Identifier "Contents"; Fallback-Of "Contents"; KeepCompressed "true"; KeepCompressedAs "gz"; };
};
Dir::Etc { sourceparts "/dev/null"; trustedparts "/dev/null"; preferences "/dev/null"; preferencesparts "/dev/null"; };
Dir::Cache { pkgcache ""; srcpkgcache ""; };
Dir::State::status "/dev/null";
`

// Update has apt fetch and verify the indexes, and returns those that the sources have.
func (l Lists) Update(ctx context.Context) ([]Target, error) {
	config := filepath.Join(l.Dir, "apt.conf")
	if err := os.MkdirAll(filepath.Join(l.Dir, "lists", "partial"), 0o755); err != nil {
		return nil, err
	}
	if err := os.WriteFile(config, []byte(strings.TrimSpace(updateConfig)+"\n"), 0o644); err != nil {
		return nil, err
	}
	args := []string{"-q", "-c", config}
	for _, option := range []string{
		"Dir::State::lists=" + filepath.Join(l.Dir, "lists"), "Dir::Etc::sourcelist=" + l.Sources, "Dir::Etc::trusted=" + l.Keyring,
		"APT::Architecture=" + l.Architecture, "APT::Architectures=" + l.Architecture,
		fmt.Sprint("Acquire::IndexTargets::deb::Contents::DefaultEnabled=", l.Contents),
		fmt.Sprint("Acquire::IndexTargets::deb::Contents-of-suite::DefaultEnabled=", l.Contents),
	} {
		args = append(args, "-o", option)
	}
	if _, err := run(ctx, "apt-get", append(args, "-o", "pkgCacheFile::Generate=false", "update")...); err != nil {
		return nil, err
	}
	return targets(ctx, args...)
}
