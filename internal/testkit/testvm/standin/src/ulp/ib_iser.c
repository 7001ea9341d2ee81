#include <linux/module.h>
#include <rdma/peer_mem.h>

void *ib_iser_uses_the_core = ib_register_peer_memory_client;

MODULE_LICENSE("GPL");
