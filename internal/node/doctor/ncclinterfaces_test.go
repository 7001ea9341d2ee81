package doctor

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"mofedeb/internal/node/doctor/nccl"
)

func TestASettingThatStartsAJobOnAPrivateInterface(t *testing.T) {
	random := rand.New(rand.NewPCG(26, 5))
	m := newMachine(t)
	m.rdma(m.pci("0000:90:00.0", "0x15b3", "0x101b", "0x020700", "mlx5_core"), "mlx5_0", ndrRate)
	n, err := newNode(m.root, nil)
	m.must(err)
	judge := func(value string) []Check {
		return judgeInterfaces(n, nccl.Settings{"NCCL_SOCKET_IFNAME": {Name: "NCCL_SOCKET_IFNAME", Value: value}})
	}
	names := []string{"lo", "eth0", "ib0", "docker0", "virbr0"}
	for range 200 {
		random.Shuffle(len(names)-1, func(i, j int) { names[i+1], names[j+1] = names[j+1], names[i+1] })
		var listed []string
		for i, name := range names {
			m.write("/sys/class/net/"+name+"/type", "1")
			m.write("/sys/class/net/"+name+"/ifindex", strconv.Itoa(i+1))
			if random.IntN(2) == 0 {
				listed = slices.Insert(listed, 0, name)
			}
		}
		mode := []string{"", "=", "^", "^="}[random.IntN(4)]
		excludes := strings.HasPrefix(mode, "^")
		used := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(listed, name) == excludes })
		if len(listed) == 0 || len(used) == 0 {
			continue
		}
		reachable := func(name string) bool { return name == "eth0" || name == "ib0" }
		value := mode + strings.Join(listed, ",")
		checks := judge(value)
		switch {
		case reachable(used[0]) != (len(checks) == 0):
			t.Fatalf("%s on %v: %v", value, names, checks)
		case len(checks) == 0:
		case (checks[0].Status == Warn) != (excludes || slices.ContainsFunc(used, reachable)) || !strings.Contains(checks[0].Finding, "admits "+used[0]):
			t.Fatalf("%s on %v: %v", value, names, checks)
		case excludes && slices.ContainsFunc(used, reachable):
			if advised := regexp.MustCompile(`IFNAME=(\S+)\.$`).FindStringSubmatch(checks[0].Remedy); advised == nil || len(judge(advised[1])) > 0 {
				t.Fatalf("the remedy does not cure %s on %v: %v", value, names, checks)
			}
		}
	}
}
