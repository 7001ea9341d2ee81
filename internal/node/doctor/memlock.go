package doctor

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const (
	tinyMemlock = 64 << 20
	capIPCLock  = 1 << 14
)

// checkMemlock reads this process's limit, and those of the running daemons
// from which jobs inherit theirs.
func checkMemlock(_ context.Context, n *node) []Check {
	if !n.hasFabric() {
		return nil
	}
	remedy := "Put `* - memlock unlimited` (and the same for root) into /etc/security/limits.d/rdma.conf and log in again."
	if n.inContainer() {
		remedy = "Start the container with `--ulimit memlock=-1`."
	} else if n.getenv("SLURM_JOB_ID") != "" {
		remedy = "A job inherits the limit of the shell that submitted it, and cannot exceed slurmd's: set PropagateResourceLimitsExcept=MEMLOCK in slurm.conf, and LimitMEMLOCK=infinity for slurmd."
	} else if file := n.liftsMemlock(); file != "" {
		remedy = file + " lifts it, but only for a new login through PAM. Log in again; a service needs LimitMEMLOCK=infinity in its unit."
	}
	own := judgeMemlock(n, "/proc/self", remedy)
	if (own.Status == Fail || own.Status == Warn) && n.exemptFromMemlock() {
		own.Status = Info
		own.Finding += " CAP_IPC_LOCK lifts the limit for this process, but not for jobs without it."
		own.Remedy = "Run doctor as the user who runs the jobs."
	}
	checks := []Check{own.About("this session")}
	for _, daemon := range []struct {
		process, unit string
		worst         Status // a container can be given a limit of its own
	}{{"slurmd", "slurmd", Fail}, {"dockerd", "docker", Warn}, {"containerd", "containerd", Warn}} {
		if dirs := n.processes()[daemon.process]; len(dirs) > 0 {
			remedy := "Set LimitMEMLOCK=infinity under [Service] with `systemctl edit " + daemon.unit + "`, and restart it."
			checks = append(checks, judgeMemlock(n, dirs[0], remedy).AtWorst(daemon.worst).About(daemon.process))
		}
	}
	return checks
}

var unlimitedMemlock = regexp.MustCompile(`(?m)^\s*\*\s+(-|soft)\s+memlock\s+(unlimited|infinity|-1)`)

// liftsMemlock returns the file of PAM's that lifts the limit for all users, or "".
func (n *node) liftsMemlock() string {
	for _, file := range n.globAll("etc/security/limits.conf", "etc/security/limits.d/*.conf") {
		if unlimitedMemlock.MatchString(n.Value(file)) {
			return file
		}
	}
	return ""
}

func judgeMemlock(n *node, process, remedy string) Check {
	limits, err := n.Text(process + "/limits")
	if err != nil {
		return unreadable(err)
	}
	soft, _, _ := strings.Cut(field(limits, "Max locked memory"), " ")
	if soft == "unlimited" {
		return found(OK, "locked memory is unlimited.")
	}
	limit, err := strconv.ParseUint(soft, 10, 64)
	switch {
	case err != nil:
		return unreadable(fmt.Errorf("%s/limits has no limit for locked memory", process))
	case limit <= tinyMemlock:
		return found(Fail, "locked memory is limited to %s, so registering buffers fails with \"Cannot allocate memory\".", size(limit)).WithRemedy("%s", remedy)
	}
	return found(Warn, "locked memory is limited to %s; a job that registers more will fail.", size(limit)).WithRemedy("%s", remedy)
}

// exemptFromMemlock reports whether CAP_IPC_LOCK lifts the limit. In a user namespace it does not.
func (n *node) exemptFromMemlock() bool {
	capabilities, _ := strconv.ParseUint(field(n.Value("/proc/self/status"), "CapEff:"), 16, 64)
	users := strings.Join(strings.Fields(n.Value("/proc/self/uid_map")), " ")
	return capabilities&capIPCLock != 0 && (users == "" || users == "0 0 4294967295")
}

func size(bytes uint64) string {
	if bytes < 1<<20 {
		return fmt.Sprintf("%d KiB", bytes>>10)
	}
	return fmt.Sprintf("%d MiB", bytes>>20)
}
