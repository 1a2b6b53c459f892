// A library without a main. A FINDS line has words of what data flow must find
// in the optimised function below it.
struct Stream { int level, flags; char *next; };
void log_event(void);

// FINDS: reloaded: `s->level` is loaded again, as the store to `*s->next` at leftovers.c:9
int reloaded(struct Stream *s) {
  int before = s->level;
  *s->next = 1;
  return before * s->level;
}

// FINDS: overwritten: `s->flags` is stored more than once, as the call of `log_event`
void overwritten(struct Stream *s) {
  s->flags = 1;
  log_event();
  s->flags = 2;
}

// FINDS: hoistable: is computed on every path from a branch
void hoistable(int *out, int a, int b, int c) {
  if (c) {
    log_event();
    out[0] = a * b;
    log_event();
  } else {
    out[1] = c;
    out[2] = a * b + 1;
  }
}

// FINDS: looping: `s->level` is loaded in every iteration, as the call of `log_event`
void looping(struct Stream *s, int *restrict out, int n) {
  for (int i = 0; i < n; i++) {
    log_event();
    out[i] = s->level;
  }
}

int clean(struct Stream *s, char *restrict out) {
  int before = s->level;
  *out = 1;
  return before * s->level;
}

// FINDS: textbook: is computed again
int textbook(int a, int b) {
  int x = a + b, y = (a + b) * a;
  while (y > a + b) {
    a = a + 1;
    x = a + b;
  }
  return x;
}
