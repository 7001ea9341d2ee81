package vm

// SoftRoCE is a script that makes the active RDMA device rxe0, with the address 192.0.2.1. It needs iproute2.
// Newer kernels have no module crc32_generic.
const SoftRoCE = `modprobe -q crc32_generic || true
modprobe -a dummy rdma_rxe
ip link add roce0 type dummy
ip address add 192.0.2.1/24 dev roce0
ip link set roce0 up
rdma link add rxe0 type rxe netdev roce0
`
