package apt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// rehearsalConfig runs none of the machine's hooks, and writes only in one directory, which _apt may not be able to reach.
const rehearsalConfig = `#clear APT::Update;
APT::Sandbox::User "root";
Dir::Etc::SourceParts "%[1]s/sources";
Dir::State::lists "%[1]s/lists";
Dir::State::status "%[1]s/status";
Dir::Cache "%[1]s";
Dir::Log "%[1]s";
`

// A Rehearsal is this machine's apt on a copy of its state, where sources can be tried without changing the machine.
type Rehearsal struct {
	Client
	// Sources takes the place of /etc/apt/sources.list.d. It holds links to the machine's files.
	Sources string
	status  string
}

// Rehearse makes a Rehearsal in dir, which it creates.
func Rehearse(ctx context.Context, dir string) (Rehearsal, error) {
	config := filepath.Join(dir, "apt.conf")
	r := Rehearsal{Client{[]string{"-c", config}}, filepath.Join(dir, "sources"), filepath.Join(dir, "status")}
	return r, errors.Join(
		linkAll(ctx, "Dir::Etc::SourceParts", r.Sources),
		linkAll(ctx, "Dir::State::lists", filepath.Join(dir, "lists")), // apt replaces a list by renaming, and never writes to one
		os.MkdirAll(filepath.Join(dir, "lists", "partial"), 0o755),
		os.MkdirAll(filepath.Join(dir, "archives", "partial"), 0o755),
		r.Reread(ctx),
		os.WriteFile(config, fmt.Appendf(nil, rehearsalConfig, dir), 0o644))
}

// Reread takes over what is installed on the machine now.
func (r Rehearsal) Reread(ctx context.Context) error {
	status, err := Status(ctx)
	if err != nil {
		return err
	}
	return os.WriteFile(r.status, []byte(status), 0o644)
}

// Status returns dpkg's status. It asks dpkg, whose file is out of date after it was killed.
func Status(ctx context.Context) (string, error) { return run(ctx, "dpkg-query", "--status") }

// linkAll fills a new directory with links to the files in the one that a setting of apt's names.
func linkAll(ctx context.Context, setting, dir string) error {
	answer, err := run(ctx, "apt-config", "shell", "DIR", setting+"/d")
	if err != nil {
		return err
	}
	err = os.MkdirAll(dir, 0o755)
	entries, _ := os.ReadDir(quoted(answer)) // a machine may have none
	for _, entry := range entries {
		if !entry.IsDir() && entry.Name() != "lock" {
			err = errors.Join(err, os.Symlink(filepath.Join(quoted(answer), entry.Name()), filepath.Join(dir, entry.Name())))
		}
	}
	return err
}
