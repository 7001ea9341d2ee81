package doctor

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const gpu0 = "0000:5e:00.0"

// soundNode has two like cards with the given names and buses, a spare port and a GPU.
func soundNode(t *testing.T, prefix string, bus int) *machine {
	m := newMachine(t)
	for i, place := range []string{"0000:%x:00.0", "0000:%x:00.0", "0000:%x:00.1"} {
		m.rdma(m.pci(fmt.Sprintf(place, bus+min(i, 1)), "0x15b3", "0x101b", "0x020700", "mlx5_core"), fmt.Sprint(prefix, i), "200 Gb/sec (4X HDR)")
	}
	m.down("/sys/class/infiniband/" + prefix + "2/ports/1")
	m.gpu()
	m.write("/proc/driver/nvidia/gpus/"+gpu0+"/information", "Model: \t\t NVIDIA H100 PCIe")
	m.write("/sys/module/nvidia_peermem/version", "535.309.01")
	return m
}

func TestExpectVerdicts(t *testing.T) {
	sound := soundNode(t, "mlx5_", 0x3b).examine(Options{})
	gone := all(without("/sys/class/infiniband/mlx5_0"), without("/sys/bus/pci/devices/0000:3b:00.0"))
	for _, v := range []verdict{
		{"the same", all(), want("ok expect: 4 ports and GPUs")},
		{"faster", set(portDir(1)+"/rate", ndrRate), want("ok expect")},
		{"cabled at the other port", all(func(m *machine) { m.down(portDir(1)) }, set(portDir(2)+"/state", "4: ACTIVE"), set(portDir(2)+"/rate", ndrRate)), want("ok expect")},
		{"an idle GPU", set("/sys/bus/pci/devices/"+gpu0+"/current_link_speed", "2.5 GT/s PCIe"), want("ok expect")},
		{"a card fell off", gone, want("fail expect: mlx5_0:1 at 0000:3b:00.0: missing")},
		{"a card without its port", without("/sys/class/infiniband/mlx5_0"), want("fail expect: 0000:3b:00.0|no RDMA port")},
		{"a port is down", func(m *machine) { m.down(portDir(1)) }, want("fail expect: mlx5_1:1|down")},
		{"a slower port", set(portDir(0)+"/rate", "100 Gb/sec (2X HDR)"), want("fail expect: mlx5_0:1|100 Gb/sec|200 Gb/sec")},
		{"Ethernet", set(portDir(0)+"/link_layer", "Ethernet"), want("fail expect: mlx5_0:1|LINK_TYPE")},
		{"a narrow slot", set(card0+"/current_link_width", "8"), want("fail expect: mlx5_0:1|x8")},
		{"a GPU fell off", without("/sys/bus/pci/devices/" + gpu0), want("fail expect: " + gpu0 + ": missing|H100")},
		{"the only GPU is gone", all(without("/sys/bus/pci/devices/"+gpu0), without("/proc/driver/nvidia/gpus")), want("fail expect: " + gpu0 + ": missing")},
		{"a GPU without its driver", all(without("/proc/driver/nvidia"), without("/sys/bus/pci/devices/"+gpu0+"/driver")), want("fail expect: not under NVIDIA's driver")},
		{"a narrow GPU", set("/sys/bus/pci/devices/"+gpu0+"/current_link_width", "8"), want("fail expect: " + gpu0 + "|x8")},
	} {
		t.Run(v.name, func(t *testing.T) {
			m := soundNode(t, "mlx5_", 0x3b)
			v.change(m)
			expect(t, onlyExpect(m.examine(Options{Expect: &sound})), v.wants...)
		})
	}
	expect(t, soundNode(t, "ibp", 0x17).examine(Options{Expect: &sound}), "ok expect")
}

func onlyExpect(r Report) Report {
	return Report{Checks: slices.DeleteFunc(r.Checks, func(c Check) bool { return c.ID != "expect" })}
}

// With rates alone, the wanted ports can all be served exactly if the sorted rates can.
func TestAsManyPortsArePairedAsCanBe(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	ports := func() (all devices, rates []int) {
		for _, slot := range random.Perm(6)[:random.IntN(7)] {
			rates = append(rates, 1+random.IntN(3))
			all = append(all, Fact{Kind: Adapter, Name: "a:1", Slot: fmt.Sprint(slot), State: "ACTIVE", Rate: fmt.Sprint(rates[len(rates)-1], " Gb/sec")})
		}
		slices.Sort(rates)
		return all, rates
	}
	for range 500 {
		want, wanted := ports()
		have, rates := ports()
		served := 0
		for _, rate := range rates {
			if served < len(wanted) && rate >= wanted[served] {
				served++
			}
		}
		if pairs := slices.DeleteFunc(want.pair(have), func(i int) bool { return i < 0 }); len(pairs) != served {
			t.Fatalf("%d pairs of %v and %v, want %d", len(pairs), want, have, served)
		}
	}
}

func TestReportsAsUsersSaveThem(t *testing.T) {
	m := soundNode(t, "mlx5_", 0x3b)
	data, err := json.MarshalIndent(m.examine(Options{}), "", "  ")
	m.must(err)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(string(data))
	m.must(err)
	// As 1.0.0 wrote it: its GPUs have no pcie.
	const released = `{"checks": [], "facts": [{"kind": "node", "format": "1"}, {"kind": "adapter", "name": "mlx5_0:1", "model": "ConnectX-6", "slot": "0000:3b:00.0",
		"pcie": "32 GT/s x16", "layer": "InfiniBand", "state": "ACTIVE", "rate": "200 Gb/sec (4X HDR)"},
		{"kind": "gpu", "model": "NVIDIA H100 PCIe", "driver": "nvidia 535.309.01 (proprietary)", "slot": "0000:5e:00.0", "gpudirect": "peermem"}]}`
	for _, text := range []string{"\ufeff\r\n" + strings.ReplaceAll(string(data), "\n", "\r\n"), utf16, released} {
		sound, err := ParseReport([]byte(text))
		m.must(err)
		expect(t, m.examine(Options{Expect: &sound}), "ok expect")
	}
	for text, cause := range map[string]string{
		"":                           "empty",
		"node    n17: debian 12":     "not one JSON report",
		released + released:          "not one JSON report",
		`{"nodes": 3, "groups": []}`: "no checks",
		`{"checks": []}`:             "lists no port and no GPU",
		`{"checks": [], "facts": [{"kind": "node", "format": "2"}]}`:                                       "newer mofedeb",
		`{"checks": [], "facts": [` + strings.Repeat(`{"kind": "gpu"},`, maxDevices) + `{"kind": "gpu"}]}`: "more than 1024",
	} {
		sound, err := ParseReport([]byte(text))
		if err == nil {
			_, err = Examine(t.Context(), Options{Root: m.root, Expect: &sound})
		}
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}
