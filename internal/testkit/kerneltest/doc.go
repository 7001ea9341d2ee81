// Package kerneltest holds the tests that take stand-in kernel packages through
// repack, and then through the real apt, dpkg, dkms and kernel.
package kerneltest
