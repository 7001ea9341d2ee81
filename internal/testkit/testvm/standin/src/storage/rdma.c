#include <linux/module.h>
#include <linux/stringify.h>
#include <rdma/ib_verbs.h>

const char *(*storage_uses_the_core)(enum ib_event_type) = ib_event_msg;

/* The macro's own name, unless OFED's headers were read. */
MODULE_DESCRIPTION(__stringify(STANDIN_ABI));
MODULE_LICENSE("GPL");
