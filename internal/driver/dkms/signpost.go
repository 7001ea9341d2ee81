package dkms

import (
	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/deb"
)

// Signpost is the one package of ours that has a name of the vendor's. Lustre's configure asks dpkg for the files of
// the vendor's driver by name, which a Provides does not answer, and looks for headers in the directory that it lists.
//
// Of the two names that Lustre knows, this is the one that no repository of the vendor's has. Our versions of it sort below
// the vendor's, so that apt never takes it for an upgrade of modules that a site has compiled.
const (
	Signpost              = "mlnx-ofed-kernel-modules"
	SignpostVersionPrefix = "0~"
)

// SignpostDescription describes the package Signpost.
const SignpostDescription = `pointer to the OFED driver's headers, for Lustre's configure
Lustre finds the driver's headers by asking dpkg for the files of a package of
this name. This one lists /usr/src/ofa_kernel. It holds no modules: those come
from mofed-kernel-dkms or from a package of prebuilt modules.`

// SignpostFiles returns the payload of the package Signpost.
func SignpostFiles() []deb.File {
	return []deb.File{{Path: "/usr/src/ofa_kernel/README", Data: []byte("The OFED driver's headers for each kernel are in ARCHITECTURE/KERNEL.\n")}}
}

// OurSignpost matches only our package of that name.
func OurSignpost() control.Relation {
	return control.Relation{Name: Signpost, Operator: "<<", Version: "1"}
}

// SpareSignpost turns a conflict with any package of that name into one with the vendor's alone.
func SpareSignpost(conflict control.Relation) control.Relation {
	if conflict.Name == Signpost && conflict.Allows(SignpostVersionPrefix) {
		conflict.Operator, conflict.Version = ">=", "1"
	}
	return conflict
}
