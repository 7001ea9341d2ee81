package repack

import "fmt"

// libraryCheck is the script, below the prefix, that decides on a node whether the vendor's libraries
// may come first. It prints the further variables to set, one on each line.
const libraryCheck = "/libexec/check-libs"

// shellLibraryCheck starts env-libs.sh.
func shellLibraryCheck(prefix string) string {
	return fmt.Sprintf(`# shellcheck disable=SC2317 # without the colon, "dash -e" exits even if the caller tests the status
mofed_settings=$(%s) || { unset mofed_settings; return 1 || :; }
while read -r mofed_setting; do [ -z "$mofed_setting" ] || export "${mofed_setting?}"; done <<END
$mofed_settings
END
unset mofed_settings mofed_setting
`, prefix+libraryCheck)
}

// moduleLibraryCheck starts the module mofed-libs. It remembers what it set, so that unloading keeps the user's own variables.
func moduleLibraryCheck(prefix string) string {
	return fmt.Sprintf(`set names {}
if {[module-info mode load]} {
    if {[catch {exec %s 2>@stderr} settings]} { error "the vendor's libraries cannot stand in for Debian's on this node" }
    foreach {line name value} [regexp -all -inline -line {^(\w+)=(.*)$} $settings] {
        setenv $name $value
        lappend names $name
    }
} elseif {[info exists env(MOFED_LIBS_SET)]} {
    foreach name $env(MOFED_LIBS_SET) { setenv $name {} }
}
setenv MOFED_LIBS_SET $names
`, prefix+libraryCheck)
}
