package doctor

import "testing"

func TestPackagesOfAnotherDebianRelease(t *testing.T) {
	on := func(number, version string) func(*machine) {
		return func(m *machine) {
			m.write("/etc/os-release", "ID=debian\nVERSION_ID=\""+number+"\"")
			m.pkg("mofed-opensm", version)
			m.pkg("mofed-archive-keyring", "1")
		}
	}
	unpacked := func(m *machine) { m.pkg("mofed-env", "1+mofedeb1~deb12", "install ok unpacked") }
	testVerdicts(t, newMachine, []verdict{
		{"its own", on("13", "5.19-1+mofedeb1.1~deb13"), want("ok packages")},
		{"left behind", on("13", "5.19-1+mofedeb1.1~deb12"), want("warn packages: mofed-opensm were built for Debian 12|Suites: trixie|full-upgrade")},
		{"ahead", on("12", "5.19-1+mofedeb2~deb13"), want("warn packages: Debian 13|NAME/bookworm")},
		{"unpacked on a node", unpacked, want("fail packages: did not finish")},
		{"unpacked in an image", all(unpacked, set("/run/.containerenv", "")), want("info packages: have not run")},
	})
}
