warn_of_old_adapters() { # PACKAGE
	for device in /sys/bus/pci/devices/*; do
		case $(cat "$device/vendor" "$device/device" 2>/dev/null | tr '\n' ' ') in
		'0x15b3 0x100'[347]' ') card=ConnectX-3 ;;
		'0x15b3 0x101'[12]' ') card=Connect-IB ;;
		*) continue ;;
		esac
		cat >&2 <<-WARNING
			WARNING: ${device##*/} is a $card, which this driver does not support.
			WARNING: Its RDMA stops working at the next boot. Debian's own driver is the right one for it.
			WARNING: To keep that driver: apt purge $1
		WARNING
	done
}
