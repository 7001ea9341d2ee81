package releasesync

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"mofedeb/internal/bundle/upstream"
	"mofedeb/internal/debian/debiandoc"
	"mofedeb/internal/text/strictyaml"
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
	Trial                   bool `yaml:"trial"`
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
	AllowRemoval        []string `yaml:"allow-removal"`
	Trial               bool     `yaml:"trial"`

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
	var config Config
	if err := strictyaml.Decode(data, format, "docs/ci.md", &config); err != nil {
		return nil, err
	}
	return &config, config.check()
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
	return debiandoc.CheckMaintainer(c.Maintainer)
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
