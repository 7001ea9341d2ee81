package repack

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"mofedeb/internal/testkit/testenv"
)

// Python itself says that a script with its prologue still compiles, and keeps its docstring.
func TestPythonAcceptsTheProloguesPlace(t *testing.T) {
	testenv.Need(t, "python3")
	random, dir := rand.New(rand.NewPCG(7, 8)), t.TempDir()
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	gap := func() string { return pick("", "\n", "# \"\"\" from __future__ (\n", "  \n\t# note\n") }
	for i := range 300 {
		script := "#!/usr/bin/python3\n" + gap() +
			pick("", "'doc'\n", "r\"\"\"doc\n\\\"\"\" '''\nimport os\n\"\"\"  # note\n", "u'''doc \\\n''\n'''\n", "\"doc \\\" #\"\n") + gap() +
			pick("", "from __future__ import division  # (\n", "from __future__ import (  # )\n    division,\n)\n", "from __future__ import \\\n    division\n") + gap() +
			pick("", "from __future__ import print_function\n") + pick("try:\n    pass\nfinally:\n    pass\n", "@staticmethod\ndef f(): pass\n", "'%s' % 1\n", "'''a'''.strip()\nx = '''\n'''\n")
		script = strings.ReplaceAll(script, "\n", pick("\n", "\r\n"))
		lines := strings.Split(script, "\n")
		edited := editedText(lines, FilePlan{Prologue: Insertion{pythonStart(lines) + 1, "prologue = 1\n"}})
		for suffix, text := range map[string]string{".old": script, ".new": edited} {
			if err := os.WriteFile(filepath.Join(dir, strconv.Itoa(i)+suffix), []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	if wrong := testenv.Run(t, "python3", "-c", `
import ast, glob, sys
for name in glob.glob(sys.argv[1] + "/*.old"):
    old, new = open(name).read(), open(name[:-3] + "new").read()
    compile(new, new, "exec")
    body = [s for s in ast.parse(new).body[1 if ast.get_docstring(ast.parse(old)) else 0:] if not isinstance(s, ast.ImportFrom)]
    if ast.get_docstring(ast.parse(old)) != ast.get_docstring(ast.parse(new)) or ast.unparse(body[0]) != "prologue = 1":
        print(new)`, dir); wrong != "" {
		t.Errorf("misplaced in:\n%.1000s", wrong)
	}
}

func FuzzPythonStart(f *testing.F) {
	f.Add("#!/usr/bin/python3\n'''doc'''\nfrom __future__ import (a,\nb)\nx\n")
	f.Fuzz(func(t *testing.T, script string) {
		lines := strings.Split(script, "\n")
		if at := pythonStart(lines); at >= len(lines) || at >= 0 && strings.HasPrefix(lines[at], "from __future__") {
			t.Errorf("line %d", at)
		}
	})
}

func TestAScriptsOwnPathKeepsTheVendorsCommands(t *testing.T) {
	for line, want := range map[string]string{
		"PATH=/bin:/sbin":                    "PATH=/p/bin:/p/sbin:/bin:/sbin",
		`export PATH="/opt/x/sbin:/usr/bin"`: `export PATH="/opt/x/sbin:/p/bin:/p/sbin:/usr/bin"`,
		`$ENV{'PATH'} = '/usr/sbin';`:        `$ENV{'PATH'} = '/p/bin:/p/sbin:/usr/sbin';`,
		`os.environ["PATH"] = "/sbin:" + x`:  `os.environ["PATH"] = "/p/bin:/p/sbin:/sbin:" + x`,
		"Environment=PATH=/usr/bin":          "Environment=PATH=/p/bin:/p/sbin:/usr/bin",
		"PATH=$PATH:/sbin":                   "PATH=$PATH:/sbin",
		"IBPATH=/usr/sbin":                   "IBPATH=/usr/sbin",
		"PATH=/usr/bin/tool":                 "PATH=/usr/bin/tool",
	} {
		if got := withCommandPath(line, "/p/bin:/p/sbin"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
