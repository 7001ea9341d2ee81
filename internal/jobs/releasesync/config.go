package releasesync

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mofedeb/internal/bundle/upstream"
	"mofedeb/internal/debian/debiandoc"
	"mofedeb/internal/debian/mirror"
	"mofedeb/internal/plaintext"
)

// format is the version of both the configuration and the lock file.
const format = 1

var architectures = []string{"amd64", "arm64"}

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
	// ReadConfig hands these two on to each entry of Follow.
	AptSources []string `yaml:"apt-sources"`
	Modules    *Modules `yaml:"modules"`

	AllowNonRedistributable bool `yaml:"allow-non-redistributable"`
	Trial                   bool `yaml:"trial"`
	CUDA                    bool `yaml:"cuda"`

	named named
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
	CUDA                bool     `yaml:"cuda"`
	AptSources          []string `yaml:"apt-sources"`
	Modules             *Modules `yaml:"modules"`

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
	for _, path := range config.paths() {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(filepath.Dir(file), *path)
		}
	}
	for i := range config.Follow {
		f := &config.Follow[i]
		f.Modules = cmp.Or(f.Modules, config.Modules)
		f.AptSources = slices.Compact(slices.Sorted(slices.Values(slices.Concat(config.AptSources, f.AptSources))))
		// A mistake shows today, and not on the day of the next release.
		if _, err := mirror.ReadFurther(f.AptSources); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	return config, nil
}

func (c *Config) paths() []*string {
	paths := append([]*string{&c.Out, &c.Lock, &c.Recipes}, c.Modules.paths()...)
	lists := [][]string{c.Keys, c.VendorKeys, c.AptSources}
	for _, f := range c.Follow {
		paths, lists = append(paths, f.Modules.paths()...), append(lists, f.AptSources)
	}
	for _, list := range lists {
		for i := range list {
			paths = append(paths, &list[i])
		}
	}
	return paths
}

func parseConfig(data []byte) (*Config, error) {
	var config Config
	if err := plaintext.DecodeYAML(data, format, "docs/ci.md", &config); err != nil {
		return nil, err
	}
	var err error
	config.named, err = readNamed(data)
	return &config, cmp.Or(err, checkModulesHaveValues(data), config.check())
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
		if !slices.Contains(architectures, architecture) {
			return fmt.Errorf("%q is not an architecture; use amd64 or arm64", architecture)
		}
	}
	return nil
}
