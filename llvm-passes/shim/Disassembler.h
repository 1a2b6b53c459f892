/* Decodes ARM and Thumb instructions with LLVM's MC layer, operands included.
 */
#ifndef CORTUNE_SHIM_DISASSEMBLER_H
#define CORTUNE_SHIM_DISASSEMBLER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct CortuneDisassembler;

/* A register or an immediate. Implicit registers follow the explicit operands.
 */
struct CortuneOperand {
  const char *Register; /* LLVM's name, empty for "no register", null for an
                           immediate */
  int64_t Immediate;
  bool IsResult;
  bool IsPredicate;
  bool IsTied; /* a source that must be the same register as a result */
  bool IsImplicit;
  bool IsInList; /* a register of a list of any length */
};

/* Valid until the disassembler is used again. */
struct CortuneInstruction {
  const char *Opcode;
  const struct CortuneOperand *Operands;
  size_t OperandCount;
};

struct CortuneDisassembler *cortuneCreateDisassembler(bool Thumb);
void cortuneDisposeDisassembler(struct CortuneDisassembler *Disassembler);

/* Returns false if the bytes are no instruction. A Thumb `it` affects the calls
 * that follow. */
bool cortuneDecode(struct CortuneDisassembler *Disassembler,
                   const uint8_t *Bytes, size_t Size,
                   struct CortuneInstruction *Result);

/* The assembly text of the instruction last decoded, were it at this address.
 */
const char *cortunePrintDecoded(struct CortuneDisassembler *Disassembler,
                                uint64_t Address);

#ifdef __cplusplus
}
#endif

#endif
