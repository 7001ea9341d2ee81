package repack

import (
	"strings"
	"testing"

	"mofedeb/internal/testkit/debtest"
)

func TestRenamedUnitsAreCalledByTheirNewNames(test *testing.T) {
	t := newFixture(test)
	// Here + stands where the repack adds mofed-.
	const calls = `systemctl start +foo
/bin/systemctl --no-block start "+foo-port@${p/\/ports\//:}" </dev/null &
systemctl stop +foo.service +foo-port@1.service own && pgrep foo
PROGRAM=="/bin/systemctl show +foo -p ActiveState"
service +foo restart; echo foo
for unit in own +foo; do systemctl stop $unit; done
DAEMON="+foo"
systemctl is-active "${DAEMON}"
for program in own foo; do pgrep $program; done
name=foo
systemctl start foo2 my-foo foo.target $foo
`
	vendors := strings.ReplaceAll(calls, "+", "")
	t.vendor("units", append(plainFiles("/lib/systemd/system/foo.service /lib/systemd/system/foo-port@.service /lib/systemd/system/own.service"),
		debtest.Text("/usr/share/units/functions", vendors))...)
	t.repack()
	t.equal("calls", t.ours("mofed-units").content("/opt/mofed/share/units/functions"), strings.ReplaceAll(calls, "+", "mofed-"))
}

func TestAUnitStartsWithoutTheDriversService(test *testing.T) {
	t := newFixture(test)
	t.recipes = "{match: [driver], reason: r, kind: kernel}"
	t.vendor("driver", debtest.Text("/lib/systemd/system/load.service", "[Unit]\n"), debtest.Text("/lib/systemd/system/tune.service", "[Unit]\nRequires=load.service\n"))
	t.vendor("daemon", debtest.Text("/lib/systemd/system/helper.service", "[Unit]\n"), debtest.Text("/opt/vendor/daemon.service",
		"[Unit]\nRequires=network.target load.service foo.service\nBindsTo = absent.service\r\nBindsTo=helper.service\n"))
	t.repack()
	t.equal("user space", t.ours("mofed-daemon").content("/opt/vendor/daemon.service"),
		"[Unit]\nRequires=network.target foo.service\nWants=load.service\nPartOf=load.service\nWants=absent.service\nPartOf=absent.service\nBindsTo=helper.service\n")
	t.equal("the driver", t.ours("mofed-driver").content(unitDir+"/tune.service"), "[Unit]\nRequires=load.service\n")
}
