/* Runs a program whose code the driver supplies, perhaps from another machine.
 *
 *   executor --cortune-load COMMANDS REPLIES EVENTS PROGRAM ARGUMENTS...
 *
 * The capitals begin with three descriptors. This process, the loader, forks
 * the program and shares code and a table with it. So the program has no
 * thread, lock or descriptor of ours, may ask for code in a signal handler, and
 * may fork. channel.rs has the other end of the protocol, and layout.rs of the
 * table. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

enum { SITES = 1 << 20, COUNTED_TIERS = 2, FAILED = 125 };
enum { STUB_BYTES = 32, LIBRARY_VARIABLES = 1 << 12, COPIED_WORDS = 1 << 16 };
enum Operation { MAP, OPEN, FIND, WRITE, READ, WAKE, START };
/* A site asks for its first code, or for better code than that of a tier. */
enum Event { MISSING, HOT, ENDED = HOT + COUNTED_TIERS, KINDS = 4 };

#define TABLE_ADDRESS 0x10000000
#define CODE_ADDRESS 0x15000000
#define DATA_ADDRESS 0x20000000
/* The limit of a site whose request the driver has not answered. */
#define WAITING UINTPTR_MAX

typedef _Atomic uintptr_t Word;
typedef int Part(void *buffer);
typedef int Main(int count, char **arguments, char **environment);

struct Frames {
  uintptr_t code, code_end, unwinding, unwinding_end;
};

/* A library's thread-local variable, as __tls_get_addr knows it. */
struct Variable {
  uintptr_t module, offset;
};

static struct Table {
  Word code[SITES];
  /* The tier of that code plus one, or zero. */
  Word rank[SITES];
  Word counts[COUNTED_TIERS][SITES];
  Word limits[COUNTED_TIERS][SITES];
  Word branch_counts[SITES];
  Word sample_count, samples[SITES - 1];
  Word frame_words;
  struct Frames frames[SITES / 4 - 1];
  /* The driver does not use the rest. A set of bits needs no lock, and stays
   * whole if a thread dies at any point. */
  atomic_uint wanted[SITES * KINDS / 32], last_wanted, requests, answers;
  /* What the loader finds for the program after it has started. */
  struct Variable variables[LIBRARY_VARIABLES];
  uintptr_t copies[COPIED_WORDS];
} *const table = (struct Table *)TABLE_ADDRESS;

_Static_assert(TABLE_ADDRESS + sizeof *table <= CODE_ADDRESS, "the table fits");

struct Range {
  uint64_t start, end;
};

struct Start {
  uint64_t main, is_blocking, is_sampled, core, constructors, destructors;
  struct Range arrays[];
};

static int commands, replies, events;
static pid_t loader, program;
static const struct Start *start;

/* In the program ---------------------------------------------------------- */

static void wake(atomic_uint *counter) {
  ++*counter;
  syscall(SYS_futex, counter, FUTEX_WAKE, INT_MAX);
}

static void request(uint32_t site, enum Event kind) {
  unsigned bit = site * KINDS + kind, last = table->last_wanted;
  while (last < bit &&
         !atomic_compare_exchange_weak(&table->last_wanted, &last, bit)) {
  }
  table->wanted[bit / 32] |= 1U << bit % 32;
  wake(&table->requests);
}

/* Fails if the loader has gone. */
static int await_change(const Word *word, uintptr_t value) {
  static const struct timespec patience = {.tv_sec = 1};
  for (;;) {
    unsigned answers = table->answers;
    if (*word != value)
      return 1;
    if (kill(loader, 0) != 0 && errno == ESRCH)
      return *word != value;
    syscall(SYS_futex, &table->answers, FUTEX_WAIT, answers, &patience);
  }
}

/* Leaves errno and the float registers as they are. */
uintptr_t cortune_code_for(uint32_t site) {
  if (table->rank[site] == 0) {
    int error = errno;
    request(site, MISSING);
    if (!await_change(&table->rank[site], 0))
      _exit(FAILED);
    errno = error;
  }
  return table->code[site];
}

/* A stub comes here on its function's first call, with the site pushed or in
 * ip, and with the call's arguments in place. */
#if defined(__x86_64__)
__asm__(".text; .globl cortune_first_call; cortune_first_call:\n"
        "push %rbp; mov %rsp, %rbp\n"
        ".irp r, rax, rdi, rsi, rdx, rcx, r8, r9, r10, r11; push %\\r; .endr\n"
        "and $-16, %rsp; mov 8(%rbp), %edi; call cortune_code_for\n"
        "mov %rax, 8(%rbp); lea -72(%rbp), %rsp\n"
        ".irp r, r11, r10, r9, r8, rcx, rdx, rsi, rdi, rax; pop %\\r; .endr\n"
        "pop %rbp; ret");
#define PROGRAM_COUNTER gregs[REG_RIP]
#elif defined(__arm__)
__asm__(".text; .globl cortune_first_call\n"
        ".type cortune_first_call, %function; cortune_first_call:\n"
        "push {r0-r4, lr}; mov r0, ip; bl cortune_code_for\n"
        "mov ip, r0; pop {r0-r4, lr}; bx ip");
#define PROGRAM_COUNTER arm_pc
#else
/* Elsewhere the driver runs only ARM bitcode. */
#define PROGRAM_COUNTER pc
#endif

/* Runs a part that was left out, and returns the number of its exit. */
int cortune_cold(uint32_t site, uint32_t tier, void *buffer) {
  (void)tier;
  return ((Part *)cortune_code_for(site))(buffer);
}

/* Called when a counter of code in `tier` has reached its limit. Given a loop's
 * inputs and better code, finishes the loop there; or else returns -1. */
int cortune_hot(uint32_t site, uint32_t tier, void *buffer) {
  Word *limit = &table->limits[tier][site];
  if (table->rank[site] <= tier + 1) {
    int error = errno;
    *limit = WAITING;
    request(site, HOT + tier);
    if (start->is_blocking)
      await_change(limit, WAITING);
    errno = error;
    if (table->rank[site] <= tier + 1)
      return -1;
    *limit = 0;
  }
  return buffer ? ((Part *)table->code[site])(buffer) : -1;
}

static size_t frame_count(void) { return table->frame_words / 4; }

/* The unwinder asks these for the tables of an address. */
#ifdef __arm__
uintptr_t __gnu_Unwind_Find_exidx(uintptr_t address, int *entries) {
  for (size_t i = frame_count(); i-- > 0;) {
    const struct Frames *frames = &table->frames[i];
    if (frames->code <= address && address < frames->code_end) {
      *entries = (int)(frames->unwinding_end - frames->unwinding) / 8;
      return frames->unwinding;
    }
  }
  uintptr_t (*next)(uintptr_t, int *) = dlsym(RTLD_NEXT, __func__);
  return next(address, entries);
}
#else
void *_Unwind_Find_FDE(void *address, void *bases) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static size_t registered;
  static void (*add)(uintptr_t);
  static void *(*next)(void *, void *);
  pthread_mutex_lock(&lock);
  if (!next) {
    add = dlsym(RTLD_NEXT, "__register_frame");
    next = dlsym(RTLD_NEXT, __func__);
  }
  while (registered < frame_count())
    add(table->frames[registered++].unwinding);
  pthread_mutex_unlock(&lock);
  return next(address, bases);
}
#endif

static void take_sample(int signal, siginfo_t *cause, void *context) {
  (void)signal, (void)cause;
  uintptr_t index = table->sample_count++;
  if (index < SITES - 1)
    table->samples[index] =
        ((ucontext_t *)context)->uc_mcontext.PROGRAM_COUNTER;
}

/* Processor time interrupts no sleep, and SIGURG harms no other program. */
static void start_sampling(void) {
  struct sigaction action = {.sa_sigaction = take_sample,
                             .sa_flags = SA_SIGINFO | SA_RESTART};
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGURG};
  struct itimerspec period = {{.tv_nsec = 1000000}, {.tv_nsec = 1000000}};
  timer_t timer;
  sigaction(SIGURG, &action, NULL);
  if (timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) == 0)
    timer_settime(timer, 0, &period, NULL);
}

static void destruct(void) {
  for (uint64_t i = start->destructors; i-- > 0;) {
    struct Range array = start->arrays[start->constructors + i];
    for (void (**at)(void) = (void (**)(void))(uintptr_t)array.end;
         (uintptr_t)at > array.start;)
      (*--at)();
  }
}

/* Quick code has larger frames than the program was written for. */
static void enlarge_stack(void) {
  enum { ROOMY = 100 << 20 };
  struct rlimit stack;
  if (getrlimit(RLIMIT_STACK, &stack) == 0 && stack.rlim_cur < ROOMY) {
    stack.rlim_cur = stack.rlim_max < ROOMY ? stack.rlim_max : ROOMY;
    setrlimit(RLIMIT_STACK, &stack);
  }
}

static void run(int count, char **arguments) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  mprotect((void *)CODE_ADDRESS, DATA_ADDRESS - CODE_ADDRESS,
           PROT_READ | PROT_EXEC);
  enlarge_stack();
  /* Our failed searches are not the program's to see, or to free. */
  while (dlerror()) {
  }
  program_invocation_name = arguments[0];
  program_invocation_short_name = basename(arguments[0]);
  prctl(PR_SET_NAME, program_invocation_short_name);
  if (start->is_sampled)
    start_sampling();
  atexit(destruct);
  for (uint64_t i = 0; i < start->constructors; i++)
    for (Main **at = (Main **)(uintptr_t)start->arrays[i].start;
         (uintptr_t)at < start->arrays[i].end; at++)
      (*at)(count, arguments, environ);
  errno = 0;
  exit(((Main *)(uintptr_t)start->main)(count, arguments, environ));
}

/* In the loader ----------------------------------------------------------- */

static int open_self(void) {
  return open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
}

/* A lock lasts while its file is mapped, so the program holds this one, and so
 * do its children until they exec, whatever descriptors they close. */
static int is_presence_known;

static void *map_presence(void) {
  int file = open_self();
  void *mapping = mmap(NULL, 1, PROT_READ, MAP_SHARED, file, 0);
  is_presence_known = mapping != MAP_FAILED && flock(file, LOCK_SH) == 0;
  close(file);
  return mapping;
}

static int may_have_heirs(void) {
  return !is_presence_known || flock(open_self(), LOCK_EX | LOCK_NB) != 0;
}

static void transfer(int is_output, int stream, void *bytes, size_t size) {
  for (char *at = bytes; size > 0;) {
    ssize_t done = is_output ? write(stream, at, size) : read(stream, at, size);
    if (done > 0) {
      at += done;
      size -= done;
    } else if (done == 0 || errno != EINTR) {
      _exit(0);
    }
  }
}

static void reply(const void *bytes, uint64_t size) {
  transfer(1, replies, &size, sizeof size);
  transfer(1, replies, (void *)bytes, size);
}

static void report(enum Event kind, uint64_t value, uint64_t microseconds,
                   uint64_t peak_kib) {
  uint64_t event[] = {kind, value, microseconds, peak_kib};
  transfer(1, events, event, sizeof event);
}

static void *report_requests(void *unused) {
  for (;;) {
    unsigned requests = table->requests;
    for (unsigned word = 0; word <= table->last_wanted / 32; word++) {
      unsigned bits =
          table->wanted[word] ? atomic_exchange(&table->wanted[word], 0) : 0;
      for (; bits != 0; bits &= bits - 1) {
        unsigned bit = word * 32 + __builtin_ctz(bits);
        report(bit % KINDS, bit / KINDS, 0, 0);
      }
    }
    syscall(SYS_futex, &table->requests, FUTEX_WAIT, requests, NULL);
  }
  return unused;
}

static void *report_end(void *unused) {
  int status = 0;
  struct rusage used = {0};
  while (wait4(program, &status, 0, &used) < 0 && errno == EINTR) {
  }
  uint64_t has_heirs = may_have_heirs();
  uint64_t seconds = used.ru_utime.tv_sec + used.ru_stime.tv_sec;
  report(ENDED, has_heirs << 32 | status,
         seconds * 1000000 + used.ru_utime.tv_usec + used.ru_stime.tv_usec,
         used.ru_maxrss);
  return unused;
}

/* What goes to the whole process group has reached the program already. We get
 * it from its sender, and at once again from the driver. On a board we lead the
 * group, and every signal goes to all of it. */
static void forward(int signal, siginfo_t *cause, void *context) {
  enum { ECHO_MILLISECONDS = 200 };
  static int64_t echo_until[NSIG];
  (void)context;
  if (cause->si_code != SI_USER || getpgrp() == loader)
    return;
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  int64_t now = time.tv_sec * INT64_C(1000) + time.tv_nsec / 1000000;
  if (cause->si_pid != getppid())
    echo_until[signal] = now + ECHO_MILLISECONDS;
  else if (now < echo_until[signal] && getpgid(program) == getpgrp())
    echo_until[signal] = 0;
  else
    kill(program, signal);
}

static void launch(int count, char **arguments) {
  sigset_t all, before;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &before);
  void (*on_child)(int) = signal(SIGCHLD, SIG_DFL);
  void *presence = map_presence();
  loader = getpid();
  program = fork();
  if (program == 0) {
    close(commands), close(replies), close(events);
    signal(SIGCHLD, on_child);
    sigprocmask(SIG_SETMASK, &before, NULL);
    run(count, arguments);
  }
  munmap(presence, 1);
  for (int stream = 0; stream <= STDERR_FILENO; stream++)
    close(stream);
  if (start->core < CPU_SETSIZE) {
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(start->core, &cores);
    sched_setaffinity(0, sizeof cores, &cores);
  }
  pthread_t thread;
  if (program < 0 || pthread_create(&thread, NULL, report_requests, NULL) ||
      pthread_create(&thread, NULL, report_end, NULL))
    _exit(FAILED);

  static const int forwarded[] = {SIGHUP,  SIGINT,  SIGQUIT,
                                  SIGTERM, SIGUSR1, SIGUSR2};
  struct sigaction action = {.sa_sigaction = forward, .sa_flags = SA_SIGINFO};
  for (size_t i = 0; i < sizeof forwarded / sizeof *forwarded; i++) {
    sigaction(forwarded[i], &action, NULL);
    sigdelset(&all, forwarded[i]);
  }
  pthread_sigmask(SIG_SETMASK, &all, NULL);
}

static int map(uintptr_t address, uint64_t size, int sharing) {
  void *wanted = (void *)address;
  return mmap(wanted, size, PROT_READ | PROT_WRITE,
              sharing | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == wanted;
}

#include "symbols.def"

static void find_all(const char *names, size_t size) {
  uint64_t *found = malloc((size + 1) * sizeof *found), *next = found;
  if (!found)
    _exit(FAILED);
  for (const char *name = names; name < names + size; name += strlen(name) + 1)
    *next++ = find(name);
  reply(found, (next - found) * sizeof *found);
  free(found);
}

static void store(uintptr_t address, const void *bytes, size_t size) {
  if (address < CODE_ADDRESS) {
    for (size_t i = 0; i < size / sizeof(Word); i++)
      ((Word *)address)[i] = ((const uintptr_t *)bytes)[i];
    return;
  }
  memcpy((void *)address, bytes, size);
  __builtin___clear_cache((char *)address, (char *)address + size);
}

static void reply_with(const char *problem) {
  reply(problem, problem ? strlen(problem) : 0);
}

/* The program has executed its own file, which is ours. The driver has put at
 * its end the words of a command that runs the program, and their length. */
static int run_again(int count, char **arguments) {
  uint32_t size = 0;
  int file = open_self();
  off_t end = lseek(file, -(off_t)sizeof size, SEEK_END);
  if (read(file, &size, sizeof size) != sizeof size || size == 0) {
    fputs("cortune: error: on a board, a program under cortune jit cannot "
          "execute its own file\n",
          stderr);
    return FAILED;
  }
  char *words = malloc(size);
  char **command = (char **)calloc(size + count + 2, sizeof *command);
  if (words && command &&
      pread(file, words, size, end - size) == (ssize_t)size) {
    char **next = command;
    for (char *word = words; word < words + size; word += strlen(word) + 1)
      *next++ = word;
    *next++ = count > 0 ? arguments[0] : "";
    *next++ = "--";
    for (int i = 1; i < count; i++)
      *next++ = arguments[i];
    execv(words, command);
  }
  perror("cortune: error: cannot run the program again");
  free((void *)command);
  free(words);
  return FAILED;
}

int main(int count, char **arguments) {
  enum { OWN_ARGUMENTS = 5 };
  if (count <= OWN_ARGUMENTS || strcmp(arguments[1], "--cortune-load") != 0)
    return run_again(count, arguments);
  commands = (int)strtol(arguments[2], NULL, 0);
  replies = (int)strtol(arguments[3], NULL, 0);
  events = (int)strtol(arguments[4], NULL, 0);
  if (!map(TABLE_ADDRESS, DATA_ADDRESS - TABLE_ADDRESS, MAP_SHARED)) {
    perror("cortune: error: cannot map memory for the program's code");
    return FAILED;
  }
  for (;;) {
    struct {
      uint32_t operation, size;
      uint64_t address;
    } command;
    transfer(0, commands, &command, sizeof command);
    if (command.operation == READ) {
      reply((void *)(uintptr_t)command.address, command.size);
      continue;
    }
    char *payload = malloc(command.size + 1);
    if (!payload)
      return FAILED;
    transfer(0, commands, payload, command.size);
    switch (command.operation) {
    case MAP:
      reply_with(map(DATA_ADDRESS, command.address, MAP_PRIVATE) ? NULL
                                                                 : "refused");
      break;
    case OPEN:
      reply_with(dlopen(payload, RTLD_LAZY | RTLD_GLOBAL) ? NULL : dlerror());
      break;
    case FIND:
      find_all(payload, command.size);
      break;
    case WRITE:
      store(command.address, payload, command.size);
      break;
    case WAKE:
      wake(&table->answers);
      break;
    default:
      start = (struct Start *)payload;
      launch(count - OWN_ARGUMENTS, arguments + OWN_ARGUMENTS);
    }
    free(payload);
  }
}
