# Earlier packages let "default" lead to an empty directory, which Lustre and DRBD take for headers.
drop_old_placeholder() { # PACKAGE
	[ -d /usr/src/ofa_kernel/none ] || return 0
	rm -f "/usr/src/ofa_kernel/none/wanted-by/$1"
	if [ -n "$(ls -A /usr/src/ofa_kernel/none/wanted-by 2>/dev/null)" ]; then return; fi
	update-alternatives --quiet --remove ofa_kernel_headers /usr/src/ofa_kernel/none
	rm -rf /usr/src/ofa_kernel/none
}
