// Runs commands on a board, one at a time, and counts what they cost.
//
// It is C because a stock Rust toolchain cannot build for ARM. It speaks the
// frames of protocol.rs on its standard streams, and ends, with the command,
// when its input does.

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { START = 'S', INPUT = 'I', SIGNAL = 'K' };
enum { READY = 'R', STDOUT = 'O', STDERR = 'E', WANTS_INPUT = 'W', END = 'X' };
enum { NO_LIMIT, TIME_LIMIT, MEMORY_LIMIT, OUTPUT_LIMIT };
enum {
  MOST_PAYLOAD = 1 << 20,
  OUTPUT_CHUNK = 1 << 16,
  WATCH_MILLISECONDS = 50
};

// A limit of zero is none. The strings are the folder, the input file, the
// arguments and then the variables. With an input file, output is held back
// until the end, so that sshd takes no time from the command.
struct start {
  uint64_t nanoseconds, memory_bytes, output_bytes, arguments, variables,
      inherits_environment;
  char strings[];
};

struct end {
  uint64_t start_error, status, limit, is_disk_full;
  uint64_t nanoseconds, cpu_nanoseconds, cycles, instructions, counter_error;
};

static union {
  struct start start;
  char bytes[MOST_PAYLOAD];
} payload;
static pid_t child;
static int child_signals;

static void kill_command(int signal) {
  if (child > 0)
    kill(-child, signal);
}

static _Noreturn void quit(int status) {
  kill_command(SIGKILL);
  if (child > 0)
    waitpid(child, NULL, 0);
  _exit(status);
}

static int must(int result) {
  if (result < 0)
    quit(EXIT_FAILURE);
  return result;
}

static void read_all(void *bytes, size_t length) {
  for (size_t done = 0; done < length;) {
    ssize_t more = read(STDIN_FILENO, (char *)bytes + done, length - done);
    if (more <= 0)
      quit(EXIT_SUCCESS);
    done += more;
  }
}

static void write_all(const void *bytes, size_t length) {
  for (size_t done = 0; done < length;)
    done +=
        must(write(STDOUT_FILENO, (const char *)bytes + done, length - done));
}

static void send_frame(uint32_t kind, const void *bytes, uint32_t length) {
  write_all((uint32_t[]){kind, length}, 2 * sizeof(uint32_t));
  write_all(bytes, length);
}

// A signal's number stands in the header, so as not to overwrite input that is
// yet to be passed on.
static uint32_t receive_frame(uint32_t *length) {
  uint32_t header[2];
  read_all(header, sizeof header);
  if (header[0] == SIGNAL) {
    kill_command((int)header[1]);
    return SIGNAL;
  }
  *length = header[1];
  if (*length > MOST_PAYLOAD)
    quit(EXIT_FAILURE);
  read_all(payload.bytes, *length);
  return header[0];
}

static uint64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

static uint64_t nanoseconds(struct timeval time) {
  return time.tv_sec * UINT64_C(1000000000) + time.tv_usec * UINT64_C(1000);
}

// Counts in the next child, from its exec on. Returns -1 if the machine cannot.
static int open_counter(uint64_t event) {
  struct perf_event_attr wanted = {.type = PERF_TYPE_HARDWARE,
                                   .size = sizeof wanted,
                                   .config = event,
                                   .read_format =
                                       PERF_FORMAT_TOTAL_TIME_ENABLED |
                                       PERF_FORMAT_TOTAL_TIME_RUNNING,
                                   .disabled = 1,
                                   .enable_on_exec = 1,
                                   .inherit = 1,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1};
  // Linux refuses PERF_FLAG_FD_CLOEXEC before 3.14.
  int counter = syscall(SYS_perf_event_open, &wanted, 0, -1, -1, 0);
  if (counter < 0) {
    // The counters of the Cortex-A8 and A9 cannot tell the kernel from the
    // program.
    wanted.exclude_kernel = wanted.exclude_hv = 0;
    counter = syscall(SYS_perf_event_open, &wanted, 0, -1, -1, 0);
  }
  if (counter >= 0)
    fcntl(counter, F_SETFD, FD_CLOEXEC);
  return counter;
}

static uint64_t close_counter(int counter) {
  struct {
    uint64_t count, enabled, running;
  } result;
  bool has_counted = read(counter, &result, sizeof result) == sizeof result &&
                     result.running > 0;
  close(counter);
  // Scaled up for the time in which another user had the counter.
  return has_counted ? (uint64_t)((double)result.count * result.enabled /
                                  result.running)
                     : 0;
}

// The command's resident memory, less what files back.
static uint64_t memory_in_use(void) {
  char path[sizeof "/proc/2147483647/statm"];
  snprintf(path, sizeof path, "/proc/%d/statm", child);
  FILE *file = fopen(path, "r");
  if (!file)
    return 0;
  enum { LONGEST_LINE = 128, DECIMAL = 10 };
  char line[LONGEST_LINE], *next = fgets(line, sizeof line, file);
  fclose(file);
  if (!next)
    return 0;
  // The fields are the size, the resident part, and the part of that which
  // files back.
  strtoul(next, &next, DECIMAL);
  uint64_t resident = strtoul(next, &next, DECIMAL);
  return (resident - strtoul(next, &next, DECIMAL)) * sysconf(_SC_PAGESIZE);
}

static char *next_string(char *string) { return string + strlen(string) + 1; }

// Returns only if that fails.
static void become_command(const int streams[3]) {
  struct start *start = &payload.start;
  char *folder = start->strings, *string = next_string(next_string(folder));
  char **arguments = (char **)calloc(start->arguments + 1, sizeof *arguments);
  for (uint64_t index = 0; index < start->arguments;
       index++, string = next_string(string))
    arguments[index] = string;
  char **environment =
      (char **)calloc(start->variables + 1, sizeof *environment);
  for (uint64_t index = 0; index < start->variables;
       index++, string = next_string(string))
    environment[index] = string;
  if (start->inherits_environment) {
    for (char **variable = environment; *variable; variable++)
      putenv(*variable);
    environment = environ;
  }

  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (int number = 1; number < NSIG; number++)
    signal(number, SIG_DFL);
  sigprocmask(SIG_SETMASK, &(sigset_t){0}, NULL);
  // If memory runs out, the kernel should kill the command and not sshd.
  (void)!write(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC), "1000",
               strlen("1000"));
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  if (start->output_bytes)
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){start->output_bytes + 1,
                                             start->output_bytes + 1});
  for (int stream = 0; stream < 3; stream++)
    if (dup2(streams[stream], stream) < 0)
      return;
  if (chdir(folder) < 0)
    return;
  // execvpe would hand a program for another machine to the shell, as a script.
  (strchr(*arguments, '/') ? execve : execvpe)(*arguments, arguments,
                                               environment);
}

// Opens both ends of each stream. Returns whether they are files rather than
// pipes.
static bool open_streams(int ours[3], int theirs[3]) {
  const char *input = next_string(payload.start.strings);
  for (int stream = 0; stream < 3; stream++) {
    if (!*input) {
      int ends[2], our_end = stream == STDIN_FILENO;
      must(pipe2(ends, O_CLOEXEC));
      ours[stream] = ends[our_end];
      theirs[stream] = ends[!our_end];
      fcntl(ours[stream], F_SETFL, O_NONBLOCK);
    } else if (stream == STDIN_FILENO) {
      ours[stream] = -1;
      theirs[stream] = must(open(input, O_RDONLY | O_CLOEXEC));
    } else {
      theirs[stream] =
          must(open("held", O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
      ours[stream] = must(open("held", O_RDONLY | O_CLOEXEC));
      unlink("held");
    }
  }
  return *input;
}

static void close_stream(int *stream) {
  close(*stream);
  *stream = -1;
}

// Sends on what one read gives, and returns its length.
static size_t pass_output(int ours[3], int stream) {
  static char chunk[OUTPUT_CHUNK];
  ssize_t length = read(ours[stream], chunk, sizeof chunk);
  if (length <= 0) {
    close_stream(&ours[stream]);
    return 0;
  }
  send_frame(stream == STDOUT_FILENO ? STDOUT : STDERR, chunk, length);
  return length;
}

static bool has_ended(void) {
  struct signalfd_siginfo signal;
  (void)!read(child_signals, &signal, sizeof signal);
  siginfo_t info = {0};
  return waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
         info.si_pid;
}

// Serves the command's streams until it ends. Returns the limit that it has
// passed, if any.
static int watch(const struct start *limits, int ours[3], bool is_held,
                 uint64_t started) {
  uint32_t passed = 0, received = 0;
  if (!is_held)
    send_frame(WANTS_INPUT, NULL, 0);
  for (;;) {
    struct pollfd ready[] = {
        {passed < received ? ours[STDIN_FILENO] : -1, POLLOUT, 0},
        {is_held ? -1 : ours[STDOUT_FILENO], POLLIN, 0},
        {is_held ? -1 : ours[STDERR_FILENO], POLLIN, 0},
        {STDIN_FILENO, POLLIN, 0},
        {child_signals, POLLIN, 0}};
    const struct pollfd *frames = &ready[3], *ending = &ready[4];
    bool is_limited = limits->nanoseconds || limits->memory_bytes;
    poll(ready, sizeof ready / sizeof *ready,
         is_limited ? WATCH_MILLISECONDS : -1);
    if (ending->revents && has_ended())
      return NO_LIMIT;
    if (limits->nanoseconds && now() - started > limits->nanoseconds)
      return TIME_LIMIT;
    if (limits->memory_bytes && memory_in_use() > limits->memory_bytes)
      return MEMORY_LIMIT;

    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
      if (ready[stream].revents)
        pass_output(ours, stream);
    if (ready[STDIN_FILENO].revents) {
      ssize_t length =
          write(ours[STDIN_FILENO], payload.bytes + passed, received - passed);
      passed += length > 0 ? length : 0;
      if (length < 0 && errno != EAGAIN)
        close_stream(&ours[STDIN_FILENO]);
      else if (passed == received)
        send_frame(WANTS_INPUT, NULL, 0);
    }
    if (frames->revents && receive_frame(&received) == INPUT) {
      passed = 0;
      if (received == 0)
        close_stream(&ours[STDIN_FILENO]);
    }
  }
}

static void run(void) {
  const struct start limits = payload.start;
  struct end end = {0};
  int ours[3], theirs[3], failure[2];
  bool is_held = open_streams(ours, theirs);
  must(pipe2(failure, O_CLOEXEC));
  int cycles = open_counter(PERF_COUNT_HW_CPU_CYCLES);
  end.counter_error = cycles < 0 ? errno : 0;
  int instructions = open_counter(PERF_COUNT_HW_INSTRUCTIONS);

  uint64_t started = now();
  child = must(fork());
  if (child == 0) {
    become_command(theirs);
    _exit(write(failure[1], &(uint64_t){errno}, sizeof(uint64_t)) < 0);
  }
  for (int stream = 0; stream < 3; stream++)
    close(theirs[stream]);
  close(failure[1]);
  must(read(failure[0], &end.start_error, sizeof end.start_error));
  close(failure[0]);

  end.limit = watch(&limits, ours, is_held, started);
  end.nanoseconds = now() - started;
  kill_command(SIGKILL);
  kill(child, SIGKILL);
  int status;
  struct rusage usage;
  must(wait4(child, &status, 0, &usage));
  child = 0;
  end.status = status;
  end.cpu_nanoseconds =
      nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime);
  end.cycles = close_counter(cycles);
  end.instructions = close_counter(instructions);
  struct statvfs disk;
  end.is_disk_full =
      statvfs(".", &disk) == 0 && disk.f_blocks > 0 && disk.f_bavail == 0;

  close_stream(&ours[STDIN_FILENO]);
  bool is_too_long = WIFSIGNALED(status) && WTERMSIG(status) == SIGXFSZ;
  for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
    uint64_t length = 0;
    while (ours[stream] >= 0)
      length += pass_output(ours, stream);
    is_too_long |= length > limits.output_bytes;
  }
  if (limits.output_bytes && is_too_long)
    end.limit = OUTPUT_LIMIT;
  send_frame(END, &end, sizeof end);
}

int main(void) {
  sigset_t children;
  sigemptyset(&children);
  sigaddset(&children, SIGCHLD);
  sigprocmask(SIG_BLOCK, &children, NULL);
  child_signals = must(signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK));
  signal(SIGPIPE, SIG_IGN);
  signal(SIGHUP, quit);
  signal(SIGTERM, quit);

  send_frame(READY, NULL, 0);
  for (uint32_t length;;)
    if (receive_frame(&length) == START)
      run();
}
