# Solves some of its test problems of least squares; a line of input has the number, the sizes and the tries.
- name: cminpack
  package: {registry: debian, name: cminpack, version: 1.3.6}
  sources: [dpmpar.c, enorm.c, lmder.c, lmder1.c, lmpar.c, qrfac.c, qrsolv.c, examples/lmddrv.c, "examples/ssq*.c"]
  inputs: {"-": cminpack.txt}

# Tracks a moving body with a Kalman filter, in single precision.
- name: eigen
  package: {registry: debian, name: eigen3, version: 3.4.0}
  flags: [-std=c++14, -DNDEBUG, -DEIGEN_DONT_VECTORIZE]

# Steers a chain of masses by model-predictive control.
- name: osqp
  package: {registry: crates, name: osqp-sys, version: 0.6.2}
  folder: osqp
  sources: ["src/*.c", "lin_sys/direct/qdldl/*.c", "lin_sys/direct/qdldl/*/src/*.c"]
  exclude: [src/ctrlc.c]
  includes:
    - include
    - lin_sys/direct/qdldl
    - lin_sys/direct/qdldl/amd/include
    - lin_sys/direct/qdldl/qdldl_sources/include
  headers:
    osqp_configure.h: "#define IS_LINUX"
    qdldl_types.h: |
      typedef int QDLDL_int; typedef double QDLDL_float; typedef unsigned char QDLDL_bool;
      #define QDLDL_INT_MAX 0x7fffffff

# Multiplies and inverts dense matrices, and finds their singular values.
- name: newmat
  package: {registry: debian, name: newmat, version: 1.10.4}
  sources: ["newmat[1-8].cpp", newmatex.cpp, newmatrm.cpp, bandmat.cpp, myexcept.cpp, submat.cpp, sort.cpp, svd.cpp]
  flags: [-std=c++11]
  headers: {config.h: ""}
