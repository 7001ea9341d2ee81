package bandwidth

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/finding"
	"mofedeb/internal/node/bandwidth/agent"
	"mofedeb/internal/testkit/testenv"
)

var faults = []func(*plug){
	(*plug).slow,
	func(p *plug) { p.out = 0.3 },
	func(p *plug) { p.in = 0.3 },
	func(p *plug) { p.life = 0 },
	func(p *plug) { p.latency = 60 },
	func(p *plug) { p.slow(); p.cable = true },
}

// Whenever two hosts of a rail are sound, the verdict is exactly the faulty ports.
func TestRandomFabricsNameTheFaultyPortsAndNoOthers(t *testing.T) {
	for seed := range uint64(500) {
		hosts, rails, quick := 3+int(seed%13), 1+int(seed%3), seed%5 == 0
		rate := []float64{400, 100, 0, 200}[seed%4]
		f := newFabric(t, seed, hosts, rails, rate)
		most := (hosts - 1) / 2
		if quick && rate == 0 { // siblings show nothing if the one round has no sound pair
			most = min(most, max(0, hosts/2-1))
		}
		var want []string
		for _, host := range f.random.Perm(hosts)[:f.random.IntN(most+1)] {
			fault, whole := faults[f.random.IntN(len(faults))], f.random.IntN(3) == 0
			for rail, chosen := 0, f.random.IntN(rails); rail < rails; rail++ {
				if p := f.plug(host, rail); whole || rail == chosen {
					fault(p)
					want = append(want, p.String())
				}
			}
		}
		slices.Sort(want)
		report := f.test(quick)
		if got := blamed(t, report); !slices.Equal(got, want) {
			t.Fatalf("seed %d, quick %v: got %v, want %v\n%s%s", seed, quick, got, want, report.Text(true), history(report))
		}
	}
}

func history(r Report) string {
	var out strings.Builder
	for _, p := range r.Pairs[:min(len(r.Pairs), 80)] {
		fmt.Fprintln(&out, p.Round, p.wave, p, p.Result)
	}
	return out.String()
}

// However late a link dies or a host goes, no other is blamed.
func TestFaultsThatBeginDuringTheTest(t *testing.T) {
	for hosts := 3; hosts <= 7; hosts++ {
		for victim := range hosts {
			for life := range 6 {
				link, host := newFabric(t, 1, hosts, 1, 200), newFabric(t, 1, hosts, 2, 200)
				link.plug(victim, 0).life, host.nodes[victim].calls = life, 3*life
				for f, want := range map[*fabric]string{link: link.plug(victim, 0).String(), host: host.nodes[victim].name} {
					if report := f.test(false); !slices.Equal(blamed(t, report), []string{want}) {
						t.Fatalf("%d hosts, life %d: want %s\n%s%s", hosts, life, want, report.Text(true), history(report))
					}
				}
			}
		}
	}
}

func TestAThousandHostsTakeNoLongerThanTen(t *testing.T) {
	test := func(hosts int, quick bool) Report {
		f := newFabric(t, 7, hosts, 4, 400)
		f.plug(3, 1).slow()
		f.plug(hosts-1, 2).in = 0.5
		f.nodes[5].calls = 0
		report := f.test(quick)
		if got, want := blamed(t, report), []string{f.plug(3, 1).String(), "n0005", f.plug(hosts-1, 2).String()}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		return report
	}
	for _, quick := range []bool{false, true} {
		small, large := test(10, quick), test(1000, quick)
		if waves(large) > waves(small) || len(large.Pairs) > 4*1000/2*fullRounds+20 {
			t.Errorf("%d pairs in %d waves, against %d waves for ten hosts", len(large.Pairs), waves(large), waves(small))
		}
		t.Log("\n" + large.Text(false))
	}
}

// Each wave with a port that hangs costs a time limit.
func TestAHostThatHangsCostsFewWaves(t *testing.T) {
	for hosts := 2; hosts < 10; hosts++ {
		for _, quick := range []bool{false, true} {
			f := newFabric(t, 1, hosts, 8, 200)
			for _, p := range f.nodes[1].plugs {
				p.life = 0
			}
			report, costly := f.test(quick), map[int]bool{}
			for _, pair := range report.Pairs {
				if pair.broken() {
					costly[pair.wave] = true
				}
			}
			if got := blamed(t, report); len(costly) > 4 || len(got) != 8 || got[0] != "n0001 mlx5_0:1" {
				t.Errorf("%d hosts, quick %v: %v after %d waves", hosts, quick, got, len(costly))
			}
		}
	}
}

func TestSituations(t *testing.T) {
	leaves := func(size int) func(*fabric) {
		return func(f *fabric) {
			f.path = func(a, b *plug) float64 {
				return map[bool]float64{true: 1, false: 0.4}[a.node.number/size == b.node.number/size]
			}
		}
	}
	note := agent.Note{About: "mlx5_0:1", Check: finding.New(finding.Warn, "mlx5_0:1: the link trained on one lane.").WithRemedy("Reseat it.")}
	for _, c := range []struct {
		name         string
		hosts, rails int
		rate         float64
		change       func(*fabric)
		blamed, says string
	}{
		{"sound", 5, 2, 200, func(*fabric) {}, "", "PASSED|10 ports of 5 hosts passed|!WARN"},
		{"just below 90%", 4, 1, 200, func(f *fabric) { f.plug(1, 0).out = 0.91 }, "n0001 mlx5_0:1", "sends only|a pass is 180, 90% of the link's 200"},
		{"slow inwards", 4, 1, 200, func(f *fabric) { f.plug(1, 0).in = 0.1 }, "n0001 mlx5_0:1", "receives only 1"},
		{"a bad cable", 4, 2, 200, func(f *fabric) { faults[5](f.plug(2, 0)); f.nodes[2].notes = []agent.Note{note} },
			"n0002 mlx5_0:1", "symbol_error +|Doctor: the link trained on one lane.|-> Reseat it."},
		{"errors at full speed", 4, 1, 200, func(f *fabric) { f.plug(2, 0).cable = true }, "", "WARN n0002 mlx5_0:1: link errors rose"},
		{"slow throughout", 1000, 2, 200, func(f *fabric) { f.each((*plug).slow) }, "fabric", "fails throughout on mlx5_0:1, mlx5_1:1"},
		{"one rail slow", 5, 2, 200, func(f *fabric) {
			f.each(func(p *plug) { p.out = map[string]float64{"mlx5_0": 1, "mlx5_1": 0.5}[p.Adapter] })
		}, "fabric", "fails throughout on mlx5_1:1: no pair"},
		{"dead throughout", 6, 1, 0, func(f *fabric) { f.each(faults[3]) }, "fabric", "Completion with error"},
		{"a slow link between two switches", 64, 1, 200, leaves(32), "fabric", "the fault lies between them"},
		{"two switches of two hosts", 4, 1, 200, leaves(2), "fabric", "the fault lies between them"},
		{"one bad path", 3, 1, 200, func(f *fabric) {
			f.path = func(a, b *plug) float64 { return min(1, float64(a.node.number+b.node.number)/2) }
		}, "fabric", "failed in 1 pair"},
		{"one slow run", 6, 1, 200, func(f *fabric) {
			f.path = func(_, _ *plug) float64 { return min(1, float64(f.runs)/2) }
		}, "", "WARN 1 pair failed once"},
		{"slow under load", 8, 1, 200, func(f *fabric) {
			f.path = func(_, _ *plug) float64 { return map[bool]float64{true: 0.5, false: 1}[f.runs <= 3*4*3] }
		}, "fabric", "slow under load"},
		{"most hosts bad", 7, 1, 200, func(f *fabric) {
			for host := range 4 {
				f.plug(host, 0).slow()
			}
		}, "n0000 mlx5_0:1,n0001 mlx5_0:1,n0002 mlx5_0:1,n0003 mlx5_0:1", "4 of 7 hosts"},
		{"two hosts, a bad adapter", 2, 2, 200, func(f *fabric) { f.plug(1, 1).slow() }, "n0001 mlx5_1:1", "1 of 2 hosts: n0001."},
		{"two hosts, a bad cable", 2, 1, 200, func(f *fabric) { faults[5](f.plug(1, 0)) }, "n0001 mlx5_0:1", "symbol_error +"},
		{"two hosts, a slow path", 2, 1, 200, leaves(1), "fabric", "either may be at fault|third host"},
		{"two hosts, slow throughout", 2, 2, 200, func(f *fabric) { f.each((*plug).slow) }, "fabric", "fails throughout"},
		{"a rack with a slow uplink", 200, 1, 200, leaves(189), "fabric", "the fault lies between them"},
		{"racks with slow uplinks", 400, 1, 200, leaves(16), "fabric", "Traffic is slow"},
		{"a port that is slow with some", 4, 1, 200, func(f *fabric) {
			f.path = func(a, b *plug) float64 {
				return map[bool]float64{true: 0.3, false: 1}[a.node.number == 0 && b.node.number > 1]
			}
		}, "n0000 mlx5_0:1", "sends only"},
		{"two hosts in software, slow one way", 2, 1, 0, func(f *fabric) { f.plug(0, 0).out = 0.1 }, "n0000 mlx5_0:1", "its siblings reach"},
		{"two hosts, one down", 2, 1, 200, func(f *fabric) { f.nodes[0].calls = 0 }, "n0000", "uses no cable"},
		{"all down", 300, 1, 200, func(f *fabric) { f.each(func(p *plug) { p.node.calls = 0 }) }, "*", "n0002 and 297 more: not tested"},
		{"a rack that is down hides no slow port", 60, 1, 200, func(f *fabric) {
			f.each(func(p *plug) { p.node.calls = -(p.node.number / 30) })
			f.plug(59, 0).slow()
		}, "*", "and 27 more: not tested|n0059 mlx5_0:1: moves only|others -"},
		{"one host", 1, 4, 200, func(*fabric) {}, "", "4 ports of 1 host passed|!no cable"},
		{"one host, one port", 1, 1, 200, func(f *fabric) { f.plug(0, 0).slow() }, "n0000 mlx5_0:1", "fails even with itself"},
		{"one host, a bad adapter", 1, 2, 200, func(f *fabric) { f.plug(0, 1).slow() }, "n0000 mlx5_1:1", "moves only"},
		{"one host, a bad cable", 1, 4, 200, func(f *fabric) { faults[5](f.plug(0, 2)) }, "n0000 mlx5_2:1", "moves only"},
		{"one host on two networks", 1, 2, 200, func(f *fabric) { f.path = func(_, _ *plug) float64 { return 0 } }, "", "do not reach each other"},
		{"a slower link", 5, 1, 200, func(f *fabric) { f.plug(1, 0).Rate = 50 }, "", "WARN n0001 mlx5_0:1: its link or its PCIe slot allows 50.0"},
		{"narrow slots", 4, 1, 200, func(f *fabric) { f.each(func(p *plug) { p.PCIe = 63 }) }, "", "!WARN"},
		{"a fault that slower partners hide", 12, 1, 100, func(f *fabric) {
			for host := range 3 {
				f.plug(4*host, 0).Rate = 400
			}
			f.plug(4, 0).out = 0.5
		}, "n0004 mlx5_0:1", "90% of the link's 400"},
		{"a port that is down", 4, 2, 200, func(f *fabric) { f.plug(3, 1).Active = false }, "n0003 mlx5_1:1", "not active, although it is on 3 other hosts"},
		{"a port that one host has", 4, 2, 200, func(f *fabric) {
			f.each(func(p *plug) { p.Active = p.Adapter == "mlx5_0" || p.node.number == 0 })
		}, "", "!WARN|1 port passed only in loopback"},
		{"other names for like ports", 4, 2, 200, func(f *fabric) {
			f.plug(2, 0).Adapter, f.plug(2, 1).Adapter = "ibp9s0", "ibp10s0"
			f.path = func(a, b *plug) float64 { return map[bool]float64{true: 1}[a.Address == b.Address] }
		}, "", "8 ports of 4 hosts|!loopback|!WARN"},
		{"two ports on a card", 4, 2, 200, func(f *fabric) { f.each(func(p *plug) { p.Address = "0000:3b:00." + p.Adapter[5:] }) }, "", "!WARN"},
		{"many ports", 3, 40, 200, func(f *fabric) { f.plug(0, 39).slow() }, "n0000 mlx5_39:1", "more ports: --verbose"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFabric(t, 1, c.hosts, c.rails, c.rate)
			c.change(f)
			report := f.test(false)
			if got := strings.Join(blamed(t, report), ","); got != c.blamed && c.blamed != "*" {
				t.Errorf("blamed %q, want %q\n%s", got, c.blamed, history(report))
			}
			text := strings.Join(strings.Fields(report.Text(false)), " ")
			for part := range strings.SplitSeq(c.says, "|") {
				if absent, negated := strings.CutPrefix(part, "!"); !negated {
					testenv.Contains(t, text, part)
				} else if strings.Contains(text, absent) {
					t.Errorf("it says %q", absent)
				}
			}
			t.Log("\n" + report.Text(false))
		})
	}
}
