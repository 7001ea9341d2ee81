#!/bin/sh
# Open MPI starts its daemon on other hosts through this, so that their ranks get the vendor's libraries too.
LD_LIBRARY_PATH=@LIBRARIES@${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} exec "$@"
