package doctor

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// guid returns the port's GUID, which is the end of its first GID, or 0.
func (n *node) guid(p port) uint64 {
	digits := strings.ReplaceAll(n.Value(p.dir+"/gids/0"), ":", "")
	guid, _ := strconv.ParseUint(digits[max(0, len(digits)-16):], 16, 64)
	return guid
}

func (n *node) describeGUID(p port) string {
	if guid := n.guid(p); guid != 0 {
		return fmt.Sprintf("0x%016x", guid)
	}
	return "GUID" // ibstat -p lists them
}

var (
	guidSetting = regexp.MustCompile(`^(guid\s|PORTS=|OPTIONS=.*(--guid|-g)\b)`)
	hexGUID     = regexp.MustCompile(`\b0x[[:xdigit:]]{8,16}\b`)
	boundPort   = regexp.MustCompile(`(?i)binding to port (?:GUID )?(0x[[:xdigit:]]+)`)
)

// managerGoesAstray says why a manager's unit, once started, would not serve the port p. log is the end of its last log.
func (n *node) managerGoesAstray(unit string, p port, log string) obstacle {
	const conf = "/etc/opensm/opensm.conf"
	file, setting := "/etc/default/"+unit, map[string]string{"opensm": `PORTS="%s"`, "mofed-opensm": `OPTIONS="--guid %s"`}[unit]
	if setting == "" {
		file, setting = conf, "guid %s"
	}
	remedy := "Give it this port's GUID: `" + fmt.Sprintf(setting, n.describeGUID(p)) + "` in " + file + "."
	// With its GUID, a port that cannot be a fabric's is named. Another InfiniBand port may be served on purpose.
	astray := func(source string, guids []string) obstacle {
		name := guids[0] + ", which this node lacks"
		for _, text := range guids {
			guid, _ := strconv.ParseUint(text, 0, 64)
			for _, other := range n.allPorts() {
				nodeGUID, _ := strconv.ParseUint(strings.ReplaceAll(n.Value("/sys/class/infiniband/"+other.device+"/node_guid"), ":", ""), 16, 64)
				switch {
				case guid != n.guid(other) && (guid != nodeGUID || other.infiniBand()):
				case other.dir == p.dir || other.infiniBand() && other.isManager() && !n.leadsToNVSwitch(other):
					return obstacle{}
				default:
					name = n.describeOtherPort(other)
				}
			}
		}
		return obstacle{source + " " + name + ".", remedy}
	}
	for _, source := range []string{file, conf} {
		for _, line := range slices.Backward(uncommented(n.Value(source))) {
			guids := slices.DeleteFunc(hexGUID.FindAllString(line, -1), func(guid string) bool { return strings.Trim(guid, "0x") == "" })
			switch {
			case unit == "" || !guidSetting.MatchString(line):
			case len(guids) > 0 && n.guid(p) != 0:
				return astray(source+" binds it to", guids)
			case strings.Contains(line, "NONE"):
				return obstacle{source + " switches it off with " + line + ".", remedy}
			case strings.Contains(line, "ALL"): // one instance for each port
				return obstacle{}
			}
		}
	}
	// The log may be older than the card, so it counts only if its port is still here.
	if bound := boundPort.FindAllStringSubmatch(log, -1); unit != "" && len(bound) > 0 {
		if o := astray("By its log it bound to", bound[len(bound)-1][1:]); !strings.Contains(o.clause, "lacks") {
			return o
		}
	}
	if first := n.allPorts()[0]; unit != "" && (!first.infiniBand() || n.leadsToNVSwitch(first)) {
		return obstacle{"Unless told otherwise, it takes the first port by name: " + n.describeOtherPort(first) + ".", remedy}
	}
	return obstacle{}
}

func (n *node) describeOtherPort(p port) string {
	switch {
	case n.leadsToNVSwitch(p):
		return p.String() + ", which leads to the NVSwitches"
	case !p.infiniBand():
		return p.String() + ", which is Ethernet"
	}
	return p.String() + " instead"
}
