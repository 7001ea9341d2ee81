package remote

import (
	"testing"

	"github.com/minio/minio-go/v7/pkg/credentials"
)

// This only looks at the list of sources; it asks none of them.
func TestTheMachinesRoleIsOnlyForAWS(t *testing.T) {
	for _, c := range []struct {
		host, disabled string
		want           bool
	}{
		{"s3.amazonaws.com", "", true},
		{"s3.amazonaws.com", "true", false},
		{"127.0.0.1", "", false},
		{"s3.amazonaws.com.example.org", "", false},
	} {
		t.Setenv("AWS_EC2_METADATA_DISABLED", c.disabled)
		sources := credentialSources(c.host)
		if _, got := sources[len(sources)-1].(*credentials.IAM); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
