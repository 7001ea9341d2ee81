package doctor

import (
	"context"
	"fmt"
	"path"
	"strconv"
	"strings"
)

// ipoibInterfaces returns the sysfs directories of those that are not down.
func (n *node) ipoibInterfaces() []string {
	const infiniBandType = "32"
	var dirs []string
	for _, dir := range n.Glob("/sys/class/net", "*") {
		if n.Value(dir+"/type") == infiniBandType && n.Value(dir+"/operstate") != "down" && !n.Exists(dir+"/bonding") {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func checkIPoIB(_ context.Context, n *node) []Check {
	var checks []Check
	for _, dir := range n.ipoibInterfaces() {
		checks = append(checks, judgeIPoIB(n, dir).About(path.Base(dir)))
	}
	return checks
}

func judgeIPoIB(n *node, dir string) Check {
	const largestDatagram, largestConnected = 4092, 65520
	name := path.Base(dir)
	mode, err := n.Text(dir + "/mode")
	if err != nil {
		return unreadable(err)
	}
	mtu, err := strconv.Atoi(n.Value(dir + "/mtu"))
	if err != nil {
		return unreadable(fmt.Errorf("%s/mtu holds no number", dir))
	}
	adapter, _ := readPCI(n.Tree, dir+"/device")
	flags, _, _ := strings.Cut(n.Value(dir+"/address"), ":")
	bits, err := strconv.ParseUint(flags, 16, 8)
	canConnect := err != nil || bits&0x80 != 0

	raiseMTU := fmt.Sprintf("`ip link set %s mtu %d`", name, largestConnected)
	switch {
	case mode == "connected" && mtu <= largestDatagram:
		return found(Warn, "connected mode with an MTU of %d has neither large packets nor the offloads of datagram mode.", mtu).
			WithRemedy("On every node, run %s.", raiseMTU)
	case mode == "datagram" && adapter.model().mlx4 && mtu < largestDatagram && canConnect:
		return found(Warn, "datagram mode with an MTU of %d. On this card that can hold IP traffic to a few Gb/s, however healthy the link.", mtu).
			WithRemedy("On both ends try `echo connected > %s/mode` and %s, and measure again. MOFED is not the cure.", dir, raiseMTU)
	}
	return found(OK, "%s mode, MTU %d.", mode, mtu)
}
