package codec

// MaxUnpacked is nearly twenty times the largest payload measured: the 0.9 GB of MLNX_OFED 4.9.
const MaxUnpacked = 16 << 30

// UnpackLimit returns the most that size bytes of input may unpack to. No package of 4.9 grows more than
// sixteenfold, so a small input that grows a hundredfold is refused long before it fills the disk.
func UnpackLimit(size int64) int64 {
	return min(256<<20+100*min(size, MaxUnpacked), MaxUnpacked)
}
