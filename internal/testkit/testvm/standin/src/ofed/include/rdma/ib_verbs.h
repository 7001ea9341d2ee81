/* Debian's core has this function too, with another CRC. */
#include "abi.h"

enum ib_event_type { STANDIN_ABI };

const char *ib_event_msg(enum ib_event_type event);
