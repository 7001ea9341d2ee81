# While no kernel has OFED's headers, "default" leads to an empty list of symbols.
# The GPU driver then builds, and only its peermem has to wait.
guard_gpu_driver() { # PACKAGE
	mkdir -p /usr/src/ofa_kernel/none/wanted-by
	touch /usr/src/ofa_kernel/none/Module.symvers "/usr/src/ofa_kernel/none/wanted-by/$1"
	update-alternatives --quiet --install /usr/src/ofa_kernel/default ofa_kernel_headers /usr/src/ofa_kernel/none 0
}
