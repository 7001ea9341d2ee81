package trial

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/finding"
)

func TestVerdicts(t *testing.T) {
	ran := func(status int, output string) outcome { return outcome{true, status, output} }
	const python = "Traceback (most recent call last):\n  File \"%s\", line 3\nModuleNotFoundError: No module named '%s'\n"
	judge := commandJudge{external: []string{"libcuda.so.*"}, moved: map[string]bool{"/usr/share/tool/table": true}}
	for name, c := range map[string]struct {
		ours, vendor outcome
		want         finding.Status
	}{
		"both reject the option":     {ran(1, "unknown option"), ran(1, "unknown option"), finding.OK},
		"both run for ever":          {ran(124, ""), ran(124, ""), finding.OK},
		"only ours runs for ever":    {ran(124, ""), ran(1, ""), finding.Fail},
		"for ever, uncompared":       {ran(124, ""), outcome{}, finding.Info},
		"only ours crashes":          {ran(139, ""), ran(1, ""), finding.Fail},
		"only the vendor's crashes":  {ran(0, ""), ran(139, ""), finding.OK},
		"a moved file lacks in both": {ran(1, "/etc/mofed/a/b.conf: No such file"), ran(1, "/etc/a/b.conf: No such file"), finding.OK},
		"the same, at another line":  {ran(0, "/opt/mofed/bin/a: 7: lspci: not found"), ran(0, "/usr/bin/a: 5: lspci: not found"), finding.Warn},
		"one more is missing":        {ran(0, "a: 1: lspci: not found\na: 2: ibstat: not found"), ran(0, "a: 1: lspci: not found"), finding.Fail},
		"another number is missing":  {ran(0, "a: 1: tool2: not found\na: 1: tool3: not found"), ran(0, "a: 1: tool2: not found"), finding.Fail},
		"a module is lost":           {ran(1, fmt.Sprintf(python, "/opt/mofed/bin/a", "netlink")), ran(2, "usage"), finding.Fail},
		"ours stops at an earlier":   {ran(1, fmt.Sprintf(python, "/opt/mofed/bin/a", "netlink")), ran(1, fmt.Sprintf(python, "/usr/bin/a", "yaml")), finding.Warn},
		"Perl, uncompared":           {ran(2, "Can't locate IBswcountlimits.pm in @INC (you may need"), outcome{}, finding.Fail},
		"no interpreter":             {ran(127, "env: '/opt/mofed/bin/a': No such file or directory"), outcome{}, finding.Fail},
		"no adapter, uncompared":     {ran(1, "can't open /sys/class/infiniband: No such file or directory"), outcome{}, finding.OK},
		"no setting, uncompared":     {ran(1, "/etc/opensm/opensm.conf: No such file or directory"), outcome{}, finding.OK},
		"an old path, uncompared":    {ran(0, "cat: /usr/bin/../share/tool/table: No such file or directory"), outcome{}, finding.Fail},
		"no CUDA":                    {ran(127, "a: error while loading shared libraries: libcuda.so.1: cannot open shared object file"), outcome{}, finding.Info},
	} {
		if got := judge.verdict(c.ours, c.vendor); got.status != c.want {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
}

// Against a model of apt with random conflicts, gather takes a set that apt accepts, and refuses only what does not fit it.
func TestGatherTakesAllThatFits(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var names []string
		for i := range 1 + random.IntN(30) {
			names = append(names, fmt.Sprint("p", i))
		}
		var conflicts [][2]string // a package that conflicts with itself cannot be installed at all
		for range random.IntN(6) {
			conflicts = append(conflicts, [2]string{names[random.IntN(len(names))], names[random.IntN(len(names))]})
		}
		fits := func(set []string) bool {
			return !slices.ContainsFunc(conflicts, func(c [2]string) bool { return slices.Contains(set, c[0]) && slices.Contains(set, c[1]) })
		}
		taken, refusals, err := gather(func(set []string) (round, string, error) {
			if !fits(set) {
				return round{}, "no", nil
			}
			return round{ours: set}, "", nil
		}, nil, names)
		if err != nil || !fits(taken.ours) || len(taken.ours)+len(refusals) != len(names) {
			t.Fatalf("seed %d: took %v of %d and refused %v: %v", seed, taken.ours, len(names), refusals, err)
		}
		for name := range refusals {
			if fits(append(slices.Clone(taken.ours), name)) {
				t.Fatalf("seed %d: %s would fit", seed, name)
			}
		}
	}
}

// All of these read what the vendor's code may have written.
func FuzzOutput(f *testing.F) {
	f.Add("\tlibz.so.1 => /lib/libz.so.1 (0x00007f)\n\tliba.so => not found\nundefined symbol: f, version V\t(/a)\n/a: /lib/libc.so.6: version `G' not found (required by /a)", 127)
	f.Add("/a\x00f\x00644 0:0\x001\x001.0\x00\x00", 0)
	f.Fuzz(func(t *testing.T, output string, status int) {
		for _, path := range parseTrace(output).loaded {
			if !strings.HasPrefix(path, "/") {
				t.Errorf("loaded %q", path)
			}
		}
		if tr := parseTree(output, output); len(tr.differences(tr)) > 0 {
			t.Error("a tree differs from itself")
		}
		if outcomes, err := readOutcomes(bytes.NewReader([]byte(output)), 2); err == nil && len(outcomes) != 2 {
			t.Errorf("%d outcomes", len(outcomes))
		}
		same := outcome{true, status, output}
		if v := (commandJudge{}).verdict(same, same); v.status == finding.Fail {
			t.Errorf("the repack is blamed for what the untouched command does too: %s", v.story)
		}
	})
}
