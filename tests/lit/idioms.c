// Each fixed-point idiom becomes its instruction.
// RUN: %clang -O3 -S %S/../exec/idioms.c -o - | FileCheck %S/../exec/idioms.c
// RUN: %clang -O3 -S %S/../exec/wide_parameters.c -o - \
// RUN:   | FileCheck %S/../exec/wide_parameters.c
