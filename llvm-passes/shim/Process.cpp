// State that LLVM keeps for the whole process: its options and its way of
// failing.

#include "shim/Process.h"
#include "pipeline/Options.h"
#include "shim/Sink.h"

#include "llvm/Support/Allocator.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/ErrorHandling.h"

#include <array>
#include <csignal>
#include <fcntl.h>
#include <string>
#include <unistd.h>

using namespace llvm;
using namespace cortune;

namespace {

constexpr StringLiteral Crashed = "LLVM crashed on this input";

std::string FailurePrefix;
thread_local std::string RecoveredCause;

/// Uses only calls that are safe in a signal handler.
[[noreturn]] void exitBecause(StringRef Cause) {
  for (StringRef Part :
       {StringRef(FailurePrefix), StringRef(": "), Cause, StringRef("\n")})
    if (write(STDERR_FILENO, Part.data(), Part.size()) < 0)
      break;
  _exit(EXIT_FAILURE);
}

void onFatalError(void * /*Context*/, const char *Reason,
                  bool /*WantsReport*/) {
  if (CrashRecoveryContext *Recovery = CrashRecoveryContext::GetCurrent()) {
    RecoveredCause = StringRef(Reason).trim();
    Recovery->HandleExit(EXIT_FAILURE);
  }
  exitBecause(StringRef(Reason).trim());
}

void onCrash(int /*Signal*/) { exitBecause(Crashed); }

/// LLVM prints an option's complaint straight to standard error; the driver
/// words its own.
class SilencedErrors {
public:
  SilencedErrors() {
    int Null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(Null, STDERR_FILENO);
    close(Null);
  }
  SilencedErrors(const SilencedErrors &) = delete;
  SilencedErrors &operator=(const SilencedErrors &) = delete;
  ~SilencedErrors() {
    dup2(Saved, STDERR_FILENO);
    close(Saved);
  }

private:
  int Saved = dup(STDERR_FILENO);
};

} // namespace

void cortune::recovering(CortuneSink Errors, function_ref<void()> Work) {
  CrashRecoveryContext::Enable();
  RecoveredCause = Crashed;
  if (!CrashRecoveryContext().RunSafely(Work))
    send(Errors, RecoveredCause);
}

void cortuneListOptions(CortuneSink Names) {
  for (const auto &[Name, Option] : cl::getRegisteredOptions())
    if (!Name.starts_with("help") && Name != "h" && Name != "version")
      send(Names, Name);
}

int cortuneSetOption(const char *Name, const char *Value, int Keeps) {
  SilencedErrors Silence;
  bool Accepted = setOption(Name, Value);
  cl::Option *Option = cl::getRegisteredOptions().lookup(Name);
  if (Keeps == 0 && Option != nullptr)
    Option->reset();
  return Accepted ? 1 : 0;
}

void cortuneExpandResponseFile(const char *Argument, CortuneSink Arguments) {
  BumpPtrAllocator Storage;
  SmallVector<const char *> Expanded{Argument};
  // clang reads the file again and reports what is wrong with it.
  consumeError(cl::ExpansionContext(Storage, cl::TokenizeGNUCommandLine)
                   .expandResponseFiles(Expanded));
  for (const char *Each : Expanded)
    send(Arguments, Each);
}

void cortuneExitOnFailure(const char *Prefix) {
  FailurePrefix = Prefix;
  remove_fatal_error_handler();
  install_fatal_error_handler(onFatalError);
  remove_bad_alloc_error_handler();
  install_bad_alloc_error_handler(onFatalError);
  install_out_of_memory_new_handler();

  // Rust has given the thread a signal stack, so a stack overflow is reported
  // too.
  struct sigaction Action = {};
  Action.sa_handler = onCrash;
  Action.sa_flags = SA_ONSTACK;
  for (int Signal :
       std::array{SIGSEGV, SIGBUS, SIGILL, SIGABRT, SIGFPE, SIGTRAP})
    sigaction(Signal, &Action, nullptr);
}
