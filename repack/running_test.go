package repack

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/elftest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
)

func executable(name, content string) deb.File { return debtest.Executable(name, withTriplet(content)) }

// opener compiles a C program that prints what dlopen makes of its argument.
func (t *fixture) opener(name string) deb.File {
	dir := t.TempDir()
	t.must(os.WriteFile(dir+"/a.c", []byte(`#include <dlfcn.h>
		#include <stdio.h>
		int main(int count, char **words) { puts(dlopen(words[1], RTLD_NOW) ? "opened" : dlerror()); }`), 0o644))
	testenv.Run(t, "gcc", "-o", dir+"/a", dir+"/a.c")
	data, err := os.ReadFile(dir + "/a")
	t.must(err)
	return deb.File{Path: name, Mode: 0o755, Data: data}
}

// vendorsHabits packages the ways in which the vendor's programs find each other. The miniature
// Debian has the command foo and the directories /usr/share/foo and /usr/lib/T/foo too.
func (t *fixture) vendorsHabits() {
	library := func(dir, soname string) deb.File { return t.elf(dir+"/"+soname, elftest.Library{Soname: soname}) }
	t.vendor("core", executable("/usr/sbin/foo", "#!/bin/sh\necho vendor\n"),
		debtest.Text("/usr/share/foo/table", "vendor\n"), debtest.Text("/usr/lib/T/foo/table", "vendor\n"), debtest.Text("/usr/share/novel/table", "vendor\n"),
		debtest.Text("/usr/share/novel/functions", "helper() { [ -x /sbin/foo ] && /sbin/foo; }\n"),
		debtest.Text("/usr/lib/python3/dist-packages/verbs/__init__.py", "name = 'vendor'\n"), debtest.Text("/usr/lib/python3/dist-packages/shared.py", "name = 'vendor'\n"),
		debtest.Text("/usr/share/perl5/Verbs.pm", "package Verbs; our $name = 'vendor'; sub ask { `foo` } 1;\n"), debtest.Text("/usr/share/perl5/Shared.pm", "$Shared::name = 'vendor';\n"),
		library("/usr/lib/T", "libbase.so.1"),
		debtest.Text("/usr/lib/sysusers.d/novel.conf", "u novel - - /var/lib/novel\n"), debtest.Text("/usr/lib/tmpfiles.d/novel.conf", "d /var/lib/novel 0750 novel novel\n"))
	t.vendor("sdk", library("/opt/mellanox/sdk/lib/T", "libsdk.so.1"), debtest.Text("/etc/ld.so.conf.d/sdk.conf", withTriplet("/opt/mellanox/sdk/lib/T\n")),
		t.opener("/opt/mellanox/sdk/tools/sdk-open"), executable("/opt/mellanox/sdk/sbin/foo", "#!/bin/sh\necho sdk\n"),
		executable("/opt/mellanox/sdk/scripts/sdk-setup", "#!/bin/sh\necho setup\n"), debtest.Text("/etc/profile.d/sdk.sh", "export PATH=${PATH}:/opt/mellanox/sdk/scripts\n"),
		library("/opt/mellanox/sharp/lib", "libsharp.so.1"), debtest.Text("/opt/mellanox/sharp/lib/pkgconfig/sharp.pc", "Name: sharp\n"))
	t.vendor("absent", executable("/usr/bin/not-installed", "#!/bin/sh\n"))
	tools := []deb.File{t.opener("/usr/bin/novel-open")}
	for name, script := range scriptsThatPrintVendor {
		tools = append(tools, executable("/usr/bin/"+name, script))
	}
	t.vendor("tools\nDepends: core", append(tools,
		executable("/usr/bin/run-it", "#!/bin/sh\nnice \"$@\"\n"),
		executable("/usr/bin/py-modules", "#!/usr/bin/env python3\nimport mine, shared, verbs\nprint(mine.name, shared.name, verbs.name)\n"),
		executable("/usr/bin/pl-modules", "#!/usr/bin/perl\nuse Mine; use Shared; use Verbs;\nprint \"$Mine::name $Shared::name $Verbs::name\\n\";\n"))...)
}

var scriptsThatPrintVendor = map[string]string{
	"sh-sibling":  "#! /bin/sh -e\n# A comment.\n\nfoo\n",
	"sh-own-path": "#!/usr/bin/env bash\nPATH=/bin:/sbin:/usr/bin:/usr/sbin\nfoo\n",
	"sh-sourced":  "#!/bin/sh\n. /usr/share/novel/functions\nhelper\n",
	"sh-python":   "#!/bin/sh\npython3 -c 'import verbs; print(verbs.name)'\n",
	"sh-beside":   "#!/bin/sh\n\"$(dirname \"$0\")/../sbin/foo\"\n",
	"sh-share":    "#!/bin/sh\ncat \"$(dirname \"$0\")/../share/foo/table\"\n",
	"sh-triplet":  "#!/bin/bash\ntop=$(dirname \"${BASH_SOURCE[0]}\")/..\ncat \"$top/lib/T/foo/table\"\n",
	"sh-prefix":   "#!/bin/sh\nprefix=/usr\nexec_prefix=${prefix}\n${exec_prefix}/sbin/foo\n",
	"sh-mixed":    "#!/bin/sh\nprefix=/usr\ndata=\"$prefix/share\"\n$prefix/bin/cat \"$data\"/foo/table\n",
	"sh-default":  "#!/bin/sh\nTOOLS=${TOOLS:-/usr/sbin}\n$TOOLS/foo\n",
	"sh-unknown":  "#!/bin/sh\ntop=$(echo /usr)\ncat \"$top/share/novel/table\"\n",
	"sh-preload":  "#!/bin/sh\nLD_PRELOAD=libbase.so.1 grep -q libbase /proc/self/maps && echo vendor\n",
	"pl-sibling":  "#!/usr/bin/perl -w\nuse strict;\nuse Verbs;\nprint Verbs::ask();\n",
	"pl-taint":    "#!/usr/bin/perl -T\nuse Verbs;\nprint \"$Verbs::name\\n\";\n",
	"pl-beside":   "#!/usr/bin/perl\nmy ($dirname) = $0 =~ m,(.*)/,;\nsystem \"$dirname/../sbin/foo\";\n",
	"py-sibling": "#!/usr/bin/python3\n# -*- coding: latin-1 -*-\n'''A \"docstring\".\n\nimport sys\n'''\nfrom __future__ import (annotations,\n    division)\n" +
		"try:\n    import subprocess\nfinally:\n    assert __doc__.startswith('A')\nsubprocess.run(['foo'])\n",
	"py-isolated": "#!/usr/bin/python3 -I\nimport verbs\nprint(verbs.name)\n",
	"py-beside":   "#!/usr/bin/python3\nimport os\nprint(open(os.path.join(os.path.dirname(__file__), '..', 'share', 'foo', 'table')).read(), end='')\n",
	"py-prefix":   "#!/usr/bin/python3\nimport os, sys\nprint(open(os.path.join(sys.prefix, 'share', 'novel', 'table')).read(), end='')\n",
	"py-ctypes":   "#!/usr/bin/python3\nimport ctypes\nctypes.CDLL('libsdk.so.1')\nprint('vendor')\n",
}

// The miniature Debian's files, and a user's modules.
const surroundings = `
	mkdir -p /usr/share/foo /tmp/mine
	printf '#!/bin/sh\necho debian\n' >/usr/sbin/foo; chmod +x /usr/sbin/foo; echo debian >/usr/share/foo/table
	cd /tmp/mine; echo "name = 'mine'" | tee mine.py >shared.py; echo '$Mine::name = "mine";' >Mine.pm; echo '$Shared::name = "mine";' >Shared.pm
`

const listTree = `find /etc /opt /usr /var/lib -path /var/lib/dpkg -prune -o -print | sort`

func TestWhatRanUntouchedRunsOnANode(test *testing.T) {
	t := newFixture(test)
	t.recipes = "{match: [sdk, tools], reason: the miniature Debian has no real libc, external: [libc.so.6]}"
	t.vendorsHabits()
	t.repack()
	root := testroot.New(t, "bookworm", "bash-completion", "lmod", "python3", "systemd-standalone-sysusers", "systemd-standalone-tmpfiles")
	root.Bind(filepath.Dir(t.written[0].Path), "/srv/debs")
	before := root.Run(surroundings + listTree)
	// The dependencies are the miniature Debian's.
	root.Run("cd /srv/debs; dpkg --force-depends -i mofed-env_* mofed-core_* mofed-sdk_* mofed-tools_*")

	const (
		cron     = "env -i PATH=/usr/bin:/bin "
		optedIn  = ". /opt/mofed/env.sh; "
		withLibs = "python3 -c \"import ctypes; ctypes.CDLL('libsdk.so.1'); ctypes.CDLL('libsharp.so.1'); print('loaded')\""
		reach    = `foo; sdk-open libbase.so.1; sdk-setup; python3 -c "import verbs; print(verbs.name)"; perl -MVerbs -le "print \$Verbs::name"; echo ${PKG_CONFIG_PATH##*:}`
		reached  = "vendor opened setup vendor vendor /opt/mellanox/sharp/lib/pkgconfig"
	)
	cases := map[string]string{
		cron + "run-it foo":                                          "vendor",
		cron + "python3 /usr/bin/py-sibling":                         "vendor",
		cron + "perl /usr/bin/pl-sibling":                            "vendor",
		cron + "TOOLS=/usr/sbin sh-default":                          "debian",
		cron + "PYTHONPATH=/tmp/mine py-modules":                     "mine mine vendor",
		cron + "PERL5LIB=/tmp/mine pl-modules":                       "mine mine vendor",
		"cd /tmp/mine; py-modules 2>&1 | tail -n 1":                  "ModuleNotFoundError: No module named 'mine'",
		"env -i /usr/bin/novel-open libsdk.so.1":                     "opened",
		"env -i /opt/mellanox/sdk/tools/sdk-open libbase.so.1":       "opened",
		"stat -c '%U %a' /var/lib/novel":                             "novel 750",
		"foo; python3 -c 'import verbs' 2>/dev/null || echo not yet": "debian not yet",

		cron + "mofed-run foo":                         "vendor",
		"env -i /usr/bin/mofed-run sdk-open libc.so.6": "opened",
		cron + "mofed-run printf '%s|' 'a b' '*'":      "a b|*|",
		cron + "mofed-run --libs " + withLibs:          "loaded",
		"mofed-run false || echo $?":                   "1",
		"mofed-run not-installed 2>&1 || echo $?":      "mofed-run: the vendor's not-installed is not installed; run: apt install mofed-absent 127",
		"mofed-run 2>/dev/null || echo $?":             "2",
		`bash -c '. /usr/share/bash-completion/bash_completion; __load_completion mofed-run; COMP_WORDS=(mofed-run --libs no) COMP_CWORD=2; _mofed_run; echo "${COMPREPLY[@]}"'`: "novel-open",

		optedIn + reach: reached,
		`bash -c '. /etc/profile.d/lmod.sh; module load mofed; ` + reach + `'`:                              reached,
		`bash -c '. /etc/profile.d/lmod.sh; module load mofed-libs; "$@"; module purge; foo' - ` + withLibs: "loaded debian",
		"grep -hv '^#' /etc/security/limits.d/*":                                                            "* soft memlock unlimited * hard memlock unlimited",
	}
	for name := range scriptsThatPrintVendor {
		cases["env -i /usr/bin/"+name+"; "+cron+"/opt/mofed/bin/"+name] = "vendor vendor"
	}
	var commands []string
	for command := range cases {
		commands = append(commands, command)
	}
	const separator = "; ) 2>&1 || echo failed; echo ====\n"
	outputs := strings.Split(root.Run("("+strings.Join(commands, separator+"(")+separator), "====\n")
	for i, command := range commands {
		t.equal(command, strings.Join(strings.Fields(outputs[i]), " "), cases[command])
	}

	root.Run("test -d /opt/mofed/lib/python3/dist-packages/verbs/__pycache__; dpkg --force-depends --purge mofed-tools mofed-sdk mofed-core mofed-env")
	for name := range strings.Lines(root.Run(listTree)) {
		// The system's user stays, as in Debian, and so do the backups of the files that list it.
		if !strings.Contains("\n"+before, "\n"+name) && !strings.HasSuffix(name, "-\n") {
			t.Errorf("the purge left %s", name)
		}
	}
}
