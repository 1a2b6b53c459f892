@ Run-time helpers that LLVM calls and libgcc has under other names only.

  .weak __aeabi_d2h
  .hidden __aeabi_d2h
  .type __aeabi_d2h, %function
__aeabi_d2h:
  b __gnu_d2h_ieee

  .section .note.GNU-stack, "", %progbits
