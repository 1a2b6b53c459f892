/* Finds distances in a graph whose edges hang in lists. */
#include "../../programs/workload.h"

enum { NODES = 2000, EDGES = 8000, SOURCES = 8 };
typedef struct Edge {
  struct Edge *next;
  int target;
} Edge;
static Edge edges[EDGES], *first_edge[NODES];
static int distances[NODES], queue[NODES];

void explore(int source) {
  for (int node = 0; node < NODES; node++)
    distances[node] = -1;
  int taken = 0, added = 0;
  distances[queue[added++] = source] = 0;
  while (taken < added) {
    int node = queue[taken++];
    for (const Edge *edge = first_edge[node]; edge; edge = edge->next)
      if (distances[edge->target] < 0) {
        distances[edge->target] = distances[node] + 1;
        queue[added++] = edge->target;
      }
  }
}

int main(void) {
  for (int i = 0; i < EDGES; i++) {
    int from = next_random() % NODES;
    edges[i] = (Edge){first_edge[from], (int)(next_random() % NODES)};
    first_edge[from] = &edges[i];
  }
  for (int source = 0; source < SOURCES; source++) {
    explore(source);
    hash_bytes(distances, sizeof distances);
  }
  return print_hash();
}
