package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"mofedeb/aptrepo/internal/repostore"
)

// bucket is a repository in S3. Its objects have the paths that the files have on disk.
type bucket struct {
	client       minio.Core
	name, prefix string
	// catalogETag is that of the catalog last read, or empty if there was none.
	catalogETag string
	// bareETags is set once the service has shown that it wants them without quotes.
	bareETags atomic.Bool
}

func connectS3(path string, options Options) (*bucket, error) {
	name, prefix, _ := strings.Cut(path, "/")
	if name == "" {
		return nil, fmt.Errorf("%w: it names no bucket; want s3://BUCKET[/PREFIX]", ErrLocation)
	}
	if prefix = strings.Trim(prefix, "/"); prefix != "" {
		prefix += "/"
	}
	custom := cmp.Or(options.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"))
	endpoint, err := url.Parse(cmp.Or(custom, "https://s3.amazonaws.com"))
	if err != nil || endpoint.Host == "" || endpoint.User != nil || strings.Trim(endpoint.Path, "/") != "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errors.New("bad S3 endpoint: want https://HOST[:PORT], with no login or path")
	}
	client, err := minio.NewCore(endpoint.Host, &minio.Options{
		Creds:      credentials.NewChainCredentials(credentialSources(endpoint.Hostname())),
		Secure:     endpoint.Scheme == "https",
		Region:     cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
		MaxRetries: 5,
	})
	if err != nil {
		return nil, err
	}
	return &bucket{client: *client, name: name, prefix: prefix}, nil
}

// credentialSources includes the machine's role only if the service is AWS: other
// services cannot use those credentials, and must not see them.
func credentialSources(host string) []credentials.Provider {
	sources := []credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}
	if strings.HasSuffix(host, ".amazonaws.com") && !strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true") {
		sources = append(sources, &credentials.IAM{})
	}
	return sources
}

// get returns a nil body for an object that does not exist.
func (b *bucket) get(ctx context.Context, name string) (io.ReadCloser, minio.ObjectInfo, error) {
	body, info, _, err := b.client.GetObject(ctx, b.name, b.prefix+name, minio.GetObjectOptions{})
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		return nil, info, nil
	}
	return body, info, explainS3(err)
}

// read returns a small object and its ETag, or nil and "" if it does not exist.
func (b *bucket) read(ctx context.Context, name string, limit int64) ([]byte, string, error) {
	body, info, err := b.get(ctx, name)
	if body == nil || err != nil {
		return nil, "", err
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, limit))
	return data, info.ETag, err
}

func (b *bucket) catalog(ctx context.Context) (signed []byte, err error) {
	signed, b.catalogETag, err = b.read(ctx, repostore.CatalogName, maxCatalogSize)
	return signed, err
}

func (b *bucket) open(ctx context.Context, file repostore.File) (io.ReadCloser, error) {
	if repostore.Immutable(file.Path) {
		body, _, err := b.get(ctx, file.Path)
		if body == nil && err == nil {
			err = errors.New("it is missing")
		}
		return body, err
	}
	// The file is under its final name or its pending name, and its publisher may move it between our two requests.
	for _, name := range []string{file.Path, pendingName(file), file.Path} {
		data, _, err := b.read(ctx, name, file.Size+1)
		if err != nil {
			return nil, err
		}
		if data != nil && repostore.Describe(file.Path, data) == file {
			return io.NopCloser(bytes.NewReader(data)), nil
		}
	}
	return nil, errors.New("it is missing, or is not the file that the catalog records")
}

func explainS3(err error) error {
	switch response := minio.ToErrorResponse(err); {
	case response.Code == minio.NoSuchBucket:
		return fmt.Errorf("%w; create the bucket first", err)
	case response.Code == "RequestTimeTooSkewed":
		return fmt.Errorf("%w; set this machine's clock", err)
	case response.StatusCode == http.StatusForbidden:
		return fmt.Errorf("%w (check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE; they must allow listing the bucket, and getting, putting and deleting objects)", err)
	}
	return err
}
