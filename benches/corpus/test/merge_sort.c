/* Sorts an array by merging runs of growing width. */
#include "../../programs/workload.h"

enum { COUNT = 5000 };
static int values[COUNT], spare[COUNT];

static int least(int a, int b) { return a < b ? a : b; }

static void merge(int *out, const int *in, int start, int middle, int end) {
  int left = start, right = middle;
  while (left < middle && right < end)
    out[start++] = in[left] <= in[right] ? in[left++] : in[right++];
  while (left < middle)
    out[start++] = in[left++];
  while (right < end)
    out[start++] = in[right++];
}

int *sort(int *in, int *out, int count) {
  for (int width = 1; width < count; width *= 2) {
    for (int start = 0; start < count; start += 2 * width)
      merge(out, in, start, least(start + width, count),
            least(start + 2 * width, count));
    int *sorted = out;
    out = in;
    in = sorted;
  }
  return in;
}

int main(void) {
  for (int i = 0; i < COUNT; i++)
    values[i] = (int)next_random();
  hash_bytes(sort(values, spare, COUNT), sizeof values);
  return print_hash();
}
