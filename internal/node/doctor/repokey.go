package doctor

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"
	"time"

	"mofedeb/internal/debian/mirror"
	"mofedeb/internal/debian/system"
	"mofedeb/internal/finding"
	"mofedeb/internal/pgp"
)

const keyWarningPeriod = 60 * 24 * time.Hour

var stackRepository = regexp.MustCompile(`(?i)mofed|mlnx|mellanox|doca`)

// checkRepositoryKeys reads the keyrings of the apt sources that serve the stack.
func checkRepositoryKeys(_ context.Context, n *node) []Check {
	sources, err := mirror.SignedSources(os.DirFS(string(n.Tree)))
	if err != nil {
		return []Check{unreadable(err)}
	}
	var checks []Check
	for _, source := range sources {
		if stackRepository.MatchString(source.URI + source.Keyring) {
			checks = append(checks, judgeKeyring(n, source.Keyring).About(source.Keyring))
		}
	}
	return checks
}

// judgeKeyring checks only the best key, because the old key may expire during a rotation.
func judgeKeyring(n *node, file string) Check {
	const replace = "Get the current key from whoever publishes the repository, and put it there."
	data, err := n.Read(file)
	if errors.Is(err, fs.ErrNotExist) {
		return found(Fail, "an apt source is signed by this keyring, which does not exist.").WithRemedy(replace)
	} else if err != nil {
		return unreadable(err)
	}
	keyring, err := pgp.ParseKeyring(data)
	if err != nil {
		return found(Fail, "%v.", err).WithRemedy(replace)
	}
	var checks []Check
	for _, key := range keyring.Lifetimes() {
		if key.Spare && !key.Among(n.listSigners()) {
			continue
		}
		expires, date := !key.Expires.IsZero(), key.Expires.UTC().Format(time.DateOnly)
		switch {
		case key.Revoked:
			checks = append(checks, found(Fail, "the key is revoked, so apt refuses the repository.").WithRemedy(replace))
		case !key.ValidAt(n.now):
			checks = append(checks, found(Fail, "the signing key expired on %s, so apt refuses the repository.", date).WithRemedy(replace))
		case key.BoundBySHA1 && n.refusesSHA1():
			checks = append(checks, found(Fail, "the key is bound with SHA-1, which apt refuses from Debian 13 on.").WithRemedy(replace))
		case expires && key.Expires.Sub(n.now) < keyWarningPeriod:
			checks = append(checks, found(Warn, "the key expires on %s.", date).WithRemedy("Have the publisher add a new key, and upgrade mofed-archive-keyring before then."))
		default:
			checks = append(checks, found(OK, "valid."))
		}
	}
	if len(checks) == 0 {
		return found(Fail, "it has no key that can sign, so apt refuses the repository.").WithRemedy(replace)
	}
	return slices.MaxFunc(checks, finding.WorstFirst)
}

// listSigners names the keys that signed the indexes of apt's last update.
func (n *node) listSigners() (issuers []string) {
	for _, list := range n.Glob("/var/lib/apt/lists", "*InRelease") {
		data, _ := n.Read(list)
		issuers = append(issuers, pgp.Issuers(data)...)
	}
	return issuers
}

func (n *node) refusesSHA1() bool {
	release := system.ParseOSRelease(n.Value("/etc/os-release"))
	number, err := strconv.Atoi(release["VERSION_ID"])
	// Testing and unstable have no number.
	return release["ID"] == "debian" && (err != nil || number >= 13)
}
