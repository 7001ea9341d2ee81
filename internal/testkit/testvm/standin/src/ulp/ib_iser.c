#include <linux/module.h>
#include <rdma/peer_mem.h>

void *ib_iser_uses_the_core = ib_register_peer_memory_client;

/* On Linux 7.3, the BTF of a module that uses no type but a pointer does not link. */
static int __init iser_init(void)
{
	return 0;
}
module_init(iser_init);

MODULE_LICENSE("GPL");
