package doctor

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
)

const dkmsTree = "/var/lib/dkms"

var stackDKMSModule = regexp.MustCompile(`^(mlnx-|mofed-|kernel-mft|(iser|isert|srp|knem|xpmem)$)`)

// Other checks fail if the node needs one of these.
var optionalDKMSModule = regexp.MustCompile(`^(beegfs|lustre|drbd|gdrdrv)`)

// checkDKMS reads the tree from which `dkms status` answers, as that command
// takes seconds and its wording changes.
func checkDKMS(_ context.Context, n *node) []Check {
	names, err := n.List(dkmsTree)
	if err != nil {
		return []Check{unreadable(err)}
	}
	var checks []Check
	for _, name := range names {
		switch {
		case len(n.dkmsSources(name)) == 0 || strings.HasPrefix(name, "nvidia-peer"): // see judgeOldPeermem
		case optionalDKMSModule.MatchString(name) && n.hasFabric():
			checks = append(checks, judgeDKMS(n, name).AtWorst(Warn).About(name))
		case stackDKMSModule.MatchString(name) || strings.HasPrefix(name, "nvidia") && n.hasFabric():
			checks = append(checks, judgeDKMS(n, name).About(name))
		}
	}
	return checks
}

// dkmsSources returns the source link of each version that was added.
func (n *node) dkmsSources(name string) []string {
	var links []string
	for _, dir := range n.Glob(dkmsTree+"/"+name, "*") {
		if n.Link(dir+"/source") != "" || n.Exists(dir+"/source") {
			links = append(links, dir+"/source")
		}
	}
	return links
}

func judgeDKMS(n *node, name string) Check {
	missing := func(status Status, kernel, consequence string) Check {
		remedy := "Run `dkms autoinstall -k " + kernel + "`; if it fails, make.log under " + dkmsTree + "/" + name + " says why."
		if !n.Exists("/lib/modules/" + kernel + "/build") {
			remedy = "`apt install linux-headers-" + kernel + "`, which builds it."
		}
		return found(status, "not installed for %s, %s.", kernel, consequence).WithRemedy("%s", remedy)
	}
	installed := func(kernel string) bool {
		links := n.Glob(dkmsTree+"/"+name, "kernel-*")
		return slices.ContainsFunc(links, func(link string) bool { // kernel-RELEASE-ARCH
			return link[:strings.LastIndex(link, "-")] == dkmsTree+"/"+name+"/kernel-"+kernel
		})
	}
	sources, newest := n.dkmsSources(name), n.newestKernel()
	switch {
	case !slices.ContainsFunc(sources, n.Exists):
		return found(Warn, "broken: %s leads nowhere, so it cannot be built for a new kernel.", sources[0]).
			WithRemedy("Reinstall its package, or delete %s if it is a leftover.", path.Dir(sources[0]))
	case n.modules() != nil && !installed(n.kernel):
		return missing(Fail, n.kernel, "the running kernel")
	case newest != "" && !installed(newest):
		return missing(Warn, newest, "the newest kernel: it will be missing after a reboot")
	case n.modules() == nil:
		return found(Unknown, "the running kernel is not one of those installed here.")
	}
	return found(OK, "installed for the running and the newest kernel.")
}

// newestKernel ignores the directories that removed kernels leave in /lib/modules.
func (n *node) newestKernel() string {
	newest := ""
	for _, dir := range n.Glob("/lib/modules", "*") {
		release := path.Base(dir)
		present := slices.ContainsFunc([]string{"/boot/vmlinuz-" + release, dir + "/kernel"}, n.Exists)
		if present && (newest == "" || older(newest, release)) {
			newest = release
		}
	}
	return newest
}
