package doctor

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxReport = 16 << 20

// ReadReport reads a file that doctor --json wrote. Its errors do not name the file.
func ReadReport(name string) (Report, error) {
	file, err := os.Open(name)
	if err != nil {
		return Report{}, errors.Unwrap(err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxReport+1))
	switch {
	case err != nil:
		return Report{}, errors.Unwrap(err)
	case len(data) > maxReport:
		return Report{}, errors.New("it has more than 16 MiB")
	}
	return ParseReport(data)
}

// ParseReport also takes a byte order mark, and the UTF-16 that PowerShell's > writes.
func ParseReport(data []byte) (report Report, err error) {
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return report, err
	}
	if data = bytes.TrimSpace(data); len(data) == 0 {
		return report, errors.New("it is empty")
	} else if err := json.Unmarshal(data, &report); err != nil {
		return report, fmt.Errorf("it is not one JSON report (%w)", err)
	} else if report.Checks == nil {
		return report, errors.New("it has no checks")
	}
	for _, f := range report.Facts {
		if f.Kind == Node && f.Format != Format {
			return report, fmt.Errorf("it has format %q, which needs a newer mofedeb", f.Format)
		}
	}
	return report, nil
}
