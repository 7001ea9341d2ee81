package migrate

import (
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/node/vendorstack"
)

// A transaction is one entry of apt's history.
type transaction struct {
	date             string
	arrived, removed []change
}

type change struct {
	name, version string
	previous      string // the version that an upgrade or downgrade replaced
	automatic     bool
}

// parseHistory reads the packages of one architecture from apt's history.log, oldest entry first.
func parseHistory(text, architecture string) []transaction {
	item := regexp.MustCompile(`([^\s,:]+):(\S+) \(([^)]*)\)`)
	var history []transaction
	for line := range strings.Lines(text) {
		field, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		if field == "Start-Date" {
			history = append(history, transaction{date: strings.Join(strings.Fields(value), " ")})
		}
		if len(history) == 0 {
			continue
		}
		current := &history[len(history)-1]
		for _, match := range item.FindAllStringSubmatch(value, -1) {
			if match[2] != architecture && match[2] != "all" {
				continue
			}
			first, second, _ := strings.Cut(match[3], ", ")
			switch field {
			case "Install":
				current.arrived = append(current.arrived, change{name: match[1], version: first, automatic: second == "automatic"})
			case "Upgrade", "Downgrade":
				current.arrived = append(current.arrived, change{name: match[1], version: second, previous: first})
			case "Remove", "Purge":
				current.removed = append(current.removed, change{name: match[1], version: first})
			}
		}
	}
	slices.SortStableFunc(history, func(a, b transaction) int { return strings.Compare(a.date, b.date) })
	return history
}

// A loss is a package that was removed to make room for the vendor's stack.
type loss struct {
	date      string
	automatic bool // it had been installed as a dependency
}

// losses replays apt's history. A transaction counts as the vendor's if it installs a vendor package or, as the vendor's
// installer does, removes a package that a vendor package has since replaced. Only the last event of each package counts.
func losses(history []transaction, vendor *vendorstack.Stack) map[string]loss {
	lost, automatic := map[string]loss{}, map[string]bool{}
	isVendors := func(c change) bool { return vendor.Made(c.name, c.version) }
	wasDisplaced := func(c change) bool { return vendor.Displaced[c.name] && !isVendors(c) }
	for _, t := range history {
		blamed := slices.ContainsFunc(t.arrived, isVendors) || slices.ContainsFunc(t.removed, wasDisplaced)
		for _, c := range t.removed {
			switch {
			case isVendors(c):
			case blamed:
				lost[c.name] = loss{t.date, automatic[c.name]}
			default:
				delete(lost, c.name)
			}
		}
		for _, c := range t.arrived {
			switch {
			case !isVendors(c):
				delete(lost, c.name)
				if c.previous == "" {
					automatic[c.name] = c.automatic
				}
			case c.previous != "" && !vendor.Made(c.name, c.previous):
				lost[c.name] = loss{t.date, automatic[c.name]}
			}
		}
	}
	return lost
}
