/* What tiered execution needs from LLVM's C++ API. The driver decides what to
 * compile, count, inline and leave out; these functions carry it out. */
#ifndef CORTUNE_SHIM_JIT_JIT_H
#define CORTUNE_SHIM_JIT_JIT_H

#include "shim/Shim.h"

#ifdef __cplusplus
extern "C" {
#endif

/* In place of an index. */
static const uint32_t CortuneNone = 0xffffffffU;

struct CortuneList {
  const uint32_t *Items;
  size_t Count;
};

/* A program whose functions are read on demand, for one thread at a time.
 * Functions are numbered in the file's order, blocks in reverse post-order. */
struct CortuneProgram;

/* The bytes must end in a zero that Size leaves out, and outlive the result.
 * The first reader of a function checks it, and drops what only an optimiser
 * needs. */
struct CortuneProgram *cortuneOpenProgram(const char *Data, size_t Size,
                                          const char *Name, bool IsFirst,
                                          struct CortuneSink Errors);

/* Lays out its types as the target's backend will, whatever the file says. */
void cortuneTargetProgram(struct CortuneProgram *Program, const char *Triple);

/* The program's module, which stays the program's. */
LLVMModuleRef cortuneProgramModule(struct CortuneProgram *Program);

/* Gives the name of each function, and of each symbol that a library must
 * supply. */
void cortuneListProgram(struct CortuneProgram *Program,
                        struct CortuneSink Functions,
                        struct CortuneSink Imports);

/* Whether anything refers to an import. This reads the whole program. */
bool cortuneUsesImport(struct CortuneProgram *Program, const char *Name);

struct CortuneBlock {
  uint32_t Size;
  uint32_t Dominator;
  /* The header of the innermost loop that holds the block. */
  uint32_t Loop;
  /* For a header, that of the loop around its own. */
  uint32_t OuterLoop;
  /* Whether it can run only in its function's own frame. */
  bool IsPinned;
  struct CortuneList Successors;
  /* The program's own functions, one for each direct call. */
  struct CortuneList Callees;
};

struct CortuneShape {
  const struct CortuneBlock *Blocks;
  size_t Count;
  /* Whether the source forbids optimising it. */
  bool IsFixed;
  bool IsInlinable;
  /* Whether it kept in memory what an optimiser would have put in registers. */
  bool IsUnoptimised;
};

/* The result lasts as long as the program. */
struct CortuneShape cortuneReadFunction(struct CortuneProgram *Program,
                                        uint32_t Function,
                                        struct CortuneSink Errors);

/* What becomes of one block in a version. */
struct CortuneStep {
  uint32_t Block;
  /* The addresses of the word that counts its runs and of the count at which it
   * asks for better code, or zero. */
  uint64_t Counter, Limit;
  /* What the executor calls the code that starts here. */
  uint32_t Site;
  /* The blocks that such code stands for, unless they are the whole body. */
  struct CortuneList Part;
  /* Whether that code always runs in their place. */
  bool IsLeftOut;
  /* For each successor, or none. */
  struct CortuneList Weights;
  /* For each callee, the body to inline: zero is a plain call of the version
   * itself. */
  struct CortuneList Bodies;
};

struct CortuneBody {
  uint32_t Function;
  const struct CortuneStep *Steps;
  size_t Count;
};

struct CortuneVersion {
  uint32_t Tier;
  /* The blocks of a version that is only a part of a function. */
  struct CortuneList Part;
  /* The version's own, then those to inline, each after its caller. */
  const struct CortuneBody *Bodies;
  size_t Count;
};

/* Gives a module that defines one function. It knows the others as
 * ".stub.INDEX". */
LLVMModuleRef cortuneBuildVersion(struct CortuneProgram *Program,
                                  const struct CortuneVersion *Version,
                                  struct CortuneSink Errors);

/* Gives a module with all variables and assembly, and one called Symbol. */
LLVMModuleRef cortuneBuildData(struct CortuneProgram *Program,
                               const char *Symbol, struct CortuneSink Errors);

struct CortuneTraits {
  bool IsSigned, IsUnsigned, IsResultAddress;
  bool ReturnsTwice, GuardsArrays;
  /* Whether anything else changes the code that is needed. */
  bool IsUnusual;
  /* Of an argument that is copied to the stack, or else zero. */
  uint8_t CopyAlignment;
  uint32_t CopyBytes;
};

/* The 64 bits of an integer constant that start at bit 64 * Index. */
uint64_t cortuneConstantWord(LLVMValueRef Integer, uint32_t Index);

/* Index is as in the C interface's functions for attributes. */
struct CortuneTraits cortuneTraits(LLVMValueRef CallOrFunction, uint32_t Index);

/* Optimises and generates code for one tier, for one thread at a time. */
struct CortuneBackend;

struct CortuneBackend *cortuneCreateBackend(const char *Triple, const char *CPU,
                                            const char *Level);

/* Passes is in opt's syntax; if empty, the backend's level decides. */
void cortuneOptimiseVersion(struct CortuneBackend *Backend,
                            LLVMModuleRef Module, const char *Passes,
                            struct CortuneSink Errors);

/* Makes calls bypass the stubs: straight to ".final.INDEX" where IsFinal says
 * so, or else through the array of addresses at Slots. */
void cortuneBypassStubs(LLVMModuleRef Module, uint64_t Slots,
                        const bool *IsFinal);

/* Writes an object in which the module's first function is called Symbol. */
void cortuneGenerateVersion(struct CortuneBackend *Backend,
                            LLVMModuleRef Module, const char *Symbol,
                            struct CortuneSink Object,
                            struct CortuneSink Errors);

/* The process that objects are linked into. Zero stands for failure. */
struct CortuneProcess {
  void *Context;
  uint64_t (*Find)(void *Context, const char *Name, size_t Size);
  uint64_t (*Reserve)(void *Context, uint64_t Size, uint64_t Alignment,
                      bool IsWritable);
  void (*Write)(void *Context, uint64_t Address, const char *Data, size_t Size);
  void (*NoteSection)(void *Context, const char *Name, size_t Size,
                      uint64_t Start, uint64_t End);
  void (*NoteSymbol)(void *Context, const char *Name, size_t Size,
                     uint64_t Address);
};

/* An ORC session, for one thread at a time. */
struct CortuneLinker;

struct CortuneLinker *cortuneCreateLinker(const char *Triple);

/* Links an object and gives the address of its Symbol. */
uint64_t cortuneLink(struct CortuneLinker *Linker,
                     struct CortuneProcess Process, const char *Object,
                     size_t Size, const char *Symbol,
                     struct CortuneSink Errors);

#ifdef __cplusplus
}
#endif

#endif
