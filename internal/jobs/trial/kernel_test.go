package trial

import "testing"

func TestOnlyAnErrorInTheSourceCallsForALaterRelease(t *testing.T) {
	for first, want := range map[string]string{
		"a.c:100:9: error: too few arguments":               remedyKernel,
		`ERROR: modpost: "f" [a.ko] undefined!`:             remedyKernel,
		"configure: error: cannot run C compiled programs.": remedyBuildTool,
		"./configure: line 3: bc: command not found":        remedyBuildTool,
	} {
		if got := compileRemedy(first); got != want {
			t.Errorf("%s: the remedy is %q", first, got)
		}
	}
}
