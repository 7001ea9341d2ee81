package releasesync

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"mofedeb/internal/bundle/upstream"
)

// format is the version of both the configuration and the lock file.
const format = 1

// Config says which releases to follow, and where they go. docs/ci.md describes each field.
type Config struct {
	Format     int      `yaml:"format"`
	Out        string   `yaml:"out"`
	Lock       string   `yaml:"lock"`
	URL        string   `yaml:"url"`
	Keep       int      `yaml:"keep"`
	Keys       []string `yaml:"keys"`
	Prefix     string   `yaml:"prefix"`
	Maintainer string   `yaml:"maintainer"`
	Mirror     string   `yaml:"mirror"`
	Recipes    string   `yaml:"recipes"`
	VendorURL  string   `yaml:"vendor-url"`
	VendorKeys []string `yaml:"vendor-keys"`
	Publish    []string `yaml:"publish"`
	Follow     []Follow `yaml:"follow"`

	AllowNonRedistributable bool `yaml:"allow-non-redistributable"`
}

// Follow is one line of releases.
type Follow struct {
	Release             string   `yaml:"release"`
	Newest              int      `yaml:"newest"`
	Suites              []string `yaml:"suites"`
	Architectures       []string `yaml:"architectures"`
	Exclude             []string `yaml:"exclude"`
	AllowForeign        bool     `yaml:"allow-foreign"`
	NoContents          bool     `yaml:"no-contents"`
	With                []string `yaml:"with"`
	RedistributableOnly bool     `yaml:"redistributable-only"`
	Strict              bool     `yaml:"strict"`

	name upstream.Name
}

// ReadConfig reads and checks a configuration file. Its relative paths start from the file's directory.
func ReadConfig(file string) (*Config, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	config, err := parseConfig(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	if config.Lock == "" {
		config.Lock = strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)) + ".lock"
	}
	paths := []*string{&config.Out, &config.Lock, &config.Recipes}
	for _, list := range [][]string{config.Keys, config.VendorKeys} {
		for i := range list {
			paths = append(paths, &list[i])
		}
	}
	for _, path := range paths {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(filepath.Dir(file), *path)
		}
	}
	return config, nil
}

func parseConfig(data []byte) (*Config, error) {
	// The format comes first: a newer file's unknown fields are not the user's mistake.
	var head struct{ Format int }
	if err := yaml.Unmarshal(data, &head); err != nil {
		return nil, plainly(err)
	}
	if err := checkFormat(head.Format); err != nil {
		return nil, err
	}
	var config Config
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	if err := decoder.Decode(&config); err != nil {
		return nil, plainly(err)
	}
	var second any
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) && (err != nil || second != nil) {
		return nil, errors.New("it holds a second YAML document; merge the two")
	}
	return &config, config.check()
}

func checkFormat(got int) error {
	if got > format {
		return fmt.Errorf("format %d is newer than this mofedeb reads (%d); upgrade mofedeb", got, format)
	} else if got < 1 {
		return fmt.Errorf("it does not state its format; add format: %d", format)
	}
	return nil
}

var (
	unknownField = regexp.MustCompile(`field (\S+) not found in type \S+`)
	wrongType    = regexp.MustCompile("cannot unmarshal !!\\w+ (`.*` )?into (\\S+)")
)

// plainly rewords the YAML library's errors, which speak of Go's types.
func plainly(err error) error {
	var typeErr *yaml.TypeError
	if !errors.As(err, &typeErr) {
		return fmt.Errorf("%w; check for tabs, no-break spaces and unclosed quotes", err)
	}
	text := unknownField.ReplaceAllString(typeErr.Errors[0], "unknown setting $1; check its spelling and indentation")
	if match := wrongType.FindStringSubmatch(text); match != nil {
		wanted := map[string]string{"int": "a number without quotes", "bool": "true or false", "string": "a single value"}[match[2]]
		if strings.HasPrefix(match[2], "[]") {
			wanted = "a list, as in [a, b]"
		} else if wanted == "" {
			wanted = "settings, as in name: value"
		}
		text = strings.Replace(text, match[0], "expected "+wanted, 1)
	}
	return errors.New(text)
}

func (c *Config) check() error {
	switch {
	case c.Out == "":
		return errors.New("out is missing; name the repository's directory")
	case len(c.Follow) == 0:
		return errors.New("follow is empty; list at least one release, such as doca:3.2")
	case c.Keep < 0:
		return errors.New("keep must be at least 1")
	}
	for i := range c.Follow {
		if err := c.Follow[i].check(); err != nil {
			return fmt.Errorf("follow entry %d: %w", i+1, err)
		}
	}
	return nil
}

func (f *Follow) check() (err error) {
	if f.name, err = upstream.ParseName(f.Release); err != nil {
		return err
	}
	if f.Newest < 0 {
		return errors.New("newest must be at least 1")
	}
	f.Newest = max(f.Newest, 1)
	if len(f.Suites) == 0 {
		return errors.New("suites is missing; add suites: [bookworm], say")
	}
	for _, suite := range f.Suites {
		if upstream.DebianName(suite) == suite {
			return fmt.Errorf("%q is not a suite; use a code name such as bookworm or trixie", suite)
		}
	}
	if len(f.Architectures) == 0 {
		f.Architectures = []string{"amd64"}
	}
	for _, architecture := range f.Architectures {
		if architecture != "amd64" && architecture != "arm64" {
			return fmt.Errorf("%q is not an architecture; use amd64 or arm64", architecture)
		}
	}
	return nil
}
