#include <linux/module.h>
#include "include/rdma/peer_mem.h"

#ifdef BROKEN
#error "the stand-in driver does not support this kernel"
#endif

void *ib_register_peer_memory_client(const struct peer_memory_client *client, void *invalidate)
{
	pr_info("registered peer memory client %s\n", client->name);
	return (void *)client;
}
EXPORT_SYMBOL(ib_register_peer_memory_client);

void ib_unregister_peer_memory_client(void *handle)
{
}
EXPORT_SYMBOL(ib_unregister_peer_memory_client);

MODULE_VERSION("@VERSION@");
MODULE_LICENSE("GPL");
