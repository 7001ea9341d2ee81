# The last package to go takes /usr/src/ofa_kernel with it: even empty, that
# directory makes the GPU driver's build fail.
unguard_gpu_driver() { # PACKAGE
	rm -f "/usr/src/ofa_kernel/none/wanted-by/$1"
	if [ -n "$(ls -A /usr/src/ofa_kernel/none/wanted-by 2>/dev/null)" ]; then return; fi
	update-alternatives --quiet --remove ofa_kernel_headers /usr/src/ofa_kernel/none
	rm -rf /usr/src/ofa_kernel/none
	for tree in /usr/src/ofa_kernel /usr/src/ofa_kernel-dkms; do
		rmdir "$tree/$(uname -m)" 2>/dev/null || true
		rmdir "$tree" 2>/dev/null || true
	done
}
