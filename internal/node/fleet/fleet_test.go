package fleet

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/node/doctor"
	"mofedeb/internal/testkit/testenv"
)

func name(i int) string { return fmt.Sprintf("n%04d", i) }

// report is that of a sound node with eight rails, whose device names and addresses are its own.
func report(i int) doctor.Report {
	r := doctor.Report{Facts: []doctor.Fact{
		{Kind: doctor.Node, Format: doctor.Format, Name: name(i), System: "debian 13", Kernel: "6.12.9"},
		{Kind: doctor.Stack, Driver: "MOFED 25.10-1.7.1"},
	}}
	for rail := range 8 {
		device := fmt.Sprintf("ibp%ds0:1", i%7+rail)
		r.Facts = append(r.Facts,
			doctor.Fact{Kind: doctor.Adapter, Name: device, Model: "ConnectX-7", Firmware: "28.41.1000", Layer: "InfiniBand", Rate: "400 Gb/sec (4X NDR)"},
			doctor.Fact{Kind: doctor.GPU, Model: "NVIDIA H100", Driver: "nvidia 580.95.05 (open)"})
		for _, id := range []string{"adapter", "link", "subnet-manager", "devices", "pcie"} {
			r.Checks = append(r.Checks, doctor.Check{ID: id, Status: doctor.OK, Finding: fmt.Sprintf("%s: managed by LID %d.", device, i)})
		}
		r.Checks = append(r.Checks, doctor.Check{ID: "ndr", Status: doctor.Unknown, Finding: device + ": the manager cannot be seen."})
	}
	return r
}

func save(t testing.TB, count int, change func(int, *doctor.Report)) []string {
	dir := t.TempDir()
	var files []string
	for i := range count {
		r := report(i)
		change(i, &r)
		data, err := json.MarshalIndent(r, "", "  ")
		files = append(files, dir+"/"+name(i)+".json")
		if err != nil || os.WriteFile(files[i], data, 0o644) != nil {
			t.Fatal("cannot write ", files[i])
		}
	}
	return files
}

func compare(t testing.TB, files []string) *Comparison {
	t.Helper()
	c, err := Compare(files)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

var faults = []struct {
	trait  string
	change func(*doctor.Report)
}{
	{"kernel", func(r *doctor.Report) { r.Facts[0].Kernel = "6.12.8" }},
	{"RDMA driver", func(r *doctor.Report) { r.Facts[1].Driver = "the kernel's own driver" }},
	{"firmware", func(r *doctor.Report) { r.Facts[2].Firmware = "28.39.1002" }},
	{"active ports and rate", func(r *doctor.Report) { r.Facts[2].Rate = "200 Gb/sec (2X NDR)" }},
	{"GPUs", func(r *doctor.Report) { r.Facts = r.Facts[:len(r.Facts)-1] }},
	{findingTrait, func(r *doctor.Report) { r.Checks[1].Status = doctor.Warn }},
}

func TestEachOddNodeIsNamedAndNoOther(t *testing.T) {
	if c := compare(t, save(t, 20, func(int, *doctor.Report) {})); !c.Sound() || len(c.Groups) != 1 || len(c.Groups[0].Nodes) != 20 {
		t.Errorf("a uniform fleet:\n%s", c.Text(true))
	}
	random := rand.New(rand.NewPCG(16, 7))
	for range 3 {
		odd := random.Perm(40)[:len(faults)]
		files := save(t, 40, func(i int, r *doctor.Report) {
			if at := slices.Index(odd, i); at >= 0 {
				faults[at].change(r)
			}
		})
		random.Shuffle(len(files), func(i, j int) { files[i], files[j] = files[j], files[i] })
		c := compare(t, files)
		got, want := map[string][]string{}, map[string][]string{}
		for _, d := range c.Differences {
			got[d.Trait] = append(got[d.Trait], d.Nodes...)
		}
		for at, i := range odd {
			want[faults[at].trait] = []string{name(i)}
			testenv.Contains(t, c.Text(false), name(i))
		}
		if c.Sound() || !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestMakesAreComparedApart(t *testing.T) {
	c := compare(t, save(t, 12, func(i int, r *doctor.Report) {
		if i >= 8 { // storage nodes
			r.Facts = r.Facts[:3]
		} else if i == 0 { // no adapter is left
			r.Facts = slices.DeleteFunc(r.Facts, func(f doctor.Fact) bool { return f.Kind == doctor.Adapter })
		}
	}))
	if len(c.Groups) != 2 || len(c.Groups[0].Nodes) != 7 || len(c.Groups[1].Nodes) != 4 {
		t.Error(c.Text(true))
	}
	testenv.Contains(t, c.Text(false), "n0000: ports 0, not 8 x ConnectX-7")
}

func TestAFleetInDisorderFitsOneScreen(t *testing.T) {
	c := compare(t, save(t, 60, func(i int, r *doctor.Report) { r.Facts[0].Kernel = fmt.Sprint("6.12.\x1b[2J", i) }))
	if text := c.Text(false); strings.Count(text, "\n") > screenLines || !strings.Contains(text, "more differences") || strings.Contains(text, "\x1b") {
		t.Error(text)
	}
	testenv.Contains(t, c.Text(true), name(0), name(58))
}

func TestFilesAsPeopleHaveThem(t *testing.T) {
	files := save(t, 8, func(int, *doctor.Report) {})
	data, _ := os.ReadFile(files[0])
	for i, text := range []string{
		"\ufeff" + strings.ReplaceAll(string(data), "\n", "\r\n"),
		`{"checks": [{"id": "ndr", "status": "unknown", "finding": "mlx5_0:1: the manager cannot be seen.", "remedy": ""}]}`, // the first release's
		"", "ssh: no route to host", `{"checks": [], "facts": [{"kind": "node", "format": "2"}]}`,
	} {
		if err := os.WriteFile(files[i], []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	c := compare(t, files)
	if c.Sound() || len(c.Differences) > 0 || len(c.Unreadable) != 3 {
		t.Error(c.Text(true))
	}
	testenv.Contains(t, strings.Join(strings.Fields(c.Text(true)), " "), "it is empty", "not one JSON report", "newer mofedeb")
	if _, err := Compare(files[2:4]); err == nil || !strings.Contains(err.Error(), "doctor --json") {
		t.Errorf("without any report: %v", err)
	}
}

func FuzzReport(f *testing.F) {
	seed, _ := json.Marshal(report(0))
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		if r, err := doctor.ParseReport(data); err == nil {
			c := &Comparison{Nodes: 2}
			if c.compare([]*node{summarize(r), summarize(r)}); len(c.Differences) > 0 {
				t.Errorf("a node differs from itself:\n%s", c.Text(true))
			}
		}
	})
}
