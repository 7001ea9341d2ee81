package dkms

import (
	"path"
	"regexp"
)

// StatesLimit reports whether a file is the script in which the vendor says which kernels a driver is made for.
func StatesLimit(file string) bool {
	matched, _ := path.Match("/usr/src/*/ofed_scripts/configure", file)
	return matched
}

var statedLimit = regexp.MustCompile(`(?m)^SWITCH_NON_SUPPORTED_KVERSION_AND_ABOVE="?([0-9]{1,3}\.[0-9]{1,3})\b`)

// ReadLimit returns the first version of Linux on which that script turns features of the driver off, or "".
func ReadLimit(script []byte) string {
	if found := statedLimit.FindSubmatch(script); found != nil {
		return string(found[1])
	}
	return ""
}
