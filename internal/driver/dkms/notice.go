package dkms

import (
	"fmt"
	"strings"

	"mofedeb/internal/plaintext"
)

// NoticeStart opens the text of Notice, in a description and on the screen.
const NoticeStart = "This driver replaces Debian's RDMA modules at the next boot."

// Loss is a feature of Debian's kernel that stops working under the driver.
type Loss struct {
	Feature string
	Modules []string
	// Replacement is our package that brings the feature back, if there is one.
	Replacement string
}

// Notice says what the driver displaces, in lines of under 80 columns.
func Notice(losses []Loss) string {
	text := NoticeStart + "\nThese in-tree modules then stop loading:"
	for _, loss := range losses {
		remedy := "no replacement"
		if loss.Replacement != "" {
			remedy = "install " + loss.Replacement
		}
		item := plaintext.Wrap(fmt.Sprintf("%s (%s): %s", loss.Feature, strings.Join(loss.Modules, ", "), remedy), "    ", 77)
		text += "\n  *" + item[len("  *"):]
	}
	return text
}
