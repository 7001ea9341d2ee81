#include <linux/module.h>
#include "include/rdma/ib_verbs.h"

const char *ib_event_msg(enum ib_event_type event)
{
	return "stand-in";
}
EXPORT_SYMBOL(ib_event_msg);
