// Package aptsim asks this machine's real apt what it would do on another, imagined node.
// It needs no root, and reads or changes none of the machine's own apt state.
package aptsim

import (
	"context"
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/mirror"
	"mofedeb/internal/disk"
)

// Node is an imagined Debian system.
type Node struct{ Sandbox }

// New imagines, in dir, a node of the suite on which apt has installed the packages.
func New(ctx context.Context, dir, suite string, installed []string) (*Node, error) {
	mirrors, err := mirror.Host()
	if err != nil {
		return nil, err
	}
	// The machine's proxy is the one setting that the imagined node needs too.
	proxy, _ := exec.CommandContext(ctx, "apt-config", "dump", "--no-empty", "Acquire::http::Proxy", "Acquire::https::Proxy").Output()
	sandbox, err := NewSandbox(dir, fmt.Sprintf("deb [signed-by=%s] %s %s main\n", mirror.DebianKeyring, mirrors.Debian, suite),
		`APT::Install-Recommends "false"; Debug::NoLocking "true";`+"\n"+string(proxy))
	if err != nil {
		return nil, err
	}
	n := &Node{sandbox}
	if err := n.Use(ctx, ""); err != nil {
		return nil, err
	}
	return n, n.pretendInstalled(ctx, installed)
}

// Use makes a one-line apt source the only one besides Debian.
func (n *Node) Use(ctx context.Context, source string) error {
	if err := disk.WriteAtomic(filepath.Join(n.Dir, "etc/apt/sources.list.d/extra.list"), []byte(source+"\n"), 0o644); err != nil {
		return err
	}
	_, _, err := n.Run(ctx, "apt-get", "update", "--error-on=any")
	return err
}

func (n *Node) pretendInstalled(ctx context.Context, packages []string) error {
	listing, _, err := n.Run(ctx, "apt-get", append([]string{"install", "-qq", "--print-uris"}, packages...)...)
	if err != nil {
		return err
	}
	show := []string{"show"}
	for line := range strings.Lines(listing) {
		if words := strings.Fields(line); len(words) > 1 && strings.Count(words[1], "_") == 2 {
			parts := strings.Split(words[1], "_")
			version, _ := url.PathUnescape(parts[1])
			show = append(show, parts[0]+"="+version)
		}
	}
	records, _, err := n.Run(ctx, "apt-cache", show...)
	if err != nil {
		return err
	}
	paragraphs, err := control.Parse([]byte(records))
	if err != nil {
		return err
	}
	var status strings.Builder
	for _, paragraph := range paragraphs {
		paragraph.Set("Status", "install ok installed")
		status.WriteString(paragraph.String() + "\n")
	}
	return disk.WriteAtomic(n.StatusFile(), []byte(status.String()), 0o644)
}

// Outcome is what an apt command would do, as sorted package names.
type Outcome struct{ Installed, Removed []string }

// Install simulates apt-get install.
func (n *Node) Install(ctx context.Context, args ...string) (Outcome, error) {
	output, _, err := n.Run(ctx, "apt-get", append([]string{"install", "--simulate"}, args...)...)
	var outcome Outcome
	for line := range strings.Lines(output) {
		switch words := strings.Fields(line); {
		case len(words) < 2:
		case words[0] == "Inst":
			outcome.Installed = append(outcome.Installed, words[1])
		case words[0] == "Remv":
			outcome.Removed = append(outcome.Removed, words[1])
		}
	}
	slices.Sort(outcome.Installed)
	slices.Sort(outcome.Removed)
	return outcome, err
}
