#!/bin/sh
# Runs the script beside this one, sends its output to the host, and ends the machine.
output=${0%/*}/output
sh -e "${0%/*}/script" >"$output" 2>&1 </dev/null
echo "exit status $?" >>"$output"
until [ -c "$(echo /dev/vport*)" ]; do sleep 0.1; done
cat "$output" >"$(echo /dev/vport*)"
sync
echo b >/proc/sysrq-trigger
