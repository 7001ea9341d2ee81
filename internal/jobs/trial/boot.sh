#!/bin/sh
# Runs in the booted root, and prints a paragraph for each fault.
# The arguments are modules to load. With no adapter, some rightly find no device.
for unit in $(systemctl list-units --state=failed --plain --no-legend | cut -d ' ' -f 1); do
	echo "fault: $(dpkg-query --search "*/$(basename "$(systemctl show -P FragmentPath "$unit")")" 2>/dev/null | sed 's/: .*/: /; q')the unit $unit has failed:"
	journalctl --unit "$unit" --output cat --lines 10 --no-pager
done
for module; do
	dmesg --clear
	if ! refusal=$(modprobe "$module" 2>&1) && [ "${refusal##*No such device}" = "$refusal" ]; then
		echo "fault: modprobe $module fails:"
		echo "$refusal"
		dmesg --notime | head -n 5
	fi
done
