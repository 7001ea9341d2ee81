#include <linux/module.h>

int storage_needs_no_core;

MODULE_LICENSE("GPL");
