package apt

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/debian/system"
)

// A Client is this machine's apt. The zero value works on the machine's own state, and Rehearse makes one that does not.
type Client struct{ Options []string }

func (c Client) run(ctx context.Context, program string, args ...string) (string, error) {
	return run(ctx, program, slices.Concat(c.Options, args)...)
}

// Only narrows the client to the sources in one file.
func (c Client) Only(file string) Client {
	return Client{slices.Concat(c.Options, []string{
		"-oDir::Etc::SourceList=" + file, "-oDir::Etc::SourceParts=/dev/null", "-oAPT::Get::List-Cleanup=false", "-oDir::Cache::pkgcache=", "-oDir::Cache::srcpkgcache=",
	})}
}

// Update fetches the indexes. If one source fails, it still updates the others.
func (c Client) Update(ctx context.Context) error {
	_, err := c.run(ctx, "apt-get", "-q", "--error-on=any", "-opkgCacheFile::Generate=false", "update")
	return err
}

// Packages returns all that the sources offer.
func (c Client) Packages(ctx context.Context) (offered []system.Package, err error) {
	indexes, err := targets(ctx, slices.Concat(c.Options, []string{"Identifier: Packages"})...)
	if err != nil {
		return nil, err
	}
	for _, index := range indexes {
		text, err := run(ctx, helper, "cat-file", index.File)
		if err != nil {
			return nil, err
		}
		packages, err := system.ParsePackages(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", index.File, err)
		}
		offered = append(offered, packages...)
	}
	return offered, nil
}

// Candidate returns the version of a package that apt would install, or "".
func (c Client) Candidate(ctx context.Context, name string) (string, error) {
	policy, err := c.run(ctx, "apt-cache", "-oAPT::Cmd::Pattern-Only=true", "policy", "--", name)
	if match := regexp.MustCompile(`(?m)^ +Candidate: (\d\S*)$`).FindStringSubmatch(policy); match != nil {
		return match[1], err
	}
	return "", err
}

// Automatic returns the packages that were installed as dependencies.
func (c Client) Automatic(ctx context.Context) ([]string, error) {
	names, err := c.run(ctx, "apt-mark", "showauto")
	return strings.Fields(names), err
}

// MarkAutomatic records that packages of this machine are only dependencies.
func MarkAutomatic(names []string) (err error) {
	if len(names) > 0 {
		_, err = run(context.Background(), "apt-mark", append([]string{"auto", "--"}, names...)...)
	}
	return err
}

// Unpack downloads a package and unpacks its files in dir, without installing it.
func (c Client) Unpack(ctx context.Context, name, dir string) error {
	const script = `cd "$1"; shift; apt-get -qq "$@"; dpkg-deb --extract ./*.deb .`
	_, err := run(ctx, "sh", slices.Concat([]string{"-ec", script, "sh", dir}, c.Options, []string{"download", name})...)
	return err
}

// A Change is what a transaction does to one package. From is "" for a new one, and To for one that goes.
// They are equal if apt only finishes installing it.
type Change struct{ Package, From, To string }

// asPlanned overrides the settings by which apt would do more than it is asked.
func asPlanned(args []string) []string {
	return append([]string{"--yes", "-oAPT::Get::AutomaticRemove=false", "-oAPT::Cmd::Pattern-Only=true"}, args...)
}

// Simulate returns what Commit would do with the same arguments.
func (c Client) Simulate(ctx context.Context, args ...string) ([]Change, error) {
	command := exec.CommandContext(ctx, "apt-get", slices.Concat(c.Options, []string{"--simulate"}, asPlanned(args))...)
	command.Env = append(os.Environ(), "LC_ALL=C.UTF-8", "LANGUAGE=")
	output, err := command.CombinedOutput() // unmet dependencies are not on stderr
	if err != nil {
		return nil, fmt.Errorf("%w:\n%s", err, strings.TrimSpace(string(output)))
	}
	return parseSimulation(string(output)), nil
}

var simulated = regexp.MustCompile(`(?m)^(Inst|Conf|Remv|Purg) (\S+)(?: \[([^\s\]]+)\])?(?: \((\S+) )?`)

func parseSimulation(output string) (changes []Change) {
	for _, match := range simulated.FindAllStringSubmatch(output, -1) {
		verb, change := match[1], Change{match[2], match[3], match[4]}
		switch at := slices.IndexFunc(changes, func(c Change) bool { return c.Package == change.Package }); {
		case at < 0 && verb == "Conf":
			changes = append(changes, Change{change.Package, change.To, change.To})
		case at < 0:
			changes = append(changes, change)
		case verb == "Inst": // apt removes some packages for a while, to get around a conflict
			changes[at].To = change.To
		}
	}
	return changes
}

// Commit runs apt-get on this machine without questions, and keeps edited conffiles. It is not tied to a
// context: killing apt halfway would leave the machine worse off than it was.
func Commit(log io.Writer, args ...string) error {
	keep := []string{"-oDPkg::Lock::Timeout=600", "-oDpkg::Options::=--force-confdef", "-oDpkg::Options::=--force-confold"}
	return unattended(log, "apt-get", append(keep, asPlanned(args)...)...)
}

// Recover is what apt waits for after dpkg was killed. It may fail for want of packages that apt is about to install.
func Recover(log io.Writer) {
	_ = unattended(log, "dpkg", "--force-confdef", "--force-confold", "--configure", "--pending")
}

func unattended(log io.Writer, program string, args ...string) error {
	command := exec.Command(program, args...)
	command.Env = append(os.Environ(), "DEBIAN_FRONTEND=noninteractive")
	command.Stdout, command.Stderr = log, log
	return command.Run()
}
