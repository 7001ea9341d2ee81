obj-m += nvidia.o
nvidia-y := nvidia/gpu.o
