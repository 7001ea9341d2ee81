package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"mofedeb/internal/bundle"
	"mofedeb/internal/bundle/upstream"
	"mofedeb/internal/fetch/blobcache"
	"mofedeb/internal/plaintext"
)

// inputFlags say what to take from a bundle, and what to trust.
func inputFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "exclude", Usage: "leave out the vendor's packages whose names match `GLOB`"},
		&cli.BoolFlag{Name: "allow-foreign", Usage: "accept a bundle that was made for another distribution", DisableDefaultText: true},
		&cli.StringFlag{Name: "sha256", Action: notEmpty("sha256"), Usage: "the `HASH` that the bundle must have, or its line from sha256sum; it stands in for a signature"},
		&cli.StringSliceFlag{Name: "vendor-key", Usage: "trust the public keys in `FILE`, besides NVIDIA's"},
		vendorURLFlag(), cacheLimitFlag(),
	}
}

func vendorURLFlag() cli.Flag {
	return &cli.StringFlag{Name: "vendor-url", Value: upstream.DefaultURL, EnvVars: []string{"MOFEDEB_VENDOR_URL"}, Usage: "look short names up below `URL`"}
}

func cacheLimitFlag() cli.Flag {
	return &cli.UintFlag{Name: "cache-limit", Value: blobcache.DefaultLimit >> 30, EnvVars: []string{"MOFEDEB_CACHE_LIMIT"},
		Usage: "keep at most `N` GiB of downloads, and as much of compiled sources"}
}

// cacheLimit returns the limit in bytes. It never returns 0, which would select the default.
func cacheLimit(c *cli.Context) int64 {
	return max(int64(min(c.Uint("cache-limit"), 1<<20))<<30, 1)
}

func inputOptions(c *cli.Context) (options bundle.Options, err error) {
	options = bundle.Options{
		AllowForeign: c.Bool("allow-foreign"), SHA256: c.String("sha256"),
		VendorKeys: c.StringSlice("vendor-key"), VendorURL: c.String("vendor-url"), CacheLimit: cacheLimit(c),
	}
	options.Exclude, err = packageGlobs(c, "exclude")
	return options, err
}

// packageNames reads a repeatable flag, and splits its values at commas and spaces, which no package name contains.
// It returns nil for none, which lets the repository fill the option in.
func packageNames(c *cli.Context, flag string) []string {
	return slices.Collect(strings.FieldsSeq(strings.ReplaceAll(strings.Join(c.StringSlice(flag), " "), ",", " ")))
}

func packageGlobs(c *cli.Context, flag string) ([]string, error) {
	patterns := packageNames(c, flag)
	if err := plaintext.CheckGlobs(patterns...); err != nil {
		return nil, usagef(c, "--%s: %v", flag, err)
	}
	return patterns, nil
}

// notEmpty refuses an empty value for a flag. Otherwise an unset variable in a script
// would skip a check, or select more releases than intended.
func notEmpty(flag string) func(*cli.Context, string) error {
	return func(c *cli.Context, value string) error {
		if strings.TrimSpace(value) == "" {
			return usagef(c, "--%s is empty; give it a value, or leave it out", flag)
		}
		return nil
	}
}
