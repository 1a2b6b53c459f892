/* Stores words in a trie whose children hang in lists. */
#include "../../programs/workload.h"

enum { SIZE = 16 << 10 };
typedef struct Node {
  struct Node *child, *sibling;
  int count;
  char letter;
} Node;
static Node nodes[SIZE + 1], *unused = nodes + 1;
static char text[SIZE];

static Node *step(Node *parent, char letter) {
  Node **link = &parent->child;
  while (*link && (*link)->letter != letter)
    link = &(*link)->sibling;
  if (!*link) {
    *link = unused++;
    (*link)->letter = letter;
  }
  return *link;
}

static uint32_t weigh(const Node *node, int depth) {
  uint32_t weight = 0;
  for (; node; node = node->sibling)
    weight +=
        node->count * depth * node->letter + weigh(node->child, depth + 1);
  return weight;
}

int main(void) {
  make_text(text, SIZE);
  Node *node = nodes;
  for (int i = 0; i < SIZE; i++)
    if (text[i] > ' ') {
      node = step(node, text[i]);
    } else {
      node->count++;
      node = nodes;
    }
  uint32_t weight = weigh(nodes, 0);
  hash_bytes(&weight, sizeof weight);
  return print_hash();
}
