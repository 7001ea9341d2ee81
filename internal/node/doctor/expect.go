package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// devices are the facts of a node's ports and GPUs.
type devices []Fact

const maxDevices = 1024

func devicesOf(facts []Fact) devices {
	return slices.DeleteFunc(slices.Clone(facts), func(f Fact) bool { return f.Kind != Adapter && f.Kind != GPU })
}

func expectedDevices(sound Report) (devices, error) {
	want := devicesOf(sound.Facts)
	switch {
	case len(want) == 0:
		return nil, errors.New("the report lists no port and no GPU; save `mofedeb doctor --json` again on a sound node, outside any container")
	case len(want) > maxDevices:
		return nil, fmt.Errorf("the report lists more than %d ports and GPUs", maxDevices)
	}
	return want, nil
}

// check answers --expect. Names and slots differ between like nodes, so any device that is as good can stand for a wanted one.
func (want devices) check(_ context.Context, n *node) []Check {
	if n.sysfsErr != nil && len(n.devices)+len(n.listGPUs()) == 0 {
		return []Check{found(Fail, "None of the expected ports and GPUs can be seen: %v.", n.sysfsErr).WithRemedy("Run doctor on the node itself.")}
	}
	// The driver goes on listing a GPU that has left the bus. A sandbox shows no bus.
	onBus, _ := n.List("/sys/bus/pci/devices")
	have := slices.DeleteFunc(devicesOf(n.facts()), func(f Fact) bool {
		return f.Kind == GPU && f.Slot != "" && len(onBus) > 0 && !slices.Contains(onBus, f.Slot)
	})
	standsFor := want.pair(have)
	var lacking, spare devices
	for i, w := range want {
		if !slices.Contains(standsFor, i) {
			lacking = append(lacking, w)
		}
	}
	for j, h := range have {
		if standsFor[j] < 0 {
			spare = append(spare, h)
		}
	}
	var checks []Check
	// What is left over is most likely what became of the wanted ones. The surest pairs go first.
	for _, same := range []func(w, h Fact) bool{
		samePlace,
		func(w, h Fact) bool { return w.Slot != "" && w.Slot == h.Slot },
		func(w, h Fact) bool { return w.Model == h.Model && w.Layer == h.Layer },
	} {
		lacking = slices.DeleteFunc(lacking, func(w Fact) bool {
			j := slices.IndexFunc(spare, func(h Fact) bool { return w.Kind == h.Kind && same(w, h) })
			if j >= 0 {
				checks = append(checks, shortfall(w, spare[j]).About(spare[j].place()))
				spare = slices.Delete(spare, j, j+1)
			}
			return j >= 0
		})
	}
	for _, w := range lacking {
		checks = append(checks, found(Fail, "missing: the sound node has this %s (%s).", map[Kind]string{Adapter: "port", GPU: "GPU"}[w.Kind], w.Model).
			WithRemedy("If `lspci` does not list its card, power the node off and on, then reseat or replace the card.").About(w.place()))
	}
	if len(checks) == 0 {
		return []Check{found(OK, "Each of the sound node's %d ports and GPUs is here, and as fast.", len(want))}
	}
	return checks
}

// pair returns, for each device of have, the index of the wanted one that it stands for, or -1. It finds as many pairs as there can be.
func (want devices) pair(have devices) []int {
	standsFor, serves := slices.Repeat([]int{-1}, len(have)), make([][]int, len(want))
	for i, w := range want {
		for j, h := range have {
			if w.Kind != h.Kind || shortfall(w, h).Status != OK {
				continue
			}
			serves[i] = append(serves[i], j)
			if samePlace(w, h) && standsFor[j] < 0 && !slices.Contains(standsFor, i) {
				standsFor[j] = i
			}
		}
	}
	// A device is taken from another wanted one only if that finds a third.
	var assign func(i int, tried []bool) bool
	assign = func(i int, tried []bool) bool {
		for _, j := range serves[i] {
			if !tried[j] {
				if tried[j] = true; standsFor[j] < 0 || assign(standsFor[j], tried) {
					standsFor[j] = i
					return true
				}
			}
		}
		return false
	}
	for i := range want {
		if !slices.Contains(standsFor, i) {
			assign(i, make([]bool, len(have)))
		}
	}
	return standsFor
}

func samePlace(a, b Fact) bool {
	_, portA, _ := strings.Cut(a.Name, ":")
	_, portB, _ := strings.Cut(b.Name, ":")
	return a.Slot == b.Slot && portA == portB
}

func (f Fact) place() string {
	if f.Name != "" && f.Slot != "" {
		return f.Name + " at " + f.Slot
	}
	return cmp.Or(f.Name, f.Slot, f.Model)
}

// bus returns the bandwidth of "16 GT/s x8", the lanes of "x8", or 0.
func (f Fact) bus() float64 {
	speed, width, _ := strings.Cut(f.PCIe, "x")
	return cmp.Or(leadingNumber(speed), 1) * leadingNumber(width)
}

// shortfall says how a device falls short of the wanted one. Of a port that is down on the sound node, only the card is wanted.
func shortfall(want, have Fact) Check {
	short := func(is, was, remedy string) Check {
		return Check{Status: Fail, Finding: is + ", where the sound node's " + was + ".", Remedy: remedy}
	}
	active := func(f Fact) bool { return strings.HasPrefix(f.State, "ACTIVE") }
	switch {
	case want.Kind == GPU && strings.HasPrefix(want.Driver, "nvidia ") && !strings.HasPrefix(have.Driver, "nvidia "):
		return short("this GPU is not under NVIDIA's driver", "is", "`dmesg | grep NVRM` says why.")
	case want.Kind == GPU && want.Slot != "" && (have.Slot == "" || want.Model != have.Model && !strings.HasPrefix(want.Model, "NVIDIA device ")):
		return short("this GPU shows as "+have.Model, "is "+want.Model, "See whether `nvidia-smi` lists it. A node of another kind needs a report of its own.")
	case want.Kind == Adapter && !active(want):
		return Check{Status: OK}
	case want.Kind == Adapter && have.Name == "":
		return short("this card has no RDMA port", "has "+want.Name, "See the adapter finding.")
	case want.Layer != have.Layer:
		return short("this port is "+have.Layer, "is "+want.Layer, "Set its LINK_TYPE with mstconfig, and reboot.")
	case active(want) && !active(have):
		return short("this port is "+cmp.Or(strings.ToLower(have.State), "unreadable"), "is active", checkCable)
	case have.Rate != "" && leadingNumber(have.Rate) < leadingNumber(want.Rate):
		return short("this port runs at "+have.Rate, "has "+want.Rate, "Reseat or replace the cable, and check the switch port's speed and width.")
	case have.bus() > 0 && have.bus() < want.bus():
		return short("its PCIe link is "+have.PCIe, "is "+want.PCIe, "Reseat the card, or move it to a slot like the sound node's.")
	}
	return Check{Status: OK}
}
