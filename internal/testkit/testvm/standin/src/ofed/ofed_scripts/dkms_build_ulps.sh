#!/bin/sh
dpkg-query --status iser-dkms >/dev/null 2>&1 || echo "Package 'iser-dkms' is not installed"
