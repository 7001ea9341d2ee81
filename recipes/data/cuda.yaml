# What build --cuda adds to a source bundle.
format: 1
recipes:
  - match: [ucx, perftest, openmpi]
    reason: >-
      These can use GPU memory. NVIDIA's CUDA is taken if an apt source offers it; version 12 first, because the sources of 24.10 and before predate 13.
      It lies in /usr/local/cuda, and has stubs in place of the driver's libraries, which dpkg-shlibdeps looks for by their SONAMEs.
    cuda: true
    build:
      toolkit:
        - [cuda-cudart-dev-12-*, cuda-nvml-dev-12-*, cuda-nvcc-12-*]
        - [cuda-cudart-dev-*, cuda-nvml-dev-*, cuda-nvcc-*]
        - [cuda-toolkit]
        - [nvidia-cuda-dev]
      setup: |
        cuda=/usr
        if [ -e /usr/local/cuda/include/cuda.h ]; then
          cuda=/usr/local/cuda stubs=$(mktemp -d "$PWD/../stubs.XXXXXX")
          for name in libcuda.so libnvidia-ml.so; do ln -s "$cuda/lib64/stubs/$name" "$stubs/$name.1"; done
          export LD_LIBRARY_PATH="$stubs:$cuda/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
          export LIBRARY_PATH="${LIBRARY_PATH:+$LIBRARY_PATH:}$cuda/lib64/stubs"
        fi

  - match: [ucx]
    reason: A build profile makes ucx-cuda, which holds all of UCX's modules that link CUDA.
    cuda: true
    build:
      setup: |
        export DEB_BUILD_PROFILES="${DEB_BUILD_PROFILES:+$DEB_BUILD_PROFILES }cuda"

  - match: [openmpi]
    reason: Collectives on GPU memory need CUDA in Open MPI itself. It opens libcuda only if the node has it.
    cuda: true
    build:
      setup: |
        export CONFIG_ARGS="$CONFIG_ARGS --with-cuda=$cuda"

  - match: [perftest]
    reason: >-
      Linked with libcuda, none of its programs would start on a node without the GPU driver. So -lcuda finds a stand-in, which opens
      libcuda at the first call and passes on the arguments. Those of the functions that perftest calls are all integers and pointers.
    cuda: true
    build:
      setup: |
        export CUDA_H_PATH="$cuda/include/cuda.h"
        late=$(mktemp -d "$PWD/../late.XXXXXX")
        cat >"$late/late.c" <<'END'
        #include <dlfcn.h>
        #include <stdio.h>
        #include <stdlib.h>
        #define WORDS long a, long b, long c, long d, long e, long f, long g, long h
        #define LATE(name) int name(WORDS) { return ((int (*)(WORDS))find(#name))(a, b, c, d, e, f, g, h); }
        static void *find(const char *name) {
          void *library = dlopen("libcuda.so.1", RTLD_NOW), *function = library ? dlsym(library, name) : NULL;
          if (!function) {
            fprintf(stderr, "GPU memory needs NVIDIA's driver: %s\n", dlerror());
            exit(1);
          }
          return function;
        }
        END
        nm -D --defined-only "$(cc -print-file-name=libcuda.so)" | sed -n 's/.* T \(cu[A-Za-z0-9_]*\).*/LATE(\1)/p' >>"$late/late.c"
        (cd "$late" && cc -Os -fPIC -fvisibility=hidden -c late.c && ar rcD late.a late.o)
        mkdir "$late/$(cc -print-multiarch)"
        echo "INPUT(\"$late/late.a\" -ldl)" >"$late/$(cc -print-multiarch)/libcuda.so"
        export LIBRARY_PATH="$late${LIBRARY_PATH:+:$LIBRARY_PATH}"

  - match: [perftest, openmpi, mlnx-ofed-cuda]
    reason: With a GPU, these use its driver. Debian's and NVIDIA's both have these names.
    cuda: true
    suggests: [libcuda1 | libcuda.so.1]

  - match: [mlnx-ofed-cuda]
    reason: This selects what a GPU node needs in user space, but for the GPU's driver.
    cuda: true
    kind: user-meta
    suggests: [libnvidia-ml1 | libnvidia-ml.so.1]
    description: |-
      UCX, Open MPI and perftest for GPU memory
      This metapackage selects the parts of NVIDIA's InfiniBand stack that were
      compiled with CUDA. They need libcuda and libnvidia-ml from the GPU driver,
      which may be Debian's, NVIDIA's, or that of a container's host.
    selects: [ucx, ucx-cuda, openmpi, perftest, ibverbs-providers]
