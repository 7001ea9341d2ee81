package acceptance_test

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"mofedeb/internal/jobs/pipeline"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/sampletest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testexe"
	"mofedeb/internal/testkit/testroot"
)

// fleetExample returns the manual's example in a language.
func fleetExample(t *testing.T, language string) []byte {
	page, err := os.ReadFile(checkout + "/docs/fleet.md")
	repotest.Check(t, err)
	_, rest, _ := strings.Cut(string(page), "```"+language+"\n")
	example, _, found := strings.Cut(rest, "```")
	if !found {
		t.Fatalf("docs/fleet.md has no example in %s", language)
	}
	return []byte(example)
}

func TestTheManualsAnsibleTasksAndUnattendedUpgrades(t *testing.T) {
	options := sampletest.Options(t)
	options.With = []string{}
	publish := func(release string) {
		options.Bundle, options.Release = t.TempDir(), release
		for _, name := range []string{"opensm", "fabric-tool"} {
			debtest.Write(t, options.Bundle, "Package: "+name+"\nArchitecture: all\nVersion: "+release, debtest.Executable("/usr/sbin/"+name, "#!/bin/sh\necho "+release+"\n"))
		}
		_, err := pipeline.Build(t.Context(), options)
		repotest.Check(t, err)
	}
	publish("24.04-1")

	root := testroot.New(t, "bookworm", "ansible-core", "python3-apt", "rdma-core", "systemd", "unattended-upgrades")
	root.Bind(options.Out, "/srv/mofed")
	root.WriteFile("/tasks.yaml", fleetExample(t, "yaml"), 0o644)
	root.WriteFile("/play.yaml", []byte(`[{hosts: localhost, gather_subset: [min], tasks: [import_tasks: /tasks.yaml],
  vars: {mofed_repo: /srv/mofed, mofed_url: "file:/srv/mofed", mofed_packages: [mofed-fabric-tool], mofed_subnet_manager: true}}]`), 0o644)
	// Without Debian's lists, apt starts in a tenth of the time.
	root.Run(`: >/etc/apt/sources.list; rm /var/lib/apt/lists/*_*`)
	const play = "ansible-playbook /play.yaml </dev/null 2>&1 | cat"
	testenv.Contains(t, root.Run(play), "changed=4", "failed=0")
	testenv.Contains(t, root.Run(play), "changed=0", "failed=0")
	testenv.Contains(t, root.Run("cat /etc/apt/sources.list.d/mofedeb.sources"), "Architectures: "+runtime.GOARCH+"\n")
	testenv.Contains(t, root.Run("systemctl is-enabled mofed-opensm; fabric-tool"), "enabled\n24.04-1\n")

	publish("24.10-1")
	const upgrade = "apt-get -qq update; unattended-upgrade >/dev/null 2>&1; fabric-tool"
	testenv.Contains(t, root.Run(upgrade), "24.04-1\n")
	root.WriteFile("/etc/apt/apt.conf.d/52mofedeb", fleetExample(t, "conf"), 0o644)
	testenv.Contains(t, root.Run(upgrade), "24.10-1\n")
}

func TestTheManualsHealthCheckDrainsANodeThatLostAGPU(t *testing.T) {
	script, dir := string(fleetExample(t, "sh")), t.TempDir()
	testenv.Shellcheck(t, script)
	run := func(command string) string {
		t.Helper()
		node := `mofedeb() { "$0" "$@" --root .; }; scontrol() { echo "$*"; }; SLURMD_NODENAME=n17` + "\n"
		cmd := exec.Command("sh", "-c", node+command+"\n"+strings.ReplaceAll(script, "/etc/slurm/", ""), testexe.Path(t))
		cmd.Dir = dir
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return string(output)
	}
	const gpu = "sys/bus/pci/devices/0000:5e:00.0"
	testenv.Contains(t, run("mkdir -p "+gpu+"; (cd "+gpu+"; echo 0x10de >vendor; echo 0x2330 >device; echo 0x030200 >class)"), "State=DRAIN", "no such file")
	if output := run("mofedeb doctor --json >sound.json"); output != "" {
		t.Errorf("a sound node: %s", output)
	}
	testenv.Contains(t, run("rm -r "+gpu), "NodeName=n17 State=DRAIN", "0000:5e:00.0: missing")
}
