package doctor

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	partitionsFile   = "/etc/opensm/partitions.conf"
	defaultGroupRate = 3
)

// groupRates gives Gb/s by rate code. The codes are not in order of speed.
var groupRates = map[uint64]string{2: "2.5", 3: "10", 4: "30", 5: "5", 6: "20", 7: "40", 8: "60", 9: "80", 10: "120", 11: "14", 12: "56", 15: "25", 16: "100", 17: "200", 21: "400"}

var (
	defaultPartition = regexp.MustCompile(`(?i)^\s*(Default\s*(,|$)|[^=,]*=\s*0x[7f]fff\b)`)
	ipoibFlag        = regexp.MustCompile(`,\s*ipoib\b`)
	rateFlag         = regexp.MustCompile(`\brate\s*=\s*(\w+)`)
	broadcastRate    = regexp.MustCompile(`(?s)MGID\.+ff12:401b:ffff::ffff:ffff\b.*?Rate\.+(0x[[:xdigit:]]+)`)
)

// checkMulticastGroup explains the "10 Gb/s" that diagnostics report for
// IPoIB's broadcast group, and finds a partition file that breaks IPoIB.
func checkMulticastGroup(ctx context.Context, n *node) []Check {
	if len(n.ipoibInterfaces()) == 0 {
		return nil
	}
	manager := slices.ContainsFunc(n.ports(), port.isManager)
	if manager && n.Exists(partitionsFile) {
		text, err := n.Text(partitionsFile)
		if err != nil {
			return []Check{unreadable(err)}
		}
		return []Check{judgePartitions(text)}
	}
	if manager {
		return []Check{groupRate(defaultGroupRate)}
	}
	output, _ := n.run(ctx, "saquery", "-g")
	if match := broadcastRate.FindStringSubmatch(output); match != nil {
		code, _ := strconv.ParseUint(match[1], 0, 8)
		return []Check{groupRate(code & 0x3f)}
	}
	if slices.ContainsFunc(n.adapters, func(d pciDevice) bool { return d.model().mlx4 }) {
		return []Check{found(Info, "A warning about a 10 Gb/s group is harmless: that rate governs only multicast.")}
	}
	return nil
}

func judgePartitions(text string) Check {
	const rule = "`Default=0x7fff, ipoib : ALL=full;`"
	var definitions []string
	for statement := range strings.SplitSeq(strings.Join(uncommented(text), " "), ";") {
		if definition, _, _ := strings.Cut(statement, ":"); defaultPartition.MatchString(definition) {
			definitions = append(definitions, definition)
		}
	}
	if len(definitions) == 0 {
		return found(Warn, "%s has no Default rule, so nodes are only limited members of that partition and cannot reach each other in it.", partitionsFile).
			WithRemedy("Add " + rule + " and restart the subnet manager.")
	}
	i := slices.IndexFunc(definitions, ipoibFlag.MatchString)
	if i < 0 {
		return found(Warn, "The Default rule of %s lacks the ipoib flag, so IPoIB has no broadcast group there.", partitionsFile).
			WithRemedy("Make it " + rule + " and restart the subnet manager.")
	}
	code := uint64(defaultGroupRate)
	if match := rateFlag.FindStringSubmatch(definitions[i]); match != nil {
		code, _ = strconv.ParseUint(match[1], 0, 8)
	}
	return groupRate(code)
}

func groupRate(code uint64) Check {
	if code == defaultGroupRate {
		return found(Info, "The broadcast group has the default rate of 10 Gb/s. That governs only multicast, and raising it locks out slower ports.")
	}
	if rate, known := groupRates[code]; known {
		return found(OK, "The broadcast group's rate is %s Gb/s; slower ports cannot join it.", rate)
	}
	return found(OK, "The broadcast group has rate code %d; slower ports cannot join it.", code)
}
