// Input, environment, signals, children and descriptors; then death.
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static volatile int noted;

APART void new_in_handler(int signal) { noted += signal; }
static void handle(int signal) { new_in_handler(signal); }
APART int new_in_child(void) { return noted % 100; }
APART int new_after_failure(void) { return errno; }
APART void new_after_closing(void) { printf("noted %d\n", noted); }
APART void new_in_orphan(void) { puts("the orphan goes on"); }

int main(int count, char **arguments) {
  setvbuf(stdout, NULL, _IONBF, 0);
  printf("%d '%s' %s\n", count, arguments[count - 1], getenv("GREETING"));
  for (int letter; (letter = getchar()) != EOF;)
    putchar(letter ^ 1);

  signal(SIGUSR1, handle);
  for (int i = 0; i < 30; i++)
    raise(SIGUSR1);

  int status = 0;
  noted += 7;
  if (fork() == 0)
    _exit(new_in_child());
  wait(&status);
  printf("child %d\n", WEXITSTATUS(status));
  printf("no more children: %d\n",
         wait(NULL) < 0 && new_after_failure() == ECHILD);

  for (int descriptor = 3; descriptor < 256; descriptor++)
    close(descriptor);
  new_after_closing();

  int parent_lives[2];
  if (pipe(parent_lives) == 0 && fork() == 0) {
    close(parent_lives[1]);
    if (read(parent_lives[0], &status, 1) == 0) {
      // By then the compiler has usually gone too.
      usleep(100000);
      new_in_orphan();
    }
    return 0;
  }
  raise(SIGTERM);
}
