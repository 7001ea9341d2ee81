package remote

import (
	"context"
	"errors"
	"net/http"

	"github.com/minio/minio-go/v7"
)

var errNoConditions = errors.New("the service does not honour conditional writes, which keep two publishers from undoing each other's work; " +
	"upgrade it, or copy the directory there with another tool")

// putIf writes the object name only if it has etag; "" asks that there be none. Otherwise it returns errRaced.
//
// HTTP puts an ETag in quotes, but Ceph's gateway compares those too, and so refuses every such write.
// A refusal is therefore a race only if the object has changed. If it has not, the bare form is tried.
func (b *bucket) putIf(ctx context.Context, name, etag string, options minio.PutObjectOptions, put func(minio.PutObjectOptions) error) error {
	for bare := b.bareETags.Load(); ; bare = true {
		err := put(withCondition(options, etag, bare))
		switch response := minio.ToErrorResponse(err); {
		case err == nil && bare:
			b.bareETags.Store(true)
			return nil
		case response.Code == "ConditionalRequestConflict", response.Code == minio.NoSuchKey:
			return errRaced // AWS: during another write, and after a deletion
		case response.StatusCode == http.StatusNotImplemented:
			return errNoConditions
		case response.StatusCode != http.StatusPreconditionFailed:
			return explainS3(err)
		}
		switch _, now, err := b.read(ctx, name, 0); {
		case err != nil:
			return err
		case now != etag:
			return errRaced
		case bare || etag == "":
			return errNoConditions
		}
	}
}

func withCondition(options minio.PutObjectOptions, etag string, bare bool) minio.PutObjectOptions {
	if etag == "" {
		options.SetMatchETagExcept("*")
		return options
	}
	options.SetMatchETag(etag)
	if bare {
		options.Header()["If-Match"][0] = etag // the setter always quotes, but Header shares its values with options
	}
	return options
}
