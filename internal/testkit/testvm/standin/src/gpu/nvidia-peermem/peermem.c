#include <linux/module.h>

#ifdef BROKEN
#error "the stand-in peermem does not compile"
#endif

#ifdef HAVE_PEER_SYMBOLS
struct peer_memory_client {
	const char *name;
	int abi;
};

void *ib_register_peer_memory_client(const struct peer_memory_client *client, void *invalidate);
void ib_unregister_peer_memory_client(void *handle);
int nvidia_p2p_get_pages(unsigned long address);

static const struct peer_memory_client client = { "nv_mem" };
static void *handle;
#endif

static int __init peermem_init(void)
{
#ifdef HAVE_PEER_SYMBOLS
	handle = ib_register_peer_memory_client(&client, NULL);
	return nvidia_p2p_get_pages(0);
#else
	return -EINVAL;
#endif
}

static void __exit peermem_exit(void)
{
#ifdef HAVE_PEER_SYMBOLS
	ib_unregister_peer_memory_client(handle);
#endif
}

module_init(peermem_init);
module_exit(peermem_exit);
MODULE_VERSION("@VERSION@");
MODULE_LICENSE("Dual BSD/GPL");
