#!/bin/bash
# Builds bench/roofline.cpp against the core, without R, and runs it on the GPU.
# NVIDIA's driver may need OCL_ICD_VENDORS, which only the R package sets by itself.
set -euo pipefail
cd "$(dirname "$0")/.."
make -s -j"$(nproc)" -f tests/cpp/Makefile .build/plain/roofline.exe
.build/plain/roofline.exe
