package disk

import (
	"os/exec"
	"testing"
)

func TestAnyDamageBreaksASeal(t *testing.T) {
	for _, damage := range []string{
		"printf x | dd of=a/file conv=notrunc", ": >a/file", "rm a/file", "mv a/file a/other", "touch a/new", "touch a/.seal",
		"chmod +x a/file", "ln -sf other a/link", "rmdir empty", "rm .seal", ": >.seal", `rm -r "$PWD"`,
	} {
		dir := t.TempDir()
		shell := func(script string) {
			if out, err := exec.Command("sh", "-ec", `cd "$0"; `+script, dir).CombinedOutput(); err != nil {
				t.Fatalf("%s: %v\n%s", script, err, out)
			}
		}
		shell("mkdir a empty; echo module >a/file; ln -s file a/link")
		if err := Seal(dir); err != nil || !Intact(dir) {
			t.Fatalf("a fresh seal does not hold: %v", err)
		}
		if shell(damage); Intact(dir) {
			t.Errorf("it is intact after: %s", damage)
		}
	}
}
