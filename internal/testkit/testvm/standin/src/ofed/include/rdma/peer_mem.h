/* The member's name changes with the kernel and the release, and so does the symbols' CRC. */
#include "abi.h"

struct peer_memory_client {
	const char *name;
	int STANDIN_ABI;
};

void *ib_register_peer_memory_client(const struct peer_memory_client *client, void *invalidate);
void ib_unregister_peer_memory_client(void *handle);
