package bundle

import (
	"context"
	"errors"

	"mofedeb/internal/bundle/upstream"
)

// A NoSuiteError says why a bundle does not settle which Debian release it is for, and what to pass instead.
type NoSuiteError struct{ error }

// errDistributionKnown ends the reading of a bundle for Suite.
var errDistributionKnown = errors.New("the distribution is known")

// Suite returns the Debian release that a bundle was made for. It checks none of the packages,
// since which of them are wanted may depend on the answer.
func Suite(ctx context.Context, location string, opts Options) (string, error) {
	r := &reader{Bundle: &Bundle{Origin: location}, opts: opts, untilDistribution: true}
	defer r.Close()
	err := r.checkOptions()
	if err == nil {
		err = r.open(ctx, location)
	}
	if err != nil && !errors.Is(err, errDistributionKnown) {
		return "", r.explain(err)
	}
	switch suite := upstream.SuiteOf(r.Distribution); {
	case suite != "":
		return suite, nil
	case r.Distribution == "":
		return "", NoSuiteError{r.refuse("does not say which Debian release it is for, so --suite is required", "pass the nodes' release, as in --suite bookworm")}
	}
	return "", NoSuiteError{r.refuse("was made for "+r.Distribution+", which is no Debian release that mofedeb knows",
		"download the one for Debian, or pass --allow-foreign with the nodes' release, as in --suite bookworm")}
}
