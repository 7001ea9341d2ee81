# With no headers for its kernel, NVIDIA's GPU driver takes DKMS's directory of the OFED driver,
# and fails as a whole if that has no Module.symvers. With an empty one, only its peermem has to wait.
guard_gpu_driver() { # MODULE
	mkdir -p "/var/lib/dkms/$1"
	touch "/var/lib/dkms/$1/Module.symvers"
}
