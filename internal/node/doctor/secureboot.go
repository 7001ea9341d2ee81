package doctor

import (
	"bytes"
	"context"
	"slices"
	"strings"
)

const dkmsCertificate = dkmsTree + "/mok.pub"

// checkSecureBoot asks whether the kernel will accept the modules that DKMS built.
func checkSecureBoot(ctx context.Context, n *node) []Check {
	if !n.vendorDriverInstalled() {
		return nil
	}
	reason, known := n.signaturesEnforced()
	if !known {
		return []Check{found(Unknown, "Neither sig_enforce, lockdown nor the firmware's SecureBoot variable can be read.")}
	} else if reason == "" {
		return []Check{found(OK, "Module signatures are not enforced; a taint message is harmless.")}
	}
	const enrol = "`mokutil --import " + dkmsCertificate + "`, reboot, and confirm the key on the console."
	for _, name := range append([]string{"mlx_compat"}, n.peermemModules()...) {
		module, err := n.modules().Read(name)
		if err != nil {
			return []Check{unreadable(err)}
		}
		if !module.Signed {
			return []Check{found(Fail, "Module signatures are enforced (%s), and %s is unsigned.", reason, module.Path).
				WithRemedy("Reinstall its DKMS package with linux-kbuild installed, so that DKMS signs it. Then " + enrol)}
		}
	}
	if n.vendorDriverLoaded() {
		return []Check{found(OK, "Module signatures are enforced, and the kernel accepted MOFED's.")}
	}
	enrolled, known := n.dkmsKeyEnrolled(ctx)
	switch {
	case !known:
		return []Check{found(Unknown, "Module signatures are enforced (%s); whether DKMS's key is enrolled cannot be read.", reason).
			WithRemedy("As root, run `mokutil --test-key " + dkmsCertificate + "`.")}
	case !enrolled:
		return []Check{found(Fail, "Module signatures are enforced (%s), and DKMS's key is not enrolled, so the kernel rejects MOFED.", reason).WithRemedy(enrol)}
	}
	return []Check{found(OK, "Module signatures are enforced, and DKMS's key is enrolled.")}
}

// signaturesEnforced returns what enforces them, or "".
func (n *node) signaturesEnforced() (reason string, known bool) {
	enforce := n.Value("/sys/module/module/parameters/sig_enforce")
	lockdown := n.Value("/sys/kernel/security/lockdown")
	switch {
	case enforce == "Y":
		return "sig_enforce", true
	case lockdown != "" && !strings.Contains(lockdown, "[none]"):
		return "kernel lockdown", true
	case lockdown != "":
		return "", true
	}
	// Debian's kernel locks down under Secure Boot. The value follows four bytes of attributes.
	for _, file := range n.Glob("/sys/firmware/efi/efivars", "SecureBoot-*") {
		if data, _ := n.Read(file); len(data) == 5 {
			if data[4] == 1 {
				return "Secure Boot", true
			}
			return "", true
		}
	}
	return "", enforce == "N"
}

func (n *node) dkmsKeyEnrolled(ctx context.Context) (enrolled, known bool) {
	// mokutil's exit status changed meaning between versions; its words did not.
	output, _ := n.run(ctx, "mokutil", "--test-key", dkmsCertificate)
	has := func(text string) bool { return strings.Contains(output, text) }
	switch {
	case slices.ContainsFunc([]string{"is not enrolled", "enrollment request", "is blocked"}, has):
		return false, true
	case has("already"):
		return true, true
	}
	certificate, _ := n.Read(dkmsCertificate)
	list, err := n.Read("/sys/firmware/efi/mok-variables/MokListRT")
	return bytes.Contains(list, certificate), err == nil && len(certificate) > 0
}
