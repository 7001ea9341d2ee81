package migrate

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// NamingRule takes the place of rdma-core's udev rule of the same name.
const NamingRule = "/etc/udev/rules.d/" + namingRuleName

const (
	namingRuleName   = "60-rdma-persistent-naming.rules"
	namingRuleHeader = "# mofedeb wrote this file so that RDMA adapters keep their names, such as mlx5_0.\n" +
		"# Delete it and reboot to get the names of Debian's rdma-core, such as ibp59s0.\n"
	debiansRule = `ACTION=="add", SUBSYSTEM=="infiniband", PROGRAM="rdma_rename %k NAME_FALLBACK"` + "\n"
)

// debiansName matches what rdma_rename makes of a slot, a firmware index or a GUID.
var debiansName = regexp.MustCompile(`^(ib|roce|iw|opa|rdma)([Ppos]\d|x[0-9a-f]{16})`)

// KeepAdapterNames makes the adapters of the system at root keep their names once Debian's rdma-core is installed.
// Call it before apt, on any node. It reports whether it had to write NamingRule.
func KeepAdapterNames(root string) (bool, error) {
	rule, err := namingRule(os.DirFS(root))
	if rule == "" || err != nil {
		return false, err
	}
	return true, save(filepath.Join(root, NamingRule), []byte(rule), 0o644)
}

// NeedsNamingRule reports whether KeepAdapterNames would write NamingRule.
func NeedsNamingRule(root string) (bool, error) {
	rule, err := namingRule(os.DirFS(root))
	return rule != "", err
}

// OwnsNamingRule reports whether NamingRule is as KeepAdapterNames writes it on a node that had no rule at all.
func OwnsNamingRule(root string) bool {
	text, _ := os.ReadFile(filepath.Join(root, NamingRule))
	return string(text) == namingRuleHeader
}

// namingRule returns the rule that goes on naming adapters as the node does now, or "" if it needs none.
func namingRule(files fs.FS) (string, error) {
	if _, err := fs.Lstat(files, NamingRule[1:]); !errors.Is(err, fs.ErrNotExist) {
		return "", err // The site has chosen, or an earlier run.
	}
	current, err := packagedRule(files)
	if err != nil {
		return "", err
	}
	if current != "" && current != debiansRule {
		return namingRuleHeader + current, nil
	}
	// The adapters know best, since a rule may have come or gone since they were named.
	adapters, _ := fs.ReadDir(files, "sys/class/infiniband")
	renamed := slices.ContainsFunc(adapters, func(adapter fs.DirEntry) bool { return debiansName.MatchString(adapter.Name()) })
	if renamed || len(adapters) == 0 && current == debiansRule {
		return "", nil
	}
	return namingRuleHeader, nil
}

// packagedRule returns the installed rule without its comments.
func packagedRule(files fs.FS) (rule string, err error) {
	for _, dir := range []string{"usr/lib", "lib"} {
		text, err := fs.ReadFile(files, dir+"/udev/rules.d/"+namingRuleName)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		for line := range strings.Lines(string(text)) {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
				rule += line + "\n"
			}
		}
		return rule, err
	}
	return "", nil
}
