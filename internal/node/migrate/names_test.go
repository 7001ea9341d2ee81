package migrate

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestKeepAdapterNames(t *testing.T) {
	const packaged, byGUID = "/lib/udev/rules.d/" + namingRuleName, `ACTION=="add", PROGRAM="rdma_rename %k NAME_GUID"` + "\n"
	for name, test := range map[string]struct {
		files    map[string]string
		adapters string
		want     string
	}{
		"no rdma-core":               {adapters: "mlx5_0 mlx5_1", want: namingRuleHeader},
		"nor a loaded driver":        {want: namingRuleHeader},
		"a rule that is all comment": {files: map[string]string{packaged: "# " + debiansRule}, want: namingRuleHeader},
		"another rule":               {files: map[string]string{"/usr" + packaged: "# GUIDs\r\n" + byGUID}, adapters: "ibx525400c0fe123455", want: namingRuleHeader + byGUID},
		"Debian's names":             {files: map[string]string{packaged: debiansRule}, adapters: "ibp59s0 rocep4s0f1 rxe0"},
		"Debian's rule, no driver":   {files: map[string]string{packaged: "# Modes\n" + debiansRule}},
		"Debian's rule since boot":   {files: map[string]string{packaged: debiansRule}, adapters: "mlx5_0 iwcm0", want: namingRuleHeader},
		"purged since boot":          {adapters: "ibP2p1s0"},
		"the site's rule":            {files: map[string]string{NamingRule: byGUID}, adapters: "mlx5_0", want: byGUID},
	} {
		root := t.TempDir()
		files := map[string]string{}
		for _, adapter := range strings.Fields(test.adapters) {
			files["/sys/class/infiniband/"+adapter+"/node_type"] = "1: CA\n"
		}
		for _, each := range []map[string]string{files, test.files} {
			for file, text := range each {
				if err := save(filepath.Join(root, file), []byte(text), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		}
		for run := range 2 {
			wrote, err := KeepAdapterNames(root)
			got, _ := os.ReadFile(filepath.Join(root, NamingRule))
			if err != nil || string(got) != test.want || wrote != (run == 0 && strings.HasPrefix(test.want, namingRuleHeader)) {
				t.Errorf("%s, run %d: %v, %v, and the rule is %q", name, run, wrote, err, got)
			}
		}
	}
}
