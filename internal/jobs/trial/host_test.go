package trial_test

import (
	"testing"

	"mofedeb/internal/jobs/trial"
	"mofedeb/internal/testkit/repotest"
)

func TestAFailureOfTheMachineGivesNoResult(t *testing.T) {
	t.Parallel()
	for postinst, cause := range map[string]string{"cp /etc/passwd /dev/full": "No space left on device", "kill -KILL $$": "Killed"} {
		r := newRelease(t, "1")
		r.add(sample{name: "tool", postinst: postinst})
		result, err := trial.Run(t.Context(), options(t), r.Subject)
		if repotest.WantError(t, err, "this machine has failed", cause); result != nil {
			t.Errorf("%s gave a result: %+v", postinst, result)
		}
	}
}
