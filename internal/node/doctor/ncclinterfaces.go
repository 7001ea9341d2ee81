package doctor

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"mofedeb/internal/node/doctor/nccl"
)

// interfacesUp lists the network interfaces in the kernel's order, in which NCCL tries them.
func (n *node) interfacesUp() []string {
	var up []string
	index := map[string]int{"lo": -1}
	for _, file := range n.Glob("/sys/class/net", "*/type") {
		if dir, name := path.Dir(file), path.Base(path.Dir(file)); !strings.HasSuffix(n.Value(dir+"/operstate"), "down") {
			number, _ := strconv.Atoi(n.Value(dir + "/ifindex"))
			up, index[name] = append(up, name), cmp.Or(index[name], number)
		}
	}
	slices.SortStableFunc(up, func(a, b string) int { return index[a] - index[b] })
	return up
}

// judgeInterfaces checks the interfaces for the TCP connections with which every job starts, whatever its fabric.
func judgeInterfaces(n *node, settings nccl.Settings) []Check {
	up := n.interfacesUp()
	var checks []Check
	// Gloo, with which PyTorch starts, takes whole names only.
	gloo := nccl.Setting{Name: "GLOO_SOCKET_IFNAME", Value: n.getenv("GLOO_SOCKET_IFNAME"), Source: "the environment"}
	_, forced := settings.ForcesSockets()
	for _, setting := range []nccl.Setting{settings["NCCL_SOCKET_IFNAME"], gloo} {
		filter := setting.Value
		if setting == gloo {
			filter = "=" + filter
		}
		if len(setting.Value) <= 1 || len(up) == 0 {
			continue
		}
		selected := slices.DeleteFunc(slices.Clone(up), func(name string) bool { return !nccl.Selects(filter, name, 0) })
		if len(selected) == 0 {
			checks = append(checks, found(Fail, "%s selects no network interface that is up, so a job cannot start.", setting).
				WithRemedy("Remove it, or name one of %s over which the hosts reach each other.", listFirst(up)))
			continue
		}
		checks = append(checks, judgePrivateInterfaces(n, setting, up, selected, setting == gloo || forced || !n.hasFabric())...)
	}
	return checks
}

// judgePrivateInterfaces finds a setting under which the ranks offer each other an address that only this host has.
// A job starts over the first selected interface, whatever the setting's own order. Data on sockets goes over all.
func judgePrivateInterfaces(n *node, setting nccl.Setting, up, selected []string, usesAll bool) []Check {
	// A member of a bond or bridge has no address.
	member := func(name string) bool { return n.Exists("/sys/class/net/" + name + "/master") }
	selected = slices.DeleteFunc(selected, member)
	private := slices.DeleteFunc(slices.Clone(selected), func(name string) bool { return !nccl.IsPrivate(name) })
	public := slices.DeleteFunc(slices.Clone(up), func(name string) bool { return nccl.IsPrivate(name) || member(name) })
	if len(private) == 0 || len(public) == 0 || private[0] != selected[0] && !usesAll {
		return nil
	}
	check := found(Warn, "%s admits %s, which other hosts cannot reach, so a job on several nodes cannot connect.", setting, listFirst(private))
	switch excludes := strings.HasPrefix(setting.Value, "^"); {
	case excludes && len(private) < len(selected):
		return []Check{check.WithRemedy("An exclusion replaces NCCL's own, of lo and docker. Exclude these too: %s=%s,%s.",
			setting.Name, strings.TrimSuffix(setting.Value, ","), strings.Join(private, ","))}
	case !excludes && len(private) == len(selected): // as is done on purpose for one node
		check = check.AtWorst(Info)
	}
	return []Check{check.WithRemedy("Name only one of %s, over which the hosts reach each other.", listFirst(public))}
}
