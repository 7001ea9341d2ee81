#include <linux/module.h>

int nvidia_p2p_get_pages(unsigned long address);
int nvidia_p2p_get_pages(unsigned long address)
{
	return 0;
}
EXPORT_SYMBOL(nvidia_p2p_get_pages);

MODULE_VERSION("@VERSION@");
MODULE_LICENSE("Dual MIT/GPL");
