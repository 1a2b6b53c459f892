// Forty cases with constants and arrays of their own; few values last.
#define CASE(k) case k: sum = (sum ^ (0x12345 * (k + 3))) + table##k[sum & 7]; report(sum); break;
#define TABLE(k) int table##k[8];
#define TEN(DO, k) DO(k##0) DO(k##1) DO(k##2) DO(k##3) DO(k##4) DO(k##5) DO(k##6) DO(k##7) DO(k##8) DO(k##9)
#define ALL(DO) TEN(DO, 1) TEN(DO, 2) TEN(DO, 3) TEN(DO, 4)
ALL(TABLE)
volatile int last;
#define report(x) last = x
unsigned char program[2000];

__attribute__((noinline)) unsigned interpret(const unsigned char *code, int n) {
  unsigned sum = 0;
  for (int i = 0; i < n; i++)
    if (code[i] < 30)
      switch (code[i]) { ALL(CASE) }
    else
      sum += code[i] * 0x10203;
  return sum;
}

int main(int count, char **words) {
  for (int i = 0; i < 2000; i++)
    program[i] = 10 + i * 7 % 40;
  for (int round = 0; round < 5; round++)
    interpret(program, 2000 * count);
}
