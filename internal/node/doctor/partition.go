package doctor

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mofedeb/internal/node/doctor/nccl"
)

// A pkey is an entry of a port's partition table. Two limited members of a partition cannot reach each other.
type pkey uint64

func (k pkey) partition() pkey { return k & 0x7fff }
func (k pkey) full() bool      { return k&0x8000 != 0 && k.partition() != 0 }

// pkeys is empty unless a subnet manager has filled the port's table.
func (n *node) pkeys(p port) []pkey {
	var table []pkey
	for p.infiniBand() {
		key, err := readHex(n.Tree, fmt.Sprint(p.dir, "/pkeys/", len(table)))
		if err != nil {
			break
		}
		table = append(table, pkey(key))
	}
	return table
}

// findPartition returns the index of a partition's entry, as a full member if there is one, or -1.
func findPartition(table []pkey, key pkey) int {
	if i := slices.Index(table, key|0x8000); i >= 0 {
		return i
	}
	return slices.Index(table, key.partition())
}

// judgePartition follows NCCL's choice of a partition, and a key that UCX is given. Left alone, UCX picks a full membership.
func judgePartition(n *node, settings nccl.Settings) []Check {
	var checks []Check
	for _, p := range n.ncclPorts() {
		table := n.pkeys(p)
		if len(table) == 0 {
			continue
		}
		judge := func(choice string, index int, advice func(full int) string) {
			if check, wrong := judgeMembership(table, choice, index, advice); wrong {
				checks = append(checks, check.About(p.String()))
			}
		}
		byKey := func(setting nccl.Setting) bool {
			key, err := strconv.ParseUint(strings.TrimSpace(setting.Value), 0, 16)
			if err == nil {
				judge(setting.String()+" names", findPartition(table, pkey(key)), func(full int) string { return fmt.Sprintf("Set %s=%#x.", setting.Name, table[full].partition()) })
			}
			return err == nil
		}
		byIndex := func(full int) string {
			return fmt.Sprintf("Set NCCL_IB_PKEY=%d, for the partition %#x. It takes the index, not the key.", full, table[full])
		}
		byKey(n.ucxSetting("UCX_IB_PKEY"))
		switch index, isSet := settings.Number("NCCL_IB_PKEY"); {
		case byKey(settings["NCCL_IB_PKEY_VALUE"]):
		case isSet:
			judge(settings["NCCL_IB_PKEY"].String()+" names", int(index), byIndex)
		case n.hasGPU():
			judge("NCCL takes index 0, which is", 0, byIndex)
		case !slices.ContainsFunc(table, pkey.full):
			judge("programs have only", 0, byIndex)
		}
	}
	return checks
}

func judgeMembership(table []pkey, choice string, index int, advice func(full int) string) (check Check, wrong bool) {
	switch {
	case index < 0 || index >= len(table) || table[index].partition() == 0:
		check = found(Fail, "%s an entry that is empty or absent in the port's partition table.", choice)
	case !table[index].full():
		check = found(Warn, "%s a limited membership of a partition (%#04x), and two limited members cannot reach each other.", choice, table[index])
	default:
		return check, false
	}
	if full := slices.IndexFunc(table, pkey.full); full >= 0 {
		return check.WithRemedy("%s", advice(full)), true
	}
	return check.WithRemedy("The port is a full member of no partition. Make it one in the subnet manager's partitions.conf, with `=full`."), true
}
