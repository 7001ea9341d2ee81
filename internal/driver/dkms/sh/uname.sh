# Stands in for uname during a compile, so that a script that asks for the running kernel gets the target.
case $* in
-r | --kernel-release) echo "${mofed_target:?}" ;;
*) exec /bin/uname "$@" ;;
esac
