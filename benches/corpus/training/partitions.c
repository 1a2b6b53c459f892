/* Counts the partitions of a number by plain recursion. */
#include "../../programs/workload.h"

int partitions(int total, int largest) {
  if (total == 0 || largest == 1)
    return 1;
  if (largest > total)
    return partitions(total, total);
  return partitions(total - largest, largest) + partitions(total, largest - 1);
}

int main(int argc, char **argv) {
  int count = partitions(39 + argc, 39 + argc);
  hash_bytes(&count, sizeof count);
  return print_hash();
}
